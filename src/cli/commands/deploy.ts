import type { Command } from "commander";
import type { DeployOptions } from "../../index.ts";
import { formatDeployment } from "../format/deployment.ts";
import { allowOldCodeOption, anyRepositoryOption, ignoreOption, withLambdaAccess } from "../options.ts";
import { runCommand } from "../run-command.ts";

export function addDeploy(program: Command): void {
  withLambdaAccess(program.command("deploy"))
    .description("build, test, confirm, update the packages' functions, shift and verify, without Terraform")
    .argument("[packages...]", "names of packages, in which * is a wildcard (default: all that list their functions)")
    .option("-y, --yes", "approve without asking")
    .option("--release <id>", "deploy this release, and build nothing")
    .option("--no-test", "do not load the changed handlers first")
    .addOption(ignoreOption())
    .addOption(allowOldCodeOption())
    .addOption(anyRepositoryOption())
    .action((names: string[], flags: DeployOptions, command: Command) =>
      runCommand(command, async (ship) => {
        const json = await ship.deploy({ ...flags, names });
        return { json, text: formatDeployment(json), differs: json.status !== "live" && json.status !== "applied" };
      }),
    );
}
