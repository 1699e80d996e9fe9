// Hundreds of packages can wait for the store at once, while only a few use the CPU or hold a file list.

import { Budget } from "../../system/concurrency.ts";
import { remember } from "../../system/memo.ts";

/** One package's access to what they share. */
export interface Ticket {
  /** Runs `work` once there is a free slot. */
  run<T>(work: () => Promise<T>): Promise<T>;
  /** Like `run`, but then waits for room for the files, and keeps it until the package is done. */
  runAndHold<T>(work: () => Promise<T[]>): Promise<T[]>;
}

/** Thrown in place of work that was still waiting when another package failed. */
export class Stopped extends Error {}

/** For a package that is already under way. */
export const UNTHROTTLED: Ticket = { run: (work) => work(), runAndHold: (work) => work() };

const SLOTS = 16;
const MAX_FILES_HELD = 100_000;

export class Throttle {
  readonly #slots = new Map<number, Budget>();
  readonly #files = new Budget(MAX_FILES_HELD);
  readonly #isStopped: () => boolean;

  constructor(isStopped: () => boolean) {
    this.#isStopped = isStopped;
  }

  /** Packages with the same `atOnce` share that many slots. */
  async withTicket<T>(work: (ticket: Ticket) => Promise<T>, atOnce = SLOTS): Promise<T> {
    let release: (() => void) | undefined;
    const ticket: Ticket = {
      run: (step) => {
        // A retry starts again. Waiting for a slot while holding files could deadlock.
        release?.();
        release = undefined;
        const slots = remember(this.#slots, atOnce, () => new Budget(atOnce));
        return slots.spend(1, () => (this.#isStopped() ? Promise.reject(new Stopped()) : step()));
      },
      runAndHold: (list) =>
        ticket.run(async () => {
          const files = await list();
          release = await this.#files.acquire(files.length);
          return files;
        }),
    };
    return work(ticket).finally(() => release?.());
  }
}
