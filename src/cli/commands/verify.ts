import type { Command } from "commander";
import type { VerifyOptions } from "../../index.ts";
import { formatVerification } from "../format/verification.ts";
import { examples, withLambdaAccess } from "../options.ts";
import { runCommand } from "../run-command.ts";

export function addVerify(program: Command): void {
  withLambdaAccess(program.command("verify"))
    .description("compare the code that Lambda runs with the tfvars file; exit 2 if it differs")
    .addHelpText("after", examples("terraform apply && lambda-ship verify", "lambda-ship pull && lambda-ship verify"))
    .action((flags: VerifyOptions, command: Command) =>
      runCommand(command, async (ship) => {
        const json = await ship.verify(flags);
        return { json, text: formatVerification(json), differs: json.release === null };
      }),
    );
}
