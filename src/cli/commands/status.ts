import type { Command } from "commander";
import type { StackStatus, StatusOptions } from "../../index.ts";
import { formatStatus } from "../format/status.ts";
import { withLambdaAccess } from "../options.ts";
import { runCommand, stackOf } from "../run-command.ts";
import { presentStacks } from "../stacks.ts";

export function addStatus(program: Command): void {
  withLambdaAccess(program.command("status"))
    .description("say what serves in every stack, and how each differs from the one before it")
    .action((flags: StatusOptions, command: Command) => {
      // LAMBDA_SHIP_STACK names the stack that one works on, not those that one wants to see.
      const stack = program.getOptionValueSource("stack") === "cli" ? stackOf(command) : undefined;
      return runCommand(command, (ship) =>
        presentStacks<StackStatus>(ship.status({ ...flags, stack }), () => ({ text: "" }), formatStatus),
      );
    });
}
