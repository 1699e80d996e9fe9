import { BuildError, type Problem, ShipError } from "../index.ts";
import { listSome } from "../system/text.ts";
import type { Shell } from "./shell.ts";
import { indent, paintError, printableLines } from "./terminal.ts";

export const EXIT = { done: 0, error: 1, differs: 2 } as const;

export function printFailure(thrown: unknown, shell: Shell): void {
  const dashes = shell.args.indexOf("--");
  const json = shell.args.slice(0, dashes === -1 ? undefined : dashes).includes("--json");
  const error = ShipError.from(thrown);
  const build = error instanceof BuildError ? error : undefined;
  const problem = { ...problemOf(error), ...stackOf(error) };
  if (json) {
    const failures = build?.failures.map((failure) => ({ ...problemOf(failure), packages: failure.packages }));
    const several = failures && failures.flatMap(({ packages }) => packages).length > 1 ? { failures } : {};
    shell.print(JSON.stringify({ error: { ...problem, ...several } }, null, 2));
  }
  if (build?.stopped.length) shell.printError(paintError.dim(`stopped: ${listSome(build.stopped, 8)}`));
  printProblems(error, shell);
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

function problemOf({ code, message, fix, detail }: Problem): Problem {
  return { code, message, fix, detail };
}

function stackOf({ code, cause }: ShipError): Pick<Problem, "detail"> {
  return code === "internal" && process.env.LAMBDA_SHIP_DEBUG && cause instanceof Error ? { detail: cause.stack } : {};
}
