import type { Command } from "commander";
import { type Ask, type Engine, open, ShipError, type ShipEvent } from "../index.ts";
import { EXIT, printFailure } from "./failure.ts";
import { showPlainly } from "./plain-progress.ts";
import { Interrupts } from "./signals.ts";

/** What a command has to say, in both forms. `text` has been made printable. */
export interface Output {
  json: object;
  text: string;
  /** For stderr, before `text`. */
  log?: string | undefined;
  /** Whether it found differences or findings, which have an exit code of their own. */
  differs?: boolean | undefined;
}

interface GlobalOptions {
  config?: string;
  stack?: string;
  json?: boolean;
}

interface Terminal {
  show(event: ShipEvent): void;
  /** Resolves when all progress so far is on the screen. */
  flush(): Promise<void>;
  ask: Ask | undefined;
}

/** Runs a command's work with progress on stderr, then prints its result or its failure and sets the exit code. */
export async function runCommand(command: Command, work: (ship: Engine) => Promise<Output>): Promise<void> {
  const { json = false, config, stack } = command.optsWithGlobals<GlobalOptions>();
  const { show, flush, ask } = await openTerminal();
  const interrupts = new Interrupts();
  const onEvent = (event: ShipEvent): void => {
    if (event.type === "stopping") {
      interrupts.waitFor(event.program, event.pid);
      const message = `interrupted: waiting for ${event.program} to stop and save its state`;
      show({ type: "warning", code: "interrupted", message });
    } else show(event);
  };
  try {
    const ship = await open({ config, stack, signal: interrupts.signal, onEvent, ask });
    // For esbuild alone, which spends a third of its time collecting garbage: the engine has its copy of the variables.
    process.env.GOGC ??= "200";
    const output = await work(ship).finally(flush);
    if (output.log) process.stderr.write(`${output.log}\n`);
    process.stdout.write(`${json ? JSON.stringify(output.json, null, 2) : output.text}\n`);
    process.exitCode = output.differs ? EXIT.differs : EXIT.done;
  } catch (error) {
    if (error instanceof ShipError && error.code === "aborted") process.exitCode = interrupts.exitCode;
    else printFailure(error, json);
  }
}

async function openTerminal(): Promise<Terminal> {
  const { stderr } = process;
  const canDraw = stderr.isTTY && stderr.columns > 0 && process.env.TERM !== "dumb";
  const tree = canDraw ? new (await import("./tree-progress.ts")).TreeProgress() : undefined;
  const flush = async (): Promise<void> => tree?.flush();
  const ask: Ask = ({ question }) => flush().then(async () => (await import("./ask.ts")).askAtTerminal(question));
  return {
    show: (event) => (tree ? tree.notify(event) : showPlainly(event)),
    flush,
    ask: stderr.isTTY && process.stdin.isTTY ? ask : undefined,
  };
}
