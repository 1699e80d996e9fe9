import { shortNameOf } from "../../aws/lambda/arn.ts";
import type { ServingReader } from "../../releases/running/serving.ts";
import { rollbackLog } from "../../store/records/deployments.ts";
import { despiteAbort, isAborted, onAbort } from "../../system/abort.ts";
import { messageOf, ShipError } from "../../system/errors.ts";
import { step, warn } from "../../system/progress.ts";
import { destinationOf } from "../../terraform/destination.ts";
import type { Gate } from "./gate.ts";
import { goBack } from "./go-back.ts";
import type { ShiftJob } from "./job.ts";
import { withdraw } from "./kept-out.ts";
import type { ShiftLock } from "./lock.ts";
import type { Move } from "./moves.ts";
import { describeStep, emptyReport, FailedRelease, type ShiftReport, type ShiftStep } from "./report.ts";
import { Router } from "./router.ts";
import type { Schedule } from "./schedule.ts";
import { runSmokeTests } from "./smoke.ts";

interface Prepared extends ShiftJob {
  reader: ServingReader;
  moves: readonly Move[];
  schedule: Schedule;
  gate: Gate | undefined;
  lock: ShiftLock;
  passedSmoke: boolean;
}

const LOG_LINES_SHOWN = 40;

/** The part of a shift that holds the lock. However it ends, the aliases are all new, all old, or on record. */
export class ShiftRun {
  readonly #job: Prepared;
  readonly #router: Router;
  readonly #report: ShiftReport;
  /** By alias: why it moves in one step. */
  readonly #unsplittable: Map<string, string>;
  #rollbacks: number | undefined;

  constructor(job: Prepared) {
    this.#job = job;
    this.#router = new Router(job.reader, job.moves, job.host);
    this.#report = emptyReport(job.moves);
    this.#unsplittable = new Map(
      job.moves.flatMap(({ arn, unsplittable }) => (unsplittable ? [[arn, unsplittable]] : [])),
    );
  }

  async run(): Promise<ShiftReport> {
    const { lock, host } = this.#job;
    const stopListening = onAbort(() => host.notify({ type: "stopping", program: "shift", pid: undefined }));
    try {
      await this.#goForward();
      await lock.release({ outcome: "live" });
      return this.#report;
    } catch (error) {
      return await this.#fail(error);
    } finally {
      stopListening();
    }
  }

  async #goForward(): Promise<void> {
    const { workspace, reader, moves, schedule, lock, passedSmoke, begin, host } = this.#job;
    await begin();
    await this.#requireOurTurn();
    if (!passedSmoke) await runSmokeTests(workspace, reader.lambda, moves, host);
    await lock.note({ passedSmoke: true });
    for (const percent of schedule.percents) {
      const record: ShiftStep = { percent, result: "unwatched", functions: [] };
      this.#report.steps.push(record);
      await step(
        host,
        `Shift to ${percent}%`,
        moves.map(({ arn }) => shortNameOf(arn)),
        () => this.#takeStep(record),
      ).catch((error: unknown) => {
        record.result = "failed";
        throw error;
      });
      host.notify({ type: "text", text: describeStep(record) });
    }
  }

  async #takeStep(record: ShiftStep): Promise<void> {
    const { moves, gate, host } = this.#job;
    const { percent } = record;
    await this.#requireOurTurn();
    await this.#router.route(percent, this.#unsplittable);
    const isFirstOfSeveral = this.#report.steps.length === 1 && moves.some(({ traffic }) => traffic.steps.length > 0);
    for (const [arn, why] of isFirstOfSeveral ? this.#unsplittable : [])
      host.notify({ type: "text", text: `${shortNameOf(arn)} moves in one step, at 100%, since ${why}.` });
    const watched = moves.filter(
      ({ arn, from, to }) => from !== to && (percent === 100 || !this.#unsplittable.has(arn)),
    );
    if (watched.length > 0)
      await gate?.watch(record, watched, async () => {
        await this.#requireOurTurn();
        await this.#router.requireUnmoved();
      });
    await this.#requireOurTurn();
  }

  /** A rollback wins, and so does `shift --abort`. */
  async #requireOurTurn(): Promise<void> {
    const { workspace, store, lock, isOvertaken } = this.#job;
    const [rollbacks, isLost, isBehind] = await Promise.all([
      rollbackLog(store, destinationOf(workspace)).lastNumber(),
      lock.isLost(),
      isOvertaken(),
    ]);
    this.#rollbacks ??= rollbacks;
    if (isLost) throw new FailedRelease("another run has aborted this shift, or taken it over", []);
    if (isBehind || rollbacks !== this.#rollbacks)
      throw new FailedRelease("a rollback or another deployment has begun", []);
  }

  async #fail(error: unknown): Promise<ShiftReport> {
    const { reader, moves, lock, host } = this.#job;
    const failure = error instanceof FailedRelease ? error : undefined;
    const blamed = moves.filter(({ arn }) => failure?.blamed.includes(arn));
    const hadMoved = this.#router.hasMoved;
    // Traffic does not wait for the store.
    const [left, withdrawn] = await Promise.all([goBack(this.#router, lock, host), this.#withdraw(blamed)]);
    if (isAborted()) {
      const lines = left.map(({ arn, reason }) => `${shortNameOf(arn)} did not go back: ${reason}`);
      host.notify({ type: "text", text: lines.join("\n") || "Every alias is back on its old version." });
    }
    if (isAborted() || (!failure && !hadMoved)) throw error;

    const [first] = blamed;
    const logged = async (): Promise<string[]> =>
      first ? (await import("./last-errors.ts")).readLastErrors(reader.lambda, first, host) : [];
    const log = failure?.log?.split("\n").filter(Boolean) ?? (await logged());
    const reason = failure?.message ?? ShipError.from(error).message;
    return { ...this.#report, status: "reverted", reason, log: log.slice(-LOG_LINES_SHOWN), withdrawn, left };
  }

  async #withdraw(blamed: readonly Move[]): Promise<string[]> {
    try {
      return blamed.length === 0 ? [] : await despiteAbort(() => withdraw(this.#job, blamed));
    } catch (error) {
      warn(this.#job.host, "record-unavailable", `could not record that this code failed: ${messageOf(error)}`);
      return [];
    }
  }
}
