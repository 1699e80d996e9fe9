import type { DeployStatus } from "../../deploy/deploy.ts";
import type { ShiftOutcome } from "../../deploy/shift/command.ts";
import { emptyReport, type ShiftReport } from "../../deploy/shift/report.ts";
import { type VerifyResult, verifyResult } from "./verify.ts";

export interface ShiftResult extends Omit<ShiftReport, "status"> {
  /** `live` or `reverted`. As for `up` if the aliases moved and something else keeps the release from being live. */
  status: DeployStatus;
  /** The release that was shifted to. */
  release: string;
  /** Null if it went back. */
  verification: VerifyResult | null;
}

export function shiftResult({ status, release, shift = emptyReport([]), verification }: ShiftOutcome): ShiftResult {
  return { ...shift, status, release, verification: verification ? verifyResult(verification) : null };
}
