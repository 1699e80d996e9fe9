import type { Command } from "commander";
import type { LambdaAccess } from "../../releases/running/observe.ts";
import { loadWorkspace } from "../../workspace/load.ts";
import { examples } from "../options.ts";
import { EXIT, runCommand } from "../run-command.ts";

export function addVerify(program: Command): void {
  withLambdaAccess(program.command("verify"))
    .description("compare the code that Lambda runs with the tfvars file; exit 2 if it differs")
    .addHelpText("after", examples("terraform apply && lambda-ship verify", "lambda-ship pull && lambda-ship verify"))
    .action((flags: LambdaAccess, command: Command) =>
      runCommand(command, async ({ host, choice }) => {
        const { verify } = await import("../../deploy/verify/verify.ts");
        const { formatVerification, verificationJson } = await import("../format/verification.ts");
        const verification = await verify(loadWorkspace(choice, host), flags, host);
        return {
          json: verificationJson(verification),
          text: formatVerification(verification),
          exitCode: verification.release === undefined ? EXIT.differs : EXIT.done,
        };
      }),
    );
}

export function withLambdaAccess(command: Command): Command {
  return command
    .option("--profile <name>", "the AWS profile for Lambda's API (default: the store's, then the environment's)")
    .option("--role-arn <arn>", "a role to assume for Lambda's API");
}
