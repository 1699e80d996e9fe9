// A lock that is an entry in a log. It lapses when its process stops renewing it.

import { hostname } from "node:os";
import type { Holder } from "../../store/records/locks.ts";
import type { Log } from "../../store/records/log.ts";
import { despiteAbort } from "../../system/abort.ts";
import { messageOf } from "../../system/errors.ts";
import { isRunning } from "../../system/files/scratch.ts";
import { type Host, warn } from "../../system/progress.ts";

const RENEW_MS = 20_000;
const LAPSE_MS = 60_000;

export class Lease<Entry extends { holder: Holder | null }> {
  readonly #log: Log<Entry>;
  readonly #number: number;
  readonly #host: Host;
  readonly #timer = setInterval(() => this.note({ holder: thisProcess() } as Partial<Entry>), RENEW_MS).unref();
  /** The writes take turns, since each replaces the entry that it has read. */
  #writing: Promise<void> = Promise.resolve();

  /** `number` is of the entry that this process has just appended. */
  constructor(log: Log<Entry>, number: number, host: Host) {
    this.#log = log;
    this.#number = number;
    this.#host = host;
  }

  async isLost(): Promise<boolean> {
    return (await this.#log.lastNumber()) !== this.#number;
  }

  /** It never throws: a store that fails must not keep the aliases or the code from going back. */
  note(fields: Partial<Entry>): Promise<void> {
    this.#writing = this.#writing
      .then(() => despiteAbort(() => this.#log.complete(this.#number, fields)))
      .catch((error: unknown) =>
        warn(this.#host, "record-unavailable", `could not record the progress: ${messageOf(error)}`),
      );
    return this.#writing;
  }

  release(fields: Partial<Entry> = {}): Promise<void> {
    clearInterval(this.#timer);
    return this.note({ ...fields, holder: null });
  }
}

export function isHeld(holder: Holder | null | undefined): boolean {
  if (!holder) return false;
  return Date.now() - Date.parse(holder.seen) <= LAPSE_MS && (holder.host !== hostname() || isRunning(holder.pid));
}

export function thisProcess(): Holder {
  return { host: hostname(), pid: process.pid, seen: new Date().toISOString() };
}
