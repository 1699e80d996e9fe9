import { readFileSync, statSync } from "node:fs";
import { basename } from "node:path";
import { literalPattern } from "../../archive/patterns.ts";
import type { LeftOut } from "../../archive/scan/walk.ts";
import type { Target } from "../../aws/lambda/runtimes.ts";
import { currentContext, currentEnv } from "../../system/context.ts";
import { ShipError } from "../../system/errors.ts";
import { isFile, writtenAt } from "../../system/files/lookup.ts";
import { displayPath } from "../../system/files/paths.ts";
import { readIfExists } from "../../system/files/read.ts";
import type { GitStatus } from "../../system/git/status.ts";
import { listSome, quote } from "../../system/text.ts";
import type { BuildContext } from "../builder.ts";

/** Settings of the developer's tools, which no handler loads. */
const NEVER_LOADED = /^(\.envrc.*|\.direnv|\.yarnrc.*|pip\.(conf|ini)|\.terraformrc|terraform\.rc|\.tofurc|.*~)$/;

const FOR_DEVELOPMENT = /^(.*\/)?(tests?|__tests__|spec|docker)\//;

/** Without the files of tests and of local containers, which are left out with no word. Not if the handler is in there too. */
export function withinReach(leftOut: readonly LeftOut[], { handler = "" }: Pick<Target, "handler">): LeftOut[] {
  const handlerFolders = handler.split(/[./]/).slice(0, -2);
  return leftOut.filter(({ path }) => {
    const folder = FOR_DEVELOPMENT.exec(path)?.[2];
    return folder === undefined || handlerFolders.includes(folder);
  });
}

/** Tells the user of the files that a source lost and that its handler may load. What git ignores needs no word. */
export function reportLeftOut(leftOut: readonly LeftOut[], context: BuildContext): void {
  const statusOf = ({ location }: LeftOut): GitStatus => context.scanner.git.statusOf(location);
  report(leftOut, statusOf, placesOf, { ...context, warn: context.warnOfCheckout });
}

/** On a laptop an ignored `.env` is the developer's own. One that a pipeline or a `before` line wrote is meant for somebody. */
export function requireDecidedEnvFiles(leftOut: readonly LeftOut[], { scanner, workspace }: BuildContext): void {
  const isInCi = !/^(|0|false)$/i.test(currentEnv().CI ?? "");
  const hasBefore = workspace.withStack(null).packages.some(({ before }) => before !== undefined);
  const isNew = (location: string): boolean =>
    writtenAt(location) !== "" && statSync(location).ctimeMs >= currentContext().startedMs;
  const written = leftOut.filter(
    ({ reason, location }) =>
      reason === "env" && (isInCi || (hasBefore && isNew(location))) && scanner.git.statusOf(location) === "ignored",
  );
  if (written.length === 0) return;
  throw new ShipError({
    code: "ignored-file",
    message: `${placesOf(written)}, which git ignores, ${written.length > 1 ? "were" : "was"} ${isInCi ? "found in CI" : "written by a before line"}, and may hold secrets or settings that the handler needs`,
    fix: choices(written),
  });
}

/** Like `reportLeftOut`, for what a command or another tool made. Git ignores all of that, so a file is judged by its content. */
export function reportLeftOutOfOutput(leftOut: readonly LeftOut[], context: BuildContext): void {
  const isCopyOfTracked = ({ location, path, reason }: LeftOut): boolean =>
    reason === "env" &&
    isFile(location) &&
    context.scanner.git
      .trackedAround(context.workspace.root)
      .some((other) => basename(other) === basename(path) && readIfExists(other)?.equals(readFileSync(location)));
  report(leftOut, (file) => (isCopyOfTracked(file) ? "tracked" : "unknown"), pathsOf, context);
}

function report(
  leftOut: readonly LeftOut[],
  statusOf: (file: LeftOut) => GitStatus,
  namesOf: (files: readonly LeftOut[]) => string,
  context: BuildContext,
): void {
  const missed = leftOut
    .filter(({ path }) => !NEVER_LOADED.test(basename(path)))
    .map((file) => ({ ...file, status: statusOf(file) }))
    .filter(({ status }) => status !== "ignored");
  const committed = missed.filter(({ reason, status }) => reason === "env" && status === "tracked");
  if (committed.length > 0 && !context.allows("env-committed")) {
    throw new ShipError({
      code: "env-committed",
      message: `${namesOf(committed)} ${committed.length > 1 ? "are" : "is"} committed to git, and may hold secrets or settings that the handler needs`,
      fix: choices(committed),
    });
  }
  for (const [reason, code] of [
    ["env", "env-left-out"],
    ["credential", "credential-left-out"],
  ] as const) {
    const files = missed.filter((file) => file.reason === reason && !committed.includes(file));
    if (files.length > 0) context.warn(code, `left out ${namesOf(files)}; ${choices(files)}`);
  }
}

function placesOf(files: readonly LeftOut[]): string {
  return listSome(files.map(({ location }) => quote(displayPath(location))));
}

/** For a tool's output, which may lie in a temporary folder. */
function pathsOf(files: readonly LeftOut[]): string {
  return listSome(files.map(({ path }) => quote(path)));
}

function choices(files: readonly LeftOut[]): string {
  const patterns = (sign: string): string => files.map(({ path }) => quote(sign + literalPattern(path))).join(", ");
  return `add ${patterns("!")} to exclude if the handler needs it, or ${patterns("")} if not`;
}
