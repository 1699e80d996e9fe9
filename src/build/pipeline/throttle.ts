// Hundreds of packages can wait for the store at once, while only a few use the CPU or hold a file list.

import { Budget } from "../../system/concurrency.ts";

/** One package's access to what they share. */
export interface Ticket {
  /** Runs `work` once there is a free slot. */
  run<T>(work: () => Promise<T>): Promise<T>;
  /** Waits for room for this many files, and keeps it until the package is done. Call it last in `run`'s work. */
  holdFiles(count: number): Promise<void>;
}

/** Thrown in place of work that was still waiting when another package failed. */
export class Stopped extends Error {}

/** For a package that is already under way. */
export const UNTHROTTLED: Ticket = { run: (work) => work(), holdFiles: async () => {} };

const SLOTS = 16;
// The Node builder makes one esbuild pass of the bundles that are asked for at the same time.
const NODE_SLOTS = 32;
const MAX_FILES_HELD = 100_000;

export class Throttle {
  readonly #slots = new Budget(SLOTS);
  readonly #nodeSlots = new Budget(NODE_SLOTS);
  readonly #files = new Budget(MAX_FILES_HELD);
  readonly #isStopped: () => boolean;

  constructor(isStopped: () => boolean) {
    this.#isStopped = isStopped;
  }

  async withTicket<T>(isNode: boolean, work: (ticket: Ticket) => Promise<T>): Promise<T> {
    let release: (() => void) | undefined;
    const ticket: Ticket = {
      run: (step) => {
        // A retry starts again. Waiting for a slot while holding files could deadlock.
        release?.();
        release = undefined;
        const slots = isNode ? this.#nodeSlots : this.#slots;
        return slots.spend(1, () => (this.#isStopped() ? Promise.reject(new Stopped()) : step()));
      },
      holdFiles: async (count) => {
        release = await this.#files.acquire(count);
      },
    };
    return work(ticket).finally(() => release?.());
  }
}
