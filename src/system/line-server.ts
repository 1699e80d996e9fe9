import { spawn } from "node:child_process";
import type { Socket } from "node:net";
import { createInterface } from "node:readline";
import { unlessAborted } from "./abort.ts";
import { currentEnv, workingFolder } from "./context.ts";
import type { Closable } from "./resources.ts";

/** A program that answers each line with a line, and ends with its input. It keeps this process alive only while asked. */
export interface LineServer extends Closable {
  /** Undefined once the program has ended, or if it did not start. */
  ask(line: string): Promise<string | undefined>;
}

export function startLineServer(command: string, args: readonly string[]): LineServer {
  const child = spawn(command, args, {
    cwd: workingFolder(),
    env: currentEnv(),
    stdio: ["pipe", "pipe", "ignore"],
    windowsHide: true,
  });
  const [input, output] = [child.stdin as Socket, child.stdout as Socket];
  const waiting: ((answer: string | undefined) => void)[] = [];
  let hasEnded = false;
  const end = (): void => {
    hasEnded = true;
    for (const answer of waiting.splice(0)) answer(undefined);
  };
  child.on("error", end);
  input.on("error", end);
  createInterface(output)
    .on("line", (line) => {
      waiting.shift()?.(line);
      if (waiting.length === 0) output.unref();
    })
    .on("close", end);
  for (const handle of [child, input]) handle.unref();
  return {
    ask: async (line) => {
      if (hasEnded) return undefined;
      output.ref();
      input.write(`${line}\n`);
      return unlessAborted(new Promise((resolve) => waiting.push(resolve)));
    },
    close: () => void child.kill(),
  };
}
