import type { Command } from "commander";
import type { TfvarsOutcome } from "../../operations/shared/outcome.ts";
import { loadWorkspace } from "../../workspace/load.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { formatOutcome, outcomeJson } from "../format/packages.ts";
import { examples, onlyOption, parseCount } from "../options.ts";
import { type Output, runCommand } from "../run-command.ts";

const SHOWN_BY_DEFAULT = 20;

export function addHistory(program: Command): void {
  program
    .command("history")
    .description("list the stack's releases and deployments, newest first")
    .option("--limit <n>", `how many releases (default: ${SHOWN_BY_DEFAULT}; with --json, all)`, parseCount)
    .addHelpText("after", examples("lambda-ship history --stack prod"))
    .action((flags: { limit?: number }, command: Command) =>
      runCommand(command, async ({ host, choice }) => {
        const [{ history }, { formatHistory }] = await Promise.all([
          import("../../operations/history.ts"),
          import("../format/history.ts"),
        ]);
        const limit = flags.limit ?? (command.optsWithGlobals().json ? Number.POSITIVE_INFINITY : SHOWN_BY_DEFAULT);
        const result = await history(loadWorkspace(choice, host), limit, host);
        return { json: result, text: formatHistory(result) };
      }),
    );
}

export function addPull(program: Command): void {
  program
    .command("pull")
    .description("write the tfvars of a release, without building")
    .argument("[id]", "the release, or the start of its id (default: the deployed one)")
    .addHelpText("after", examples("lambda-ship pull && terraform destroy"))
    .action((id: string | undefined, _flags: object, command: Command) =>
      runCommand(command, async ({ host, choice }) => {
        const { pull } = await import("../../operations/pull.ts");
        const workspace = loadWorkspace(choice, host);
        return chosenRelease(await pull(workspace, id, host), workspace);
      }),
    );
}

export function addRollback(program: Command): void {
  program
    .command("rollback")
    .description("write the tfvars of an earlier release, without building")
    .argument("[id]", "the release, or the start of its id (default: the one deployed before the current one)")
    .addOption(onlyOption("roll back these packages, and keep the other entries"))
    .addHelpText(
      "after",
      examples(
        "lambda-ship rollback && terraform apply && lambda-ship verify",
        "lambda-ship rollback 3f2a91 --only api",
      ),
    )
    .action((id: string | undefined, { only }: { only?: string[] }, command: Command) =>
      runCommand(command, async ({ host, choice }) => {
        const { rollback } = await import("../../operations/rollback.ts");
        const workspace = loadWorkspace(choice, host);
        return chosenRelease(await rollback(workspace, { id, only }, host), workspace);
      }),
    );
}

export function addPromote(program: Command): void {
  program
    .command("promote")
    .description("copy a release to another stack, byte for byte, and write that stack's tfvars")
    .requiredOption("--from <stack>", "the stack that has the release")
    .requiredOption("--to <stack>", "the stack to copy it to")
    .option("--release <id>", "the release (default: the one deployed in --from)")
    .addHelpText("after", examples("lambda-ship promote --from staging --to prod"))
    .action((flags: { from: string; to: string; release?: string }, command: Command) =>
      runCommand(command, async ({ host, choice }) => {
        const { promote } = await import("../../operations/promote.ts");
        const source = loadWorkspace({ ...choice, stack: flags.from }, host);
        const target = source.withStack(flags.to);
        return chosenRelease(await promote(source, target, flags.release, host), target);
      }),
    );
}

function chosenRelease(outcome: TfvarsOutcome, workspace: Workspace): Output {
  return {
    json: outcomeJson(outcome, workspace),
    text: `Release ${outcome.release}\n${formatOutcome(outcome, workspace)}`,
  };
}
