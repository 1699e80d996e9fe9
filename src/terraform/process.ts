import { createInterface } from "node:readline";
import spawn from "cross-spawn";
import { isAborted, onAbort, throwIfAborted } from "../system/abort.ts";

/** Of a plan or a state, as JSON. Node cannot hold a string of twice this. */
export const LARGEST_DOCUMENT = 256_000_000;

export interface ProcessOptions {
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** Lets the program prompt on the terminal, as git and ssh do. Only for work that is safe to interrupt twice. */
  sharesTerminal: boolean;
  /** Receives stdout, which is then not collected. */
  onLine: ((line: string) => void) | undefined;
  onInterrupt(pid: number | undefined): void;
}

export interface ProcessResult {
  succeeded: boolean;
  wasInterrupted: boolean;
  /** Undefined if it was larger than `LARGEST_DOCUMENT`. */
  stdout: string | undefined;
  stderr: string;
}

/**
 * Runs Terraform to its end. One interrupt makes it save its state and release its lock, and a second makes it quit
 * without either. So it gets a process group of its own, out of the terminal's reach, and one interrupt on an abort.
 */
export async function runToEnd(program: string, args: string[], options: ProcessOptions): Promise<ProcessResult> {
  const { cwd, env, sharesTerminal, onLine, onInterrupt } = options;
  throwIfAborted();
  // On Windows the console delivers Ctrl-C by itself, and kill() would not be gentle.
  const canSignal = process.platform !== "win32";
  const detached = canSignal && !sharesTerminal;
  const child = spawn(program, args, { cwd, env, detached, stdio: ["ignore", "pipe", "pipe"] });

  const interrupt = (): void => {
    const { pid } = child;
    try {
      // The whole group, since `program` may be a version manager's wrapper.
      if (canSignal && pid !== undefined) process.kill(detached ? -pid : pid, "SIGINT");
    } catch {
      // It has ended already.
    }
    onInterrupt(pid);
  };

  const stdout: Buffer[] = [];
  const stderr: Buffer[] = [];
  let size = 0;
  child.stderr?.on("data", (chunk: Buffer) => stderr.push(chunk));
  if (onLine && child.stdout) createInterface({ input: child.stdout }).on("line", onLine);
  else {
    child.stdout?.on("data", (chunk: Buffer) => {
      size += chunk.length;
      if (size <= LARGEST_DOCUMENT) stdout.push(chunk);
    });
  }

  const stopListening = onAbort(interrupt);
  try {
    const code = await new Promise((resolve, reject) => child.on("error", reject).on("close", resolve));
    return {
      succeeded: code === 0,
      wasInterrupted: isAborted(),
      stdout: size > LARGEST_DOCUMENT ? undefined : Buffer.concat(stdout).toString(),
      stderr: Buffer.concat(stderr).toString(),
    };
  } finally {
    stopListening();
  }
}
