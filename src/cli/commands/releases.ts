import type { Command } from "commander";
import {
  ChoiceError,
  type Engine,
  type HistoryOptions,
  type PromoteOptions,
  type PullOptions,
  type RollbackApplyOptions,
  ShipError,
  type StackChoice,
  type TfvarsResult,
} from "../../index.ts";
import { formatAuditLog } from "../format/audit-log.ts";
import { formatDeployment } from "../format/deployment.ts";
import { formatHistory } from "../format/history.ts";
import { formatTfvarsResult } from "../format/packages.ts";
import {
  allowOldCodeOption,
  anyRepositoryOption,
  onlyOption,
  parseCount,
  splitOperands,
  withLambdaAccess,
  withRuleOptions,
} from "../options.ts";
import { type Output, runCommand } from "../run-command.ts";
import { collectStacks, presentStacks } from "../stacks.ts";

type RollbackFlags = Partial<RollbackApplyOptions>;

const SHOWN_BY_DEFAULT = 20;

export function addHistory(program: Command): void {
  withLambdaAccess(program.command("history"))
    .description("list the stack's releases and deployments, newest first, and say what runs")
    .option("--limit <n>", `how many releases (default: ${SHOWN_BY_DEFAULT}; with --json or --log, all)`, parseCount)
    .option("--log", "list every deployment, attempt, rollback and allow, with who did it")
    .action((flags: HistoryOptions & { log?: true }, command: Command) =>
      runCommand(command, async (ship) => {
        if (flags.log) {
          const json = await ship.history({ ...flags, log: true });
          return { json, text: formatAuditLog(json) };
        }
        const limit = flags.limit ?? (command.optsWithGlobals().json ? undefined : SHOWN_BY_DEFAULT);
        const json = await ship.history({ ...flags, limit });
        return { json, text: formatHistory(json) };
      }),
    );
}

export function addPull(program: Command): void {
  withChoiceOptions(program.command("pull"))
    .description("write the tfvars of a release, without building")
    .argument("[id]", "the release, or the start of its id (default: the one that runs)")
    .action((id: string | undefined, flags: PullOptions, command: Command) =>
      runCommand(command, async (ship) => chosenRelease(await ship.pull({ ...flags, id }))),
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
  withRuleOptions(withChoiceOptions(command)).action((_operands: string[], flags: RollbackFlags) =>
    runCommand(command, async (ship, choose) => {
      const options = { ...flags, ...readRollbackOperands(command, flags) };
      try {
        return await runRollback(ship, options);
      } catch (error) {
        // --yes says that nobody is there to be asked.
        if (!(error instanceof ChoiceError) || error.candidates.length === 0 || flags.yes) throw error;
        const id = await choose?.(error.message, error.candidates);
        if (id === undefined) throw error;
        return runRollback(ship, { ...options, id });
      }
    }),
  );
}

async function runRollback(ship: Engine, options: RollbackFlags): Promise<Output> {
  if (!options.apply) return chosenRelease(await ship.rollback(options));
  const json = await ship.rollback({ ...options, apply: true });
  return { json, text: formatDeployment(json), differs: json.status !== "live" };
}

function readRollbackOperands(
  command: Command,
  { apply, yes, all, strict, ignore }: RollbackFlags,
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
    .requiredOption("--to <stack>", "the stack to copy it to; repeatable, and * is a wildcard", collectStacks)
    .option("--release <id>", "the release (default: the one that runs in --from)")
    .addOption(allowOldCodeOption())
    .action((flags: PromoteOptions<StackChoice>, command: Command) =>
      runCommand(command, (ship) => presentStacks<TfvarsResult>(ship.promote(flags), chosenRelease)),
    );
}

function withChoiceOptions(command: Command): Command {
  return withLambdaAccess(command).addOption(anyRepositoryOption());
}

function chosenRelease(json: TfvarsResult): Output {
  return { json, text: `Release ${json.release}\n${formatTfvarsResult(json)}` };
}
