import type { Command } from "commander";
import type { UpOptions } from "../../index.ts";
import { formatDeployment } from "../format/deployment.ts";
import {
  allowOldCodeOption,
  anyRepositoryOption,
  splitOperands,
  withLambdaAccess,
  withRuleOptions,
} from "../options.ts";
import { runCommand } from "../run-command.ts";

export function addUp(program: Command): void {
  const command = program
    .command("up")
    .description("build, plan, check, confirm, apply and verify")
    .usage("[options] [-- plan arguments]")
    .argument("[plan arguments...]", "passed on to terraform plan")
    .option("-y, --yes", "approve every plan and repair without asking")
    .option("--release <id>", "deploy this release, and build nothing")
    .option("--no-test", "do not load the changed handlers first");
  withLambdaAccess(withRuleOptions(command))
    .addOption(allowOldCodeOption())
    .addOption(anyRepositoryOption())
    .action((_operands: string[], flags: UpOptions) =>
      runCommand(command, async (ship) => {
        const json = await ship.up({ ...flags, planArguments: splitOperands(command, 0).planArguments });
        return { json, text: formatDeployment(json), differs: json.status !== "live" && json.status !== "applied" };
      }),
    );
}
