import { availableParallelism } from "node:os";
import { stripVTControlCharacters } from "node:util";
import { Budget } from "../../system/concurrency.ts";
import { currentEnv } from "../../system/context.ts";
import { codeOf, type Problem, ShipError } from "../../system/errors.ts";
import { redactBuildLog } from "../../system/secrets.ts";
import type { Ending } from "../../system/subprocess.ts";
import { plural, quote } from "../../system/text.ts";

export interface ToolRun {
  /** A program; or, without `args`, a line for the platform's shell. */
  command: string;
  args?: readonly string[];
  cwd: string;
  /** Set over the inherited environment. */
  env?: NodeJS.ProcessEnv;
  /** The variables to inherit. Default: all of this process's. */
  inherited?: NodeJS.ProcessEnv;
  /** Variables whose values are hidden in the output, besides those that are named like secrets. */
  secretNames?: readonly string[];
  /** `build.timeout` */
  timeout: number | undefined;
  /** Gets the whole output, if the program succeeds. */
  onOutput?(output: string): void;
  /** What a failure means, given the output. */
  explain(output: string, status: Ending["status"]): Omit<Problem, "detail">;
}

const DEFAULT_TIMEOUT_SECONDS = 900;
const MAX_LINES_SHOWN = 60;

const cores = new Budget(availableParallelism());

/** Runs an installer, a compiler or the user's command, when a core is free. Its output is shown only if it fails. */
export async function runTool({ command, args, cwd, explain, ...run }: ToolRun): Promise<void> {
  const { runSubprocess } = await import("../../system/subprocess.ts");
  const env = { ...(run.inherited ?? currentEnv()), ...run.env };
  const timeoutSeconds = run.timeout ?? DEFAULT_TIMEOUT_SECONDS;
  const { status, timedOut, output } = await cores
    .spend(1, () =>
      runSubprocess({ command, args, cwd, env, timeoutSeconds, keepsAllOutput: run.onOutput !== undefined }),
    )
    .catch((error: unknown) => {
      throw codeOf(error) === "ENOENT" && args ? toolMissing(command) : error;
    });
  if (status === 0 && !timedOut) return run.onOutput?.(output);

  const safe = redactBuildLog(stripVTControlCharacters(output), { ...currentEnv(), ...env }, run.secretNames);
  const detail = lastLines(safe);
  if (!timedOut) throw new ShipError({ ...explain(safe, status), detail });
  throw new ShipError({
    code: "build-timeout",
    message: `${args ? command : "the command"} was stopped after ${plural(timeoutSeconds, "second")}`,
    detail,
    fix: "raise build.timeout, or find what it waits for: it gets no input",
  });
}

/** "exited with 3" */
export function describeEnding(status: Ending["status"]): string {
  return typeof status === "number" ? `exited with ${status}` : `was ended by ${status}`;
}

export function toolMissing(program: string): ShipError {
  return new ShipError({
    code: "tool-missing",
    message: `this build needs ${quote(program)}, which is not on PATH`,
    fix: `install ${program}, or build on a machine that has it: the others then take the artifact from the store`,
  });
}

function lastLines(output: string): string | undefined {
  const lines = output.trimEnd().split(/\r\n|[\r\n]/);
  const cut = lines.length > MAX_LINES_SHOWN ? ["[earlier output left out]"] : [];
  return [...cut, ...lines.slice(-MAX_LINES_SHOWN)].join("\n") || undefined;
}
