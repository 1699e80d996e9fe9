// One shift at a time. Its entry in the log is the lock, which lapses when its process stops renewing it.

import { hostname } from "node:os";
import { deploymentLog } from "../../store/records/deployments.ts";
import type { Log } from "../../store/records/log.ts";
import { type Shift, shiftLog } from "../../store/records/shifts.ts";
import type { Store } from "../../store/store.ts";
import { despiteAbort } from "../../system/abort.ts";
import { messageOf, ShipError } from "../../system/errors.ts";
import { isRunning } from "../../system/files/scratch.ts";
import { type Host, warn } from "../../system/progress.ts";
import { destinationOf } from "../../terraform/destination.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import type { Workspace } from "../../workspace/workspace.ts";

const RENEW_MS = 20_000;
const LAPSE_MS = 60_000;

export class ShiftLock {
  readonly #log: Log<Shift>;
  readonly #number: number;
  readonly #host: Host;
  readonly #timer = setInterval(() => this.note({ holder: thisProcess() }), RENEW_MS).unref();
  /** The writes take turns, since each replaces the entry that it has read. */
  #writing: Promise<void> = Promise.resolve();

  private constructor(log: Log<Shift>, number: number, host: Host) {
    this.#log = log;
    this.#number = number;
    this.#host = host;
  }

  /** With `seizes`, a shift that is running loses the lock, and goes back when it notices. */
  static async take(
    { workspace, store, host }: { workspace: Workspace; store: Store; host: Host },
    shift: Omit<Shift, "time" | "after" | "holder">,
    { seizes = false } = {},
  ): Promise<ShiftLock> {
    const destination = destinationOf(workspace);
    const log = shiftLog(store, destination);
    const after = await deploymentLog(store, destination).lastNumber();
    const entry = { ...shift, time: new Date().toISOString(), after, holder: thisProcess() };
    const number = await log.append(entry, (newest) => {
      if (!seizes) requireNotRunning(newest, workspace);
      return false;
    });
    return new ShiftLock(log, number, host);
  }

  async isLost(): Promise<boolean> {
    return (await this.#log.lastNumber()) !== this.#number;
  }

  /** It never throws: a store that fails must not keep the aliases from going back. */
  note(fields: Partial<Shift>): Promise<void> {
    this.#writing = this.#writing
      .then(() => despiteAbort(() => this.#log.complete(this.#number, fields)))
      .catch((error: unknown) =>
        warn(this.#host, "record-unavailable", `could not record the shift: ${messageOf(error)}`),
      );
    return this.#writing;
  }

  /** Without an outcome, the shift stays open for a later run. */
  release(outcome: Shift["outcome"]): Promise<void> {
    clearInterval(this.#timer);
    return this.note({ holder: null, outcome });
  }
}

export function requireNotRunning(shift: Shift | undefined, workspace: Workspace): void {
  if (!shift?.holder) return;
  const { host, pid, seen } = shift.holder;
  if (Date.now() - Date.parse(seen) > LAPSE_MS || (host === hostname() && !isRunning(pid))) return;
  throw new ShipError({
    code: "shift-running",
    message: `release ${shift.release} is being shifted by ${shift.run ?? shift.by ?? "another run"}`,
    fix: `wait for it, or take it back with ${commandLine("shift --abort", workspace)}; if it was killed, its lock lapses within a minute`,
  });
}

function thisProcess(): Shift["holder"] {
  return { host: hostname(), pid: process.pid, seen: new Date().toISOString() };
}
