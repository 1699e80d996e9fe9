import { type ChildProcess, spawnSync } from "node:child_process";
import { accessSync, constants as fileConstants, statSync } from "node:fs";
import { delimiter, join } from "node:path";
import spawn from "cross-spawn";
import { abortError, isAborted, onAbort, throwIfAborted } from "./abort.ts";
import { currentContext, currentEnv } from "./context.ts";
import { onExit } from "./exit-cleanup.ts";

export interface Invocation {
  /** A program; or, without `args`, a line for the platform's shell. */
  command: string;
  args?: readonly string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
  timeoutSeconds: number;
  /** Ends it at once, which is no failure. */
  stop?: AbortSignal;
  /** For output that is an answer, and not a log. */
  keepsAllOutput?: boolean | undefined;
}

export interface Ending {
  /** The exit code, or the signal that ended it. */
  status: number | NodeJS.Signals;
  timedOut: boolean;
  /** The end of stdout and stderr, interleaved. Not redacted. */
  output: string;
}

const ON_WINDOWS = process.platform === "win32";
const GRACE_MS = 2_000;
const MAX_OUTPUT = 256 * 1024;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/**
 * Runs a program without input, in a process group of its own. The whole group ends when the program does, at the
 * timeout, on an abort, and with this process.
 */
export function runSubprocess(invocation: Invocation): Promise<Ending> {
  const { command, args, cwd, env, timeoutSeconds, keepsAllOutput } = invocation;
  return new Promise((resolve, reject) => {
    throwIfAborted();
    const child = spawn(command, args ?? [], {
      cwd,
      env,
      shell: args === undefined,
      detached: !ON_WINDOWS,
      stdio: ["ignore", "pipe", "pipe"],
      windowsHide: true,
    });
    const cancelCleanup = onExit(() => signalGroup(child, "SIGKILL"));

    let output = "";
    for (const stream of [child.stdout, child.stderr]) {
      stream?.setEncoding("utf8").on("data", (text: string) => {
        output += text;
        // Whole lines only: half a secret would escape redaction.
        if (!keepsAllOutput && output.length > 2 * MAX_OUTPUT)
          output = output.slice(-MAX_OUTPUT).replace(/^.*[\r\n]/, "");
      });
    }

    let timedOut = false;
    const stop = (signal: NodeJS.Signals): void => {
      clearTimeout(timer);
      signalGroup(child, signal);
      timer = setTimeout(() => signalGroup(child, "SIGKILL"), GRACE_MS);
    };
    const expire = (): void => {
      timedOut = true;
      stop("SIGTERM");
    };
    let timer = setTimeout(expire, Math.min(timeoutSeconds * 1000, LONGEST_TIMER_MS));
    const stopListening = onAbort(() => stop(signalToPassOn()));
    invocation.stop?.addEventListener("abort", () => signalGroup(child, "SIGKILL"));

    child.on("error", reject);
    child.on("exit", () => {
      clearTimeout(timer);
      signalGroup(child, "SIGKILL");
      // A daemon that left the group may hold the pipes open for ever.
      timer = setTimeout(() => {
        child.stdout?.destroy();
        child.stderr?.destroy();
      }, GRACE_MS);
    });
    child.on("close", (code, signal) => {
      clearTimeout(timer);
      cancelCleanup();
      stopListening();
      if (isAborted()) reject(abortError());
      else resolve({ status: signal ?? code ?? 1, timedOut, output });
    });
  });
}

export function isOnPath(program: string): boolean {
  return programsOnPath(program).length > 0;
}

/** The paths of all programs of that name, in the order of PATH. */
export function programsOnPath(program: string): string[] {
  const endings = ON_WINDOWS ? (currentEnv().PATHEXT ?? ".EXE;.CMD").split(";") : [""];
  const folders = (currentEnv().PATH ?? "").split(delimiter).filter(Boolean);
  return folders.flatMap((folder) => endings.map((ending) => join(folder, program + ending))).filter(isProgram);
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, fileConstants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** The CLI aborts with the name of the signal that it got. */
function signalToPassOn(): NodeJS.Signals {
  const { reason } = currentContext().signal;
  return reason === "SIGINT" || reason === "SIGHUP" ? reason : "SIGTERM";
}

function signalGroup({ pid, exitCode: ended }: ChildProcess, signal: NodeJS.Signals): void {
  if (pid === undefined) return;
  try {
    if (!ON_WINDOWS) process.kill(-pid, signal);
    else if (ended === null) spawnSync("taskkill", ["/pid", String(pid), "/t", "/f"]);
  } catch {
    // The group has ended already.
  }
}
