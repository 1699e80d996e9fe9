import type { HandlerTest } from "../../build/local/test.ts";
import type { DevFunction } from "../../deploy/dev/reports.ts";
import type { Invocation } from "../../deploy/remote/invoke.ts";
import type { Logs } from "../../deploy/remote/logs.ts";
import type { RunOutcome } from "../../starts/run/run-zip.ts";

export type { HandlerTest, Logs as LogsResult };

export interface DevResult {
  functions: DevFunction[];
}

export interface TestResult {
  packages: Record<string, HandlerTest>;
}

export interface InvokeResult {
  status: "ok" | "failed";
  /** What the function answered, or its error, as text. */
  payload: string;
  log: string;
  /** Null if it did not load, or on Lambda if it was loaded already. */
  initMs: number | null;
  durationMs: number | null;
  /** The rest is for a deployed function. */
  arn?: string | undefined;
  version?: string | null | undefined;
  usedMb?: number | null | undefined;
  memoryMb?: number | null | undefined;
}

export function invokeResult({ error, payload, log, initMs, durationMs }: RunOutcome): InvokeResult {
  return { status: error ? "failed" : "ok", payload, log, initMs: initMs ?? null, durationMs: durationMs ?? null };
}

export function remoteInvokeResult({ arn, version, hasFailed, payload, log, report }: Invocation): InvokeResult {
  const { initMs = null, durationMs = null, usedMb = null, memoryMb = null } = report ?? {};
  const status = hasFailed ? "failed" : "ok";
  return { status, payload, log, initMs, durationMs, arn, version: version ?? null, usedMb, memoryMb };
}
