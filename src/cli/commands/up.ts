import type { Command } from "commander";
import type { RuleOptions } from "../../check/review.ts";
import type { UpOptions, UpResult } from "../../deploy/up.ts";
import { loadWorkspace } from "../../workspace/load.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { examples } from "../options.ts";
import { EXIT, type Output, runCommand } from "../run-command.ts";
import { allowOldCodeOption, splitOperands, withRuleOptions } from "./check.ts";
import { anyRepositoryOption } from "./gc.ts";
import { withLambdaAccess } from "./verify.ts";

export function addUp(program: Command): void {
  const command = program
    .command("up")
    .description("build, plan, check, confirm, apply and verify")
    .usage("[options] [-- plan arguments]")
    .argument("[plan arguments...]", "passed on to terraform plan")
    .option("-y, --yes", "approve every plan and repair without asking")
    .option("--release <id>", "deploy this release, and build nothing");
  withLambdaAccess(withRuleOptions(command))
    .addOption(allowOldCodeOption())
    .addOption(anyRepositoryOption())
    .addHelpText("after", examples("lambda-ship up", "lambda-ship up --stack prod --yes -- -var replicas=3"))
    .action((_operands: string[], flags: Omit<UpOptions, "planArguments">) =>
      runCommand(command, async ({ host, choice }) => {
        const { planArguments } = splitOperands(command, 0);
        const { up } = await import("../../deploy/up.ts");
        const workspace = loadWorkspace(choice, host);
        return deploymentOutput(await up(workspace, { ...flags, planArguments }, host), workspace, flags);
      }),
    );
}

export async function deploymentOutput(result: UpResult, workspace: Workspace, rules: RuleOptions): Promise<Output> {
  const { isBlocking } = await import("../../check/review.ts");
  const { deploymentJson, formatDeployment, statusOf } = await import("../format/deployment.ts");
  const blocking = result.findings.filter((finding) => isBlocking(finding, rules));
  return {
    json: deploymentJson(result, workspace),
    text: formatDeployment(result, blocking),
    exitCode: statusOf(result) === "live" ? EXIT.done : EXIT.differs,
  };
}
