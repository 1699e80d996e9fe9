// Two deploys of a stack take turns. Nothing is locked while a run only looks, or waits for an answer: it notes whose
// turn was the last, and gets the next only if no other run has had it since.

import { describeActor } from "../../releases/log/checkout.ts";
import { type Lock, lockLog } from "../../store/records/locks.ts";
import { readOpenShift } from "../../store/records/shifts.ts";
import type { Store } from "../../store/store.ts";
import { sleep } from "../../system/abort.ts";
import { type Host, step } from "../../system/progress.ts";
import { destinationOf } from "../../terraform/destination.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { isHeld, Lease, thisProcess } from "../change/lease.ts";

export type Turn = Lease<Lock>;

const POLL_MS = 500;

export class Turns {
  readonly #workspace: Workspace;
  readonly #store: Store;
  readonly #host: Host;

  constructor(workspace: Workspace, store: Store, host: Host) {
    this.#workspace = workspace;
    this.#store = store;
    this.#host = host;
  }

  /** Waits until nobody has the turn, or until `mayCutIn`. Resolves to the number of the last one. */
  async awaitFree(mayCutIn: () => Promise<boolean> = async () => false): Promise<number> {
    const log = lockLog(this.#store, this.#workspace.stack);
    let [last] = await log.latest(1);
    const mustWait = async (): Promise<boolean> => isHeld(last?.holder) && !(await mayCutIn());
    if (await mustWait()) {
      await step(this.#host, `Wait for the deploy by ${last?.run ?? last?.by ?? "another run"}`, [], async () => {
        do {
          await sleep(POLL_MS);
          [last] = await log.latest(1);
        } while (await mustWait());
      });
    }
    return last?.number ?? 0;
  }

  async isStillLast(number: number): Promise<boolean> {
    return (await lockLog(this.#store, this.#workspace.stack).lastNumber()) === number;
  }

  /** Undefined if another run has taken a turn since `last`. */
  async takeAfter(last: number): Promise<Turn | undefined> {
    const log = lockLog(this.#store, this.#workspace.stack);
    const entry = { time: new Date().toISOString(), holder: thisProcess(), ...describeActor() };
    return (await log.appendAfter(last, entry)) ? new Lease(log, last + 1, this.#host) : undefined;
  }

  /** A rollback lets a deploy finish its updates, which take seconds, but does not wait for its shift. */
  awaitUpdates(): Promise<number> {
    return this.awaitFree(async () =>
      isHeld((await readOpenShift(this.#store, destinationOf(this.#workspace)))?.holder),
    );
  }

  /** Takes the turn from a deploy that is shifting, which goes back when it sees the rollback. */
  async seize(): Promise<Turn> {
    return (await this.takeAfter(await this.awaitUpdates())) ?? this.seize();
  }
}
