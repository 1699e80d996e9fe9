import { mayPassByItself } from "../../aws/failures.ts";
import { functionNameOf } from "../../aws/lambda/arn.ts";
import { Pacer } from "../../aws/lambda/requests.ts";
import { sleep } from "../../system/abort.ts";
import { codeOf, messageOf } from "../../system/errors.ts";
import { type Host, warn } from "../../system/progress.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { type FunctionChoice, findFunction } from "./find-function.ts";
import type { LogEvent } from "./log-event.ts";
import { LogReader } from "./log-reader.ts";

export interface LogsRequest extends FunctionChoice {
  sinceMs?: number | undefined;
  follow?: boolean | undefined;
  onLog?: ((event: LogEvent) => void) | undefined;
}

export interface Logs {
  /** The function's name. */
  function: string;
  /** The CloudWatch log group that was read. */
  logGroup: string;
  /** False if the function has never run, or may not write logs. */
  hasLogGroup: boolean;
  /** Where the reading started. */
  since: string;
  /** Oldest first. */
  events: LogEvent[];
}

const DEFAULT_SINCE_MS = 600_000;
export const POLL_EVERY_MS = 1_000;

/** With `follow`, it ends only when the call is aborted. */
export async function logs(workspace: Workspace, request: LogsRequest, host: Host): Promise<Logs> {
  const { sinceMs = DEFAULT_SINCE_MS, follow, onLog } = request;
  const target = await findFunction(workspace, request, host);
  const name = functionNameOf(target.arn);
  const startMs = Math.max(0, Date.now() - sinceMs);
  const reader = new LogReader(target, startMs, new Pacer());
  const events: LogEvent[] = [];
  await reader.poll((event) => {
    if (!follow) events.push(event);
    onLog?.(event);
  });
  if (follow) {
    if (!reader.hasGroup) host.notify({ type: "text", text: `${name} has not logged anything yet. Waiting.` });
    await followLog(reader, () => sleep(POLL_EVERY_MS), onLog, host);
  }
  const since = new Date(startMs).toISOString();
  return { function: name, logGroup: target.logGroup, hasLogGroup: reader.hasGroup, since, events };
}

/** Polls after each `pause`. It outlasts a lost network or expired credentials, and then catches up. */
export async function followLog(
  reader: LogReader,
  pause: () => Promise<void>,
  onLog: LogsRequest["onLog"],
  host: Host,
): Promise<never> {
  let lastFailure: string | undefined;
  for (;;) {
    await pause();
    try {
      await reader.poll((event) => onLog?.(event));
      lastFailure = undefined;
    } catch (error) {
      if (!mayPassByItself(error)) throw error;
      if (codeOf(error) !== lastFailure) warn(host, "logs-unread", `${messageOf(error)}; trying again`);
      lastFailure = codeOf(error);
    }
  }
}
