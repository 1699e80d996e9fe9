import type { RunOutcome } from "../../run/run-zip.ts";
import type { HandlerTest } from "../../run/test.ts";

export type { HandlerTest };

export interface TestResult {
  packages: Record<string, HandlerTest>;
}

export interface InvokeResult {
  status: "ok" | "failed";
  /** What the function answered, or its error, as text. */
  payload: string;
  log: string;
  /** Null if it did not load. */
  initMs: number | null;
  durationMs: number | null;
}

export function invokeResult({ error, payload, log, initMs, durationMs }: RunOutcome): InvokeResult {
  return { status: error ? "failed" : "ok", payload, log, initMs: initMs ?? null, durationMs: durationMs ?? null };
}
