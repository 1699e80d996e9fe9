import { BuildError, type Problem, ShipError } from "../index.ts";
import { listSome } from "../system/text.ts";
import { indent, paintError, printableLines, printProgress } from "./terminal.ts";

export const EXIT = { done: 0, error: 1, differs: 2 } as const;

export function printFailure(thrown: unknown, json: boolean): void {
  const error = ShipError.from(thrown);
  const build = error instanceof BuildError ? error : undefined;
  const problem = { ...problemOf(error), ...stackOf(error) };
  if (json) {
    const failures = build?.failures.map((failure) => ({ ...problemOf(failure), packages: failure.packages }));
    const several = failures && failures.flatMap(({ packages }) => packages).length > 1 ? { failures } : {};
    process.stdout.write(`${JSON.stringify({ error: { ...problem, ...several } }, null, 2)}\n`);
  }
  if (build?.stopped.length) printProgress(paintError.dim(`stopped: ${listSome(build.stopped, 8)}`));
  for (const { code, message, detail, fix } of [problem, ...(build?.failures.slice(1) ?? [])]) {
    printProgress(`${paintError.red("error:")} ${printableLines(message)}  ${paintError.dim(`[${code}]`)}`);
    if (detail) printProgress(indent(printableLines(detail)));
    printProgress(indent(`fix: ${printableLines(fix)}`));
  }
  process.exitCode = EXIT.error;
}

function problemOf({ code, message, fix, detail }: Problem): Problem {
  return { code, message, fix, detail };
}

function stackOf({ code, cause }: ShipError): Pick<Problem, "detail"> {
  return code === "internal" && process.env.LAMBDA_SHIP_DEBUG && cause instanceof Error ? { detail: cause.stack } : {};
}
