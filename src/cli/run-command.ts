import type { Command } from "commander";
import { type Engine, open, ShipError, type StackChoice, type StacksError } from "../index.ts";
import { EXIT, printFailure } from "./failure.ts";
import type { Choose, Shell } from "./shell.ts";
import { exitCodeFor } from "./signals.ts";

/** What a command has to say, in both forms. `text` has been made printable. */
export interface Output {
  json: object;
  text: string;
  /** For stderr, before `text`. */
  log?: string | undefined;
  /** Whether it found differences or findings, which have an exit code of their own. */
  differs?: boolean | undefined;
  /** If some of several stacks failed. `text` is then about them all. */
  failure?: StacksError | undefined;
}

interface GlobalOptions {
  config?: string;
  stack?: StackChoice;
  json?: boolean;
  shell: Shell;
}

export function shellOf(command: Command): Shell {
  return command.optsWithGlobals<GlobalOptions>().shell;
}

export function stackOf(command: Command): StackChoice | undefined {
  return command.optsWithGlobals<GlobalOptions>().stack || undefined;
}

export function wantsJson(command: Command): boolean {
  return command.optsWithGlobals<GlobalOptions>().json === true;
}

/** Runs a command's work with progress on stderr, then prints its result or its failure and sets the exit code. */
export async function runCommand(
  command: Command,
  work: (ship: Engine, choose: Choose | undefined) => Promise<Output>,
): Promise<void> {
  const { json = false, config, stack, shell } = command.optsWithGlobals<GlobalOptions>();
  const { flush, choose, ...options } = await shell.connect();
  let ship: Engine | undefined;
  try {
    ship = await open({ ...options, config, stack });
    const output = await work(ship, choose).finally(flush);
    if (output.log) shell.printError(output.log);
    if (output.failure) {
      if (!json) shell.print(output.text);
      throw output.failure;
    }
    shell.print(json ? JSON.stringify(output.json, null, 2) : output.text);
    shell.exitCode = output.differs ? EXIT.differs : EXIT.done;
  } catch (error) {
    if (error instanceof ShipError && error.code === "aborted") shell.exitCode = exitCodeFor(options.signal?.reason);
    else printFailure(error, shell);
  } finally {
    await ship?.close();
  }
}
