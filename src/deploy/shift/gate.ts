// Watches a step, by Lambda's own metrics and the team's alarms.

import type { AwsAccess } from "../../aws/access.ts";
import { CloudWatch } from "../../aws/cloudwatch.ts";
import { shortNameOf } from "../../aws/lambda/arn.ts";
import { sleep } from "../../system/abort.ts";
import { mapConcurrently } from "../../system/concurrency.ts";
import type { Host } from "../../system/progress.ts";
import { plural, quote } from "../../system/text.ts";
import { findFiring } from "./alarms.ts";
import { type Comparison, isClearlyWorse, sum } from "./gate-rule.ts";
import type { Move } from "./moves.ts";
import { describeCounts, FailedRelease, type Reading, type ShiftStep, type TrafficEvent } from "./report.ts";

const MINUTE_MS = 60_000;
const HISTORY_MS = 30 * MINUTE_MS;
const METRICS_DELAY_MS = 2 * MINUTE_MS;
const LOOK_EVERY_MS = 30_000;
const DRAW_EVERY_MS = 1_000;
const READS_AT_ONCE = 4;
/** With fewer requests, the rule can miss a version that fails one in five. */
const ENOUGH_REQUESTS = 100;

export class Gate {
  /** The alarms that were firing before the shift, and have not stopped since. */
  excused: readonly string[] = [];
  readonly #cloudWatch: CloudWatch;
  readonly #moves: readonly Move[];
  readonly #waitMs: number;
  readonly #historyStartMs: number;
  readonly #host: Host;

  constructor(
    accesses: readonly AwsAccess[],
    moves: readonly Move[],
    timing: { waitMs: number; beganMs: number },
    host: Host,
  ) {
    this.#cloudWatch = new CloudWatch(accesses);
    this.#moves = moves;
    this.#waitMs = timing.waitMs;
    this.#historyStartMs = startOfMinute(timing.beganMs) - HISTORY_MS;
    this.#host = host;
  }

  /** Throws unless the metrics and the alarms can be read. `firedBefore` is from the shift that this one resumes. */
  async open(firedBefore: readonly string[] | undefined): Promise<void> {
    if (this.#waitMs > 0)
      await mapConcurrently(this.#moves, READS_AT_ONCE, (move) => this.#compare(move, 0, Date.now()));
    const firing = (await findFiring(this.#cloudWatch, this.#moves)).filter(
      ({ id }) => firedBefore?.includes(id) ?? true,
    );
    this.excused = firing.map(({ id }) => id);
    for (const { name } of firing)
      this.#host.notify({
        type: "text",
        text: `The alarm ${quote(name)} was firing already, so it does not stop this release.`,
      });
  }

  /** Fills in `step`, and throws as soon as it has failed. `beforeLook` throws if the shift must not go on. */
  async watch(step: ShiftStep, moves: readonly Move[], beforeLook: () => Promise<void>): Promise<void> {
    const startMs = Date.now();
    // A wait of a few seconds is for an emulator, whose metrics come at once.
    const lengthMs = this.#waitMs + Math.min(METRICS_DELAY_MS, 4 * this.#waitMs);
    const endMs = startMs + lengthMs;
    for (let isLast = false; !isLast; ) {
      isLast = Date.now() >= endMs;
      await beforeLook();
      if (this.#waitMs > 0) await this.#lookAtMetrics(step, moves, startMs);
      await this.#lookAtAlarms();
      const nextMs = Math.min(endMs, Date.now() + Math.min(LOOK_EVERY_MS, lengthMs / 4));
      for (; Date.now() < nextMs; await sleep(Math.min(DRAW_EVERY_MS, nextMs - Date.now()))) this.#draw(step, endMs);
    }
    requireMinimum(step, moves);
    if (step.functions.length > 0) step.result = step.functions.some(({ quiet }) => quiet) ? "quiet" : "passed";
  }

  async #lookAtMetrics(step: ShiftStep, moves: readonly Move[], startMs: number): Promise<void> {
    const all = await mapConcurrently(moves, READS_AT_ONCE, async (move) => ({
      ...move,
      ...(await this.#compare(move, step.percent, startMs)),
    }));
    step.functions = all.map(({ arn, fresh, old }) => ({
      arn,
      new: fresh,
      old,
      quiet: fresh.requests < ENOUGH_REQUESTS,
    }));
    const worse = all.filter((one) => isClearlyWorse(one, this.#moves.length));
    if (worse.length === 0) return;
    const numbers = worse.map(
      ({ arn, from, to, fresh, old }) =>
        `version ${to} of ${shortNameOf(arn)} had ${describeCounts(fresh)}, and version ${from} had ${describeCounts(old)}`,
    );
    throw new FailedRelease(
      `at ${step.percent}%, ${numbers.join("; ")}`,
      worse.map(({ arn }) => arn),
    );
  }

  async #lookAtAlarms(): Promise<void> {
    const firing = await findFiring(this.#cloudWatch, this.#moves);
    this.excused = this.excused.filter((id) => firing.some((alarm) => alarm.id === id));
    const alarm = firing.find(({ id }) => !this.excused.includes(id));
    if (alarm) throw new FailedRelease(`the alarm ${quote(alarm.name)} fired`, alarm.aliases);
  }

  async #compare({ arn, from, to }: Move, percent: number, startMs: number): Promise<Comparison> {
    const [old = [], fresh = []] = await this.#cloudWatch.readMinutes(arn, [from, to], this.#historyStartMs);
    const firstMs = startOfMinute(startMs);
    const oldFirstMs = percent === 100 ? 0 : firstMs;
    return {
      fresh: sum(fresh.filter((minute) => minute.startMs >= firstMs)),
      old: sum(old.filter((minute) => minute.startMs >= oldFirstMs)),
      earlier: sum(old.filter((minute) => minute.startMs < oldFirstMs)),
    };
  }

  #draw({ percent, functions }: ShiftStep, endMs: number): void {
    for (const reading of functions) {
      const traffic = { ...reading, percent, leftMs: endMs - Date.now() };
      const event: TrafficEvent = {
        type: "item",
        item: shortNameOf(reading.arn),
        state: "working",
        detail: "",
        traffic,
      };
      this.#host.notify(event);
    }
  }
}

function requireMinimum({ percent, functions }: ShiftStep, moves: readonly Move[]): void {
  const minimumOf = ({ arn }: Reading): number => moves.find((move) => move.arn === arn)?.traffic.minInvocations ?? 0;
  const short = functions.filter((one) => one.new.requests < minimumOf(one));
  if (short.length === 0) return;
  const numbers = short.map(
    (one) =>
      `the new version of ${shortNameOf(one.arn)} had ${plural(one.new.requests, "request")}, and minInvocations is ${minimumOf(one)}`,
  );
  throw new FailedRelease(
    `at ${percent}%, ${numbers.join("; ")}`,
    short.map(({ arn }) => arn),
    "",
  );
}

function startOfMinute(ms: number): number {
  return ms - (ms % MINUTE_MS);
}
