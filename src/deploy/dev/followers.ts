import type { FunctionSettings } from "../../aws/lambda/live-code.ts";
import { Pacer } from "../../aws/lambda/requests.ts";
import { isAborted, sleep } from "../../system/abort.ts";
import { currentContext, withContext } from "../../system/context.ts";
import { ShipError } from "../../system/errors.ts";
import { type Host, warn } from "../../system/progress.ts";
import type { LogEvent } from "../remote/log-event.ts";
import { LogReader } from "../remote/log-reader.ts";
import { followLog, POLL_EVERY_MS } from "../remote/logs.ts";

/** A function is polled every second for this long after an update or a log event. */
const BUSY_FOR_MS = 60_000;
/** The others share one request a second, and wait at least this many. */
const MIN_IDLE_POLLS = 3;

/** Follows the logs of many functions in the background. */
export class LogFollowers {
  readonly #onLog: (event: LogEvent) => void;
  readonly #host: Host;
  readonly #pacer = new Pacer();
  readonly #stop = new AbortController();
  readonly #running = new Map<string, Promise<void>>();
  readonly #busyUntil = new Map<string, number>();

  constructor(onLog: (event: LogEvent) => void, host: Host) {
    this.#onLog = onLog;
    this.#host = host;
  }

  /** Starts on the functions that it does not follow yet. `updated` are the ARNs of those that have new code. */
  follow(functions: readonly FunctionSettings[], updated: readonly string[]): void {
    for (const arn of updated) this.#markBusy(arn);
    const context = { ...currentContext(), signal: this.#stop.signal };
    for (const target of functions.filter(({ arn }) => !this.#running.has(arn)))
      this.#running.set(
        target.arn,
        withContext(context, () => this.#followOne(target)),
      );
  }

  async stop(): Promise<void> {
    this.#stop.abort();
    await Promise.all(this.#running.values());
  }

  async #followOne(target: FunctionSettings): Promise<void> {
    const { arn } = target;
    const pause = async (): Promise<void> => {
      for (let left = Math.max(MIN_IDLE_POLLS, this.#running.size); left > 0; left--) {
        await sleep(POLL_EVERY_MS);
        if (Date.now() < (this.#busyUntil.get(arn) ?? 0)) return;
      }
    };
    const onLog = (event: LogEvent): void => {
      this.#markBusy(arn);
      this.#onLog(event);
    };
    try {
      await followLog(new LogReader(target, Date.now(), this.#pacer), pause, onLog, this.#host);
    } catch (error) {
      const { message, fix } = ShipError.from(error);
      if (!isAborted()) warn(this.#host, "logs-unread", `a log is not followed: ${message}\n  fix: ${fix}`);
    }
  }

  #markBusy(arn: string): void {
    this.#busyUntil.set(arn, Date.now() + BUSY_FOR_MS);
  }
}
