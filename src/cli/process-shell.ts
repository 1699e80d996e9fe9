import type { Ask, ShipEvent } from "../index.ts";
import { showPlainly } from "./plain-progress.ts";
import type { Choose, Shell } from "./shell.ts";
import { Interrupts } from "./signals.ts";
import { printProgress } from "./terminal.ts";

/** This process's arguments, streams, variables and signals. */
export class ProcessShell implements Shell {
  readonly args = process.argv.slice(2);
  exitCode = 0;

  print(text: string): void {
    process.stdout.write(`${text}\n`);
  }

  printError(text: string): void {
    printProgress(text);
  }

  async readInput(): Promise<Buffer> {
    return process.stdin.isTTY ? Buffer.alloc(0) : (await import("node:stream/consumers")).buffer(process.stdin);
  }

  async connect(): ReturnType<Shell["connect"]> {
    const { stderr } = process;
    const canDraw = stderr.isTTY && stderr.columns > 0 && process.env.TERM !== "dumb";
    const tree = canDraw ? new (await import("./tree-progress.ts")).TreeProgress() : undefined;
    const show = (event: ShipEvent): void => (tree ? tree.notify(event) : showPlainly(event, printProgress));
    const flush = async (): Promise<void> => tree?.flush();
    const ask: Ask = ({ question }) => flush().then(async () => (await import("./ask.ts")).askAtTerminal(question));
    const choose: Choose = (...offer) =>
      flush().then(async () => (await import("./ask.ts")).chooseAtTerminal(...offer));
    const interrupts = new Interrupts(show);
    const env = { ...process.env };
    // For esbuild alone, which spends a third of its time collecting garbage. Other programs get `env`.
    process.env.GOGC ??= "200";
    return {
      env,
      flush,
      signal: interrupts.signal,
      onEvent: (event) => (event.type === "stopping" ? interrupts.waitFor(event.program, event.pid) : show(event)),
      ...(stderr.isTTY && process.stdin.isTTY && { ask, choose }),
    };
  }
}
