import type { Command } from "commander";
import type { ApplyOptions } from "../../deploy/apply-rollback.ts";
import type { TfvarsOutcome } from "../../releases/compare/outcome.ts";
import type { ChoiceOptions } from "../../releases/choose/current.ts";
import type { LambdaAccess } from "../../releases/running/observe.ts";
import { ShipError } from "../../system/errors.ts";
import { loadWorkspace } from "../../workspace/load.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { formatOutcome, outcomeJson } from "../format/packages.ts";
import { examples, onlyOption, parseCount } from "../options.ts";
import { type Output, runCommand } from "../run-command.ts";
import { splitOperands, withRuleOptions } from "./check.ts";
import { anyRepositoryOption } from "./gc.ts";
import { deploymentOutput } from "./up.ts";
import { withLambdaAccess } from "./verify.ts";

const SHOWN_BY_DEFAULT = 20;

export function addHistory(program: Command): void {
  withLambdaAccess(program.command("history"))
    .description("list the stack's releases and deployments, newest first, and say what runs")
    .option("--limit <n>", `how many releases (default: ${SHOWN_BY_DEFAULT}; with --json, all)`, parseCount)
    .addHelpText("after", examples("lambda-ship history --stack prod"))
    .action((flags: LambdaAccess & { limit?: number }, command: Command) =>
      runCommand(command, async ({ host, choice }) => {
        const [{ history }, { formatHistory }] = await Promise.all([
          import("../../releases/history.ts"),
          import("../format/history.ts"),
        ]);
        const limit = flags.limit ?? (command.optsWithGlobals().json ? Number.POSITIVE_INFINITY : SHOWN_BY_DEFAULT);
        const workspace = loadWorkspace(choice, host);
        const result = await history(workspace, { ...flags, limit }, host);
        return { json: result, text: formatHistory(result, workspace) };
      }),
    );
}

export function addPull(program: Command): void {
  withChoiceOptions(program.command("pull"))
    .description("write the tfvars of a release, without building")
    .argument("[id]", "the release, or the start of its id (default: the one that runs)")
    .addHelpText("after", examples("lambda-ship pull && terraform destroy"))
    .action((id: string | undefined, flags: ChoiceOptions, command: Command) =>
      runCommand(command, async ({ host, choice }) => {
        const { pull } = await import("../../releases/pull.ts");
        const workspace = loadWorkspace(choice, host);
        return chosenRelease(await pull(workspace, { ...flags, id }, host), workspace);
      }),
    );
}

export function addRollback(program: Command): void {
  const command = program
    .command("rollback")
    .description("write the tfvars of an earlier release, without building; with --apply, deploy it too")
    .usage("[options] [id]")
    .argument("[id...]", "the release, or the start of its id (default: the last good one before what runs)")
    .addOption(onlyOption("roll back these packages, and keep the other entries"))
    .option("--apply", "also plan, confirm, apply and verify; arguments after -- go to the plan")
    .option("-y, --yes", "with --apply, approve without asking")
    .option("--all", "with --apply, also change what is not a function, a layer or an alias");
  withRuleOptions(withChoiceOptions(command))
    .addHelpText(
      "after",
      examples(
        "lambda-ship rollback --apply",
        "lambda-ship rollback && terraform apply && lambda-ship verify",
        "lambda-ship rollback 3f2a91 --only api",
      ),
    )
    .action((_operands: string[], flags: Omit<ApplyOptions, "planArguments">) =>
      runCommand(command, async ({ host, choice }) => {
        const options = { ...flags, ...readRollbackOperands(command, flags) };
        const workspace = loadWorkspace(choice, host);
        if (!flags.apply) {
          const { rollback } = await import("../../releases/rollback.ts");
          return chosenRelease(await rollback(workspace, options, host), workspace);
        }
        const { applyRollback } = await import("../../deploy/apply-rollback.ts");
        const result = await applyRollback(workspace, options, host);
        const output = await deploymentOutput(result, workspace, flags);
        return { ...output, json: { ...output.json, left: result.left } };
      }),
    );
}

function readRollbackOperands(
  command: Command,
  { apply, yes, all, strict, ignore }: Omit<ApplyOptions, "planArguments">,
): { id: string | undefined; planArguments: string[] } {
  const { operands, planArguments } = splitOperands(command, 1);
  if (apply || !(yes || all || strict || ignore || planArguments.length > 0)) return { id: operands[0], planArguments };
  throw new ShipError({
    code: "usage",
    message: "--yes, --all, --strict, --ignore and arguments for the plan need --apply",
    fix: "add --apply, or leave them out to only write the tfvars file",
  });
}

export function addPromote(program: Command): void {
  withChoiceOptions(program.command("promote"))
    .description("copy a release to another stack, byte for byte, and write that stack's tfvars")
    .requiredOption("--from <stack>", "the stack that has the release")
    .requiredOption("--to <stack>", "the stack to copy it to")
    .option("--release <id>", "the release (default: the one that runs in --from)")
    .addHelpText("after", examples("lambda-ship promote --from staging --to prod"))
    .action((flags: ChoiceOptions & { from: string; to: string; release?: string }, command: Command) =>
      runCommand(command, async ({ host, choice }) => {
        const { promote } = await import("../../releases/promote.ts");
        const source = loadWorkspace({ ...choice, stack: flags.from }, host);
        const target = source.withStack(flags.to);
        return chosenRelease(await promote(source, target, { ...flags, id: flags.release }, host), target);
      }),
    );
}

function withChoiceOptions(command: Command): Command {
  return withLambdaAccess(command).addOption(anyRepositoryOption());
}

function chosenRelease(outcome: TfvarsOutcome, workspace: Workspace): Output {
  return {
    json: outcomeJson(outcome, workspace),
    text: `Release ${outcome.release}\n${formatOutcome(outcome, workspace, `up --release ${outcome.release}`)}`,
  };
}
