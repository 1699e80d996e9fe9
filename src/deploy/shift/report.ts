import { shortNameOf } from "../../aws/lambda/arn.ts";
import type { Course } from "../../store/records/shifts.ts";
import type { ProgressEvent } from "../../system/progress.ts";
import { listSome, plural } from "../../system/text.ts";
import { type Counts, sum } from "./gate-rule.ts";

/** What one alias's versions did during a step. */
export interface Reading {
  arn: string;
  /** The new version's metrics. */
  new: Counts;
  /** In the same minutes. At 100%, since half an hour before the shift. */
  old: Counts;
  /** Too few requests to call the new version healthy. */
  quiet: boolean;
}

export interface ShiftStep {
  /** The new version's share of the requests. */
  percent: number;
  /** `quiet`: it passed, but some function had too few requests to tell. `unwatched`: there was no gate. */
  result: "passed" | "quiet" | "unwatched" | "failed";
  /** What each alias's versions did during the step. */
  functions: Reading[];
}

export interface ShiftReport {
  status: "live" | "reverted";
  /** Why it went back. */
  reason: string | null;
  /** The aliases that it set out to move. */
  aliases: Course[];
  /** The steps that were taken, in order. */
  steps: ShiftStep[];
  /** What the smoke test printed, or the new version's last errors. */
  log: string[];
  /** The packages whose code is now kept out. */
  withdrawn: string[];
  /** The aliases that did not go back. */
  left: { arn: string; reason: string }[];
}

/** Its `detail` is empty, so that only a terminal shows it. */
export type TrafficEvent = Extract<ProgressEvent, { type: "item" }> & {
  traffic: Reading & { percent: number; leftMs: number };
};

export function emptyReport(aliases: readonly Course[]): ShiftReport {
  const courses = aliases.map(({ arn, from, to }) => ({ arn, from, to }));
  return { status: "live", reason: null, aliases: courses, steps: [], log: [], withdrawn: [], left: [] };
}

/** Ends a release that failed a smoke test or the gate. `blamed` are the ARNs of the aliases at fault. */
export class FailedRelease extends Error {
  readonly blamed: readonly string[];
  /** Undefined if the function's own log has the cause. */
  readonly log: string | undefined;

  constructor(reason: string, blamed: readonly string[], log?: string) {
    super(reason);
    this.blamed = blamed;
    this.log = log;
  }
}

export function describeCounts({ requests, errors }: Counts): string {
  return `${plural(errors, "error")} in ${plural(requests, "request")}`;
}

/** One line for a step that did not fail. */
export function describeStep({ percent, result, functions }: ShiftStep): string {
  if (result === "unwatched") return `${percent}%: moved, without watching the metrics.`;
  const [fresh, old] = [sum(functions.map((one) => one.new)), sum(functions.map((one) => one.old))];
  const quiet = functions.flatMap((one) =>
    one.quiet ? `${shortNameOf(one.arn)} (${plural(one.new.requests, "request")})` : [],
  );
  const verdict = quiet.length > 0 ? `Too quiet to judge: ${listSome(quiet, 10)}` : "Passed";
  return `${percent}%: the new code had ${describeCounts(fresh)}, and the old ${describeCounts(old)}. ${verdict}.`;
}
