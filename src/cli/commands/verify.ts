import type { Command } from "commander";
import type { VerifyOptions, VerifyResult } from "../../index.ts";
import { formatVerification } from "../format/verification.ts";
import { withLambdaAccess } from "../options.ts";
import { runCommand, stackOf } from "../run-command.ts";
import { presentStacks } from "../stacks.ts";

export function addVerify(program: Command): void {
  withLambdaAccess(program.command("verify"))
    .description("compare the code that Lambda runs with the tfvars file; exit 2 if it differs")
    .action((flags: VerifyOptions, command: Command) =>
      runCommand(command, (ship) =>
        presentStacks<VerifyResult>(ship.verify({ ...flags, stack: stackOf(command) }), (result) => ({
          text: formatVerification(result),
          differs: result.release === null,
        })),
      ),
    );
}
