import type { Command } from "commander";
import { BuildError } from "../publish/failures.ts";
import { type Problem, toShipError } from "../system/errors.ts";
import type { Host } from "../system/progress.ts";
import { redactUrls } from "../system/secrets.ts";
import { listSome } from "../system/text.ts";
import type { WorkspaceChoice } from "../workspace/load.ts";
import { showPlainly } from "./plain-progress.ts";
import { strictly } from "./strict.ts";
import { indent, paintError, printableLines, printProgress } from "./terminal.ts";

export const EXIT = { done: 0, error: 1, differs: 2 } as const;

/** What a command has to say, in both forms. `text` has been made printable. */
export interface Output {
  json: object;
  text: string;
  exitCode?: (typeof EXIT)[keyof typeof EXIT];
}

export interface CommandContext {
  host: Host;
  /** From `--config`, `--stack` and LAMBDA_SHIP_STACK: for `loadWorkspace`. */
  choice: WorkspaceChoice;
}

interface GlobalOptions extends WorkspaceChoice {
  json?: boolean;
  /** Of the commands that have it. */
  strict?: boolean;
}

/** Runs a command's work with progress on stderr, then prints its result or its failure and sets the exit code. */
export async function runCommand(command: Command, work: (context: CommandContext) => Promise<Output>): Promise<void> {
  const { json = false, strict = false, config, stack } = command.optsWithGlobals<GlobalOptions>();
  const { host: terminal, flush } = await openTerminal();
  const host = strict ? strictly(terminal) : terminal;
  try {
    const output = await work({ host, choice: { config, stack: stack || undefined } }).finally(flush);
    process.stdout.write(`${json ? JSON.stringify(output.json, null, 2) : output.text}\n`);
    process.exitCode = output.exitCode ?? EXIT.done;
  } catch (error) {
    printFailure(toShipError(error), json);
  }
}

/** `flush` resolves when all progress so far is on the screen. */
async function openTerminal(): Promise<{ host: Host; flush(): Promise<void> }> {
  const { stderr } = process;
  const canDraw = stderr.isTTY && stderr.columns > 0 && process.env.TERM !== "dumb";
  const tree = canDraw ? new (await import("./tree-progress.ts")).TreeProgress() : undefined;
  const flush = async (): Promise<void> => tree?.flush();
  const host: Host = { notify: (event) => (tree ? tree.notify(event) : showPlainly(event)) };
  if (stderr.isTTY && process.stdin.isTTY) {
    host.ask = (question) => flush().then(async () => (await import("./ask.ts")).askAtTerminal(question));
  }
  return { host, flush };
}

export function printFailure(problem: Problem, json: boolean): void {
  const build = problem instanceof BuildError ? problem : undefined;
  const causes = (build?.failures ?? [problem]).map(showable);
  const stopped = build?.stopped ?? [];
  if (json) {
    const failures = build?.failures.map((failure) => ({ ...showable(failure), packages: failure.packages }));
    const several = failures && failures.flatMap(({ packages }) => packages).length > 1 ? { failures } : {};
    process.stdout.write(`${JSON.stringify({ error: { ...showable(problem), ...several } }, null, 2)}\n`);
  }
  if (stopped.length > 0) printProgress(paintError.dim(`stopped: ${listSome(stopped, 8)}`));
  for (const { code, message, detail, fix } of causes) {
    printProgress(`${paintError.red("error:")} ${printableLines(message)}  ${paintError.dim(`[${code}]`)}`);
    if (detail) printProgress(indent(printableLines(detail)));
    printProgress(indent(`fix: ${printableLines(fix)}`));
  }
  process.exitCode = EXIT.error;
}

function showable({ code, message, fix, detail }: Problem): Problem {
  return { code, message: redactUrls(message), fix, detail: detail ? redactUrls(detail).trimEnd() : undefined };
}
