import { BuildError, type Problem, ShipError, StacksError } from "../index.ts";
import { listSome } from "../system/text.ts";
import type { Shell } from "./shell.ts";
import { indent, paintError, printableLines } from "./terminal.ts";

export const EXIT = { done: 0, error: 1, differs: 2 } as const;

export function printFailure(thrown: unknown, shell: Shell): void {
  const dashes = shell.args.indexOf("--");
  const json = shell.args.slice(0, dashes === -1 ? undefined : dashes).includes("--json");
  const error = ShipError.from(thrown);
  if (json) shell.print(JSON.stringify(documentOf(error), null, 2));
  for (const { stacks, error: each } of error instanceof StacksError ? byCause(error) : [{ stacks: [], error }]) {
    if (stacks.length > 0) shell.printError(`Stack${stacks.length > 1 ? "s" : ""} ${stacks.join(", ")} failed:`);
    if (each instanceof BuildError && each.stopped.length > 0)
      shell.printError(paintError.dim(`stopped: ${listSome(each.stopped, 8)}`));
    printProblems(each, shell);
  }
  shell.exitCode = EXIT.error;
}

export function printProblems(error: ShipError, shell: Shell): void {
  const others = error instanceof BuildError ? error.failures.slice(1) : [];
  for (const { code, message, detail, fix } of [{ ...problemOf(error), ...stackOf(error) }, ...others]) {
    shell.printError(`${paintError.red("error:")} ${printableLines(message)}  ${paintError.dim(`[${code}]`)}`);
    if (detail) shell.printError(indent(printableLines(detail)));
    shell.printError(indent(`fix: ${printableLines(fix)}`));
  }
}

function documentOf(error: ShipError): object {
  const problem = { ...problemOf(error), ...stackOf(error) };
  if (error instanceof StacksError) {
    const failed = failedStacks(error).map(([stack, each]) => [stack, documentOf(each)]);
    return { error: problem, stacks: { ...error.stacks, ...Object.fromEntries(failed) } };
  }
  const failures = (error instanceof BuildError ? error.failures : []).map((failure) => ({
    ...problemOf(failure),
    packages: failure.packages,
  }));
  return { error: failures.flatMap(({ packages }) => packages).length > 1 ? { ...problem, failures } : problem };
}

/** A shared package fails every stack that has it, and is explained once. */
function byCause(all: StacksError): Iterable<{ stacks: string[]; error: ShipError }> {
  const causes = new Map<string, { stacks: string[]; error: ShipError }>();
  for (const [stack, error] of failedStacks(all)) {
    const key = JSON.stringify(documentOf(error));
    causes.set(key, { error, stacks: [...(causes.get(key)?.stacks ?? []), stack] });
  }
  return causes.values();
}

function failedStacks({ stacks }: StacksError<object>): (readonly [string, ShipError])[] {
  return Object.entries(stacks).flatMap(([stack, outcome]) =>
    "error" in outcome ? [[stack, outcome.error] as const] : [],
  );
}

function problemOf({ code, message, fix, detail }: Problem): Problem {
  return { code, message, fix, detail };
}

function stackOf({ code, cause }: ShipError): Pick<Problem, "detail"> {
  return code === "internal" && process.env.LAMBDA_SHIP_DEBUG && cause instanceof Error ? { detail: cause.stack } : {};
}
