import { CloudWatchLogsClient, FilterLogEventsCommand } from "@aws-sdk/client-cloudwatch-logs";
import { connectToAws } from "../../aws/client-config.ts";
import { regionOf } from "../../aws/clients.ts";
import { callAws } from "../../aws/failures.ts";
import { functionNameOf } from "../../aws/lambda/arn.ts";
import type { FunctionSettings } from "../../aws/lambda/live-code.ts";
import { type Pacer, unlessMissing } from "../../aws/lambda/requests.ts";
import { messageOf, ShipError } from "../../system/errors.ts";
import { quote } from "../../system/text.ts";
import type { LogEvent } from "./log-event.ts";

// An event can arrive after newer ones. Each poll looks back a little, and now and then one looks back far.
const SHORT_LOOK_BACK_MS = 15_000;
const LONG_LOOK_BACK_MS = 300_000;
const POLLS_PER_LONG_LOOK = 10;

/** Reads one function's log, each event once. */
export class LogReader {
  /** Whether the log group has been found. Lambda creates it when the function first runs. */
  hasGroup = false;
  readonly #target: FunctionSettings;
  readonly #sinceMs: number;
  readonly #pacer: Pacer;
  /** The time of each event that a later poll can meet again, by id. */
  readonly #seen = new Map<string, number>();
  #newestMs = 0;
  #polls = 0;

  constructor(target: FunctionSettings, sinceMs: number, pacer: Pacer) {
    this.#target = target;
    this.#sinceMs = sinceMs;
    this.#pacer = pacer;
  }

  /** Passes on the events that no earlier poll has, page by page. */
  async poll(onEvent: (event: LogEvent) => void): Promise<void> {
    const { arn, logGroup, access } = this.#target;
    const [name, region] = [functionNameOf(arn), regionOf(arn)];
    // Connecting for each poll takes up credentials that were renewed.
    const client = new CloudWatchLogsClient({ ...(await connectToAws({ region, ...access })).config, region });
    const lookBack = ++this.#polls % POLLS_PER_LONG_LOOK === 0 ? LONG_LOOK_BACK_MS : SHORT_LOOK_BACK_MS;
    // From the newest event, and not from now: this machine's clock may be off, or it may have been asleep.
    const startTime = Math.max(this.#sinceMs, this.#newestMs - lookBack);
    let nextToken: string | undefined;
    do {
      const command = new FilterLogEventsCommand({ logGroupName: logGroup, startTime, nextToken });
      const page = await callAws("logs:FilterLogEvents", logGroup, async () => {
        await this.#pacer.wait("logs:FilterLogEvents", region);
        return client.send(command).catch((error: unknown) => {
          if (/log class/i.test(messageOf(error))) throw notListable(logGroup, error);
          return unlessMissing(error);
        });
      });
      this.hasGroup ||= page !== undefined;
      for (const { eventId, timestamp = 0, logStreamName: stream = "", message = "" } of page?.events ?? []) {
        const id = `${stream} ${eventId}`;
        if (this.#seen.has(id)) continue;
        this.#seen.set(id, timestamp);
        this.#newestMs = Math.max(this.#newestMs, Math.min(timestamp, Date.now()));
        if (isStreamOf(name, stream))
          onEvent({ time: new Date(timestamp).toISOString(), function: name, stream, message });
      }
      // A page can be empty although more follow.
      nextToken = page?.nextToken === nextToken ? undefined : page?.nextToken;
    } while (nextToken !== undefined);
    for (const [id, time] of this.#seen) if (time < this.#newestMs - LONG_LOOK_BACK_MS) this.#seen.delete(id);
  }
}

function notListable(logGroup: string, cause: unknown): ShipError {
  return new ShipError({
    code: "log-class-unsupported",
    message: `the log group ${quote(logGroup)} is not of the Standard class, and CloudWatch lists no events of an Infrequent Access or Delivery group`,
    fix: "query it with CloudWatch Logs Insights, or give the function a log group of the Standard class",
    cause,
  });
}

/** In a group that functions share, a stream's name is `2026/03/01/<function>[<version>]…`. */
function isStreamOf(name: string, stream: string): boolean {
  const [, owner] = /^\d{4}\/\d\d\/\d\d\/([^[]*)\[/.exec(stream) ?? [];
  return !owner || owner === name;
}
