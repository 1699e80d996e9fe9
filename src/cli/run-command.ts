import type { Command } from "commander";
import { type Problem, toShipError } from "../system/errors.ts";
import type { Host } from "../system/progress.ts";
import { redactUrls } from "../system/secrets.ts";
import type { WorkspaceChoice } from "../workspace/load.ts";
import { showPlainly } from "./plain-progress.ts";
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
}

/** Runs a command's work with progress on stderr, then prints its result or its failure and sets the exit code. */
export async function runCommand(command: Command, work: (context: CommandContext) => Promise<Output>): Promise<void> {
  const { json = false, config, stack } = command.optsWithGlobals<GlobalOptions>();
  const { host, flush } = await openTerminal();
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
  const { code, fix } = problem;
  const message = redactUrls(problem.message);
  const detail = problem.detail ? redactUrls(problem.detail).trimEnd() : undefined;
  if (json) process.stdout.write(`${JSON.stringify({ error: { code, message, fix, detail } }, null, 2)}\n`);
  printProgress(`${paintError.red("error:")} ${printableLines(message)}  ${paintError.dim(`[${code}]`)}`);
  if (detail) printProgress(indent(printableLines(detail)));
  printProgress(indent(`fix: ${printableLines(fix)}`));
  process.exitCode = EXIT.error;
}
