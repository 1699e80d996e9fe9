import type { Variables } from "../../system/context.ts";
import { listSome } from "../../system/text.ts";
import type { Package } from "../../workspace/workspace.ts";
import { handlerFiles } from "../handlers.ts";
import { describeFailure, type RunOutcome } from "./run-zip.ts";

const NAMES_VARIABLE =
  /environment variable|\benv(ironment)? ?var|unbound variable|parameter not set|pydantic_settings|NotPresent/i;
const VARIABLE_IS_MISSING =
  /\b[A-Z][A-Z\d_]{2,}\b.{0,20}\b(not set|unset|required|must be set|missing|empty)|\b[Mm]issing.{0,20}\b[A-Z][A-Z\d_]{2,}\b/;
/** Libraries and the interpreters read these on the off chance. */
const OPTIONAL_VARIABLE = /^(_|AWS_|BOTO|NODE_|PYTHON|POWERTOOLS_|SSL|LC_|LANG|DEBUG$|NO_COLOR$|FORCE_COLOR$)|_proxy$/i;
const SET_ALREADY = /^(PATH|HOME|TMPDIR|LD_\w+|LAMBDA_\w+|JAVA_\w+)$/;
const PLACEHOLDERS = ["1", "http://127.0.0.1:1"];
const TRIED_ALONE = 5;
const MOST_GUESSES = 12;
const FRAME = /File \\"(\/[^"]+)\\", line (\d+)|(\/(?:var\/task|opt)\/[^\s:()]+):(\d+):(\d+)/g;

type Retry = (env: Variables) => Promise<RunOutcome>;

/** An excuse if unset variables were the cause of the failure, whose words are `text`. */
export async function needsVariables(
  pkg: Package,
  outcome: RunOutcome,
  text: string,
  retry: Retry,
): Promise<string | undefined> {
  return (await blameSeen(pkg, outcome, text, retry)) ?? blameMentioned(pkg, outcome, retry);
}

function excuse(names: readonly string[]): string {
  return `it reads ${listSome(names)} as it loads: set testEnv`;
}

/** The names are only guesses, so they count only if values for them get the code past the place where it failed. */
async function blameMentioned(pkg: Package, outcome: RunOutcome, retry: Retry): Promise<string | undefined> {
  const guesses = outcome.mentioned.filter((name) => !OPTIONAL_VARIABLE.test(name)).slice(0, MOST_GUESSES);
  for (const value of guesses.length > 0 ? PLACEHOLDERS : []) {
    const helps = async (names: readonly string[]): Promise<boolean> => {
      const again = await retry(Object.fromEntries(names.map((name) => [name, value])));
      return again.error === undefined || compareProgress(again, outcome, pkg) > 0;
    };
    if (!(await helps(guesses))) continue;
    let needed = guesses;
    for (const name of guesses) {
      const rest = needed.filter((other) => other !== name);
      if (await helps(rest)) needed = rest;
    }
    // If it needs none of them, it fails only now and then.
    return needed.length > 0 ? excuse(needed.toSorted()) : undefined;
  }
  return undefined;
}

/** For the variables that the code was seen to read, or that its error names. */
async function blameSeen(pkg: Package, outcome: RunOutcome, text: string, retry: Retry): Promise<string | undefined> {
  const { variables } = outcome.missed;
  const words = new Set(`${describeFailure(outcome)} ${outcome.payload === text ? "" : text}`.match(/\w+/g));
  const named = variables.filter((name) => words.has(name) && name === name.toUpperCase());
  if (named.length > 0) return excuse(named);
  if (NAMES_VARIABLE.test(text) || (outcome.interpreterVersion === undefined && VARIABLE_IS_MISSING.test(text)))
    return excuse(["a variable that is not set"]);

  // The error names none, as in `process.env.HOSTS.split(",")`. If values get it past that, they were the cause.
  // Nothing sees what is read from a copy of the environment, but the error or its line may have the name.
  const inError = [...new Set(text.match(/\b[A-Z][A-Z\d_]{2,}\b/g))].filter(
    (name) => !SET_ALREADY.test(name) && !(name in pkg.testEnv()),
  );
  const suspects = [...new Set([...inError, ...variables.toReversed()])].filter(
    (name) => /^[A-Z]\w*$/.test(name) && !OPTIONAL_VARIABLE.test(name),
  );
  if (suspects.length === 0 || outcome.error?.errorType === "Sandbox.Timedout") return undefined;
  const tryValues = async (names: readonly string[]): Promise<"helps" | "harms" | "same"> => {
    let verdict: "harms" | "same" = "same";
    for (const value of PLACEHOLDERS) {
      const again = await retry(Object.fromEntries(names.map((name) => [name, value])));
      const order = again.error ? compareProgress(again, outcome, pkg) : 1;
      if (order < 0) verdict = "harms";
      // A message may also differ by itself, as one with the time does.
      const differs = async (): Promise<boolean> =>
        describeFailure(again) !== describeFailure(outcome) &&
        describeFailure(await retry({})) === describeFailure(outcome);
      if (order > 0 || (order === 0 && (await differs()))) return "helps";
    }
    return verdict;
  };
  const together = await tryValues(suspects);
  if (together === "helps") {
    const wasRead = (name: string): boolean => variables.includes(name);
    for (const fewer of [suspects.filter((name) => inError.includes(name)), suspects.filter(wasRead)]) {
      const isFewer = fewer.length > 0 && fewer.length < suspects.length;
      if (isFewer && (await tryValues(fewer)) === "helps")
        return excuse(fewer.some(wasRead) ? fewer.filter(wasRead) : fewer);
    }
    return excuse(suspects);
  }
  // A made-up value broke what works without one, such as a log level, and may have hidden the true cause.
  for (const name of together === "harms" && suspects.length > 1 ? suspects.slice(0, TRIED_ALONE) : [])
    if ((await tryValues([name])) === "helps") return excuse([name]);
  return undefined;
}

/** Positive if `first` got further through the code than `second` before it failed, and 0 at the same place. */
function compareProgress(first: RunOutcome, second: RunOutcome, { target }: Package): number {
  const [ours, theirs] = [framesOf(first), framesOf(second)];
  for (const [depth, frame] of ours.entries()) {
    const other = theirs[depth];
    if (other === undefined) break;
    if (frame.file === other.file) {
      const order = frame.line - other.line || frame.column - other.column;
      if (order !== 0) return order;
      continue;
    }
    // An ES module's stack does not show who imported it. The handler's own file runs last.
    const isLast = handlerFiles(target.handler ?? "", target.runtime).some(
      (path) => other.file === `/var/task/${path}`,
    );
    return depth === 0 && isLast ? -1 : 0;
  }
  return 0;
}

/** The places in the zip and its layers that the failure came through, outermost first. */
function framesOf({ payload }: RunOutcome): { file: string; line: number; column: number }[] {
  const trace = payload.slice(payload.search(/"(trace|stackTrace)":/));
  const frames = [...trace.matchAll(FRAME)].map(([, python, pythonLine, node, line, column]) => ({
    file: (python ?? node) as string,
    line: Number(pythonLine ?? line),
    column: Number(column ?? 0),
  }));
  return trace.startsWith('"trace"') ? frames.reverse() : frames;
}
