import type { HandlerTest } from "../../build/local/test.ts";
import type { DevFunction } from "../../deploy/dev/reports.ts";
import type { Invocation } from "../../deploy/remote/invoke.ts";
import type { Logs } from "../../deploy/remote/logs.ts";
import type { RunOutcome } from "../../starts/run/run-zip.ts";

export type { HandlerTest, Logs as LogsResult };

export interface DevResult {
  /** The functions and layers that use the packages. */
  functions: DevFunction[];
}

export interface TestResult {
  /** By the package's name. */
  packages: Record<string, HandlerTest>;
}

export interface InvokeResult {
  /** `failed` if the handler did. */
  status: "ok" | "failed";
  /** What the function answered, or its error, as text. */
  payload: string;
  /** What it printed. */
  log: string;
  /** Null if it did not load, or on Lambda if it was loaded already. */
  initMs: number | null;
  /** How long the handler ran. */
  durationMs: number | null;
  /** This and the fields after it are only for a deployed function. */
  arn?: string | undefined;
  /** The version that answered. */
  version?: string | null | undefined;
  /** The most memory that it used. */
  usedMb?: number | null | undefined;
  /** The memory that it may use. */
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
