import type { Verdict } from "../../deploy/verify/verdict.ts";
import type { Verification } from "../../deploy/verify/verify.ts";

export interface VerifiedFunction {
  address: string;
  kind: Verdict["kind"];
  arn: string;
  package: string;
  status: Verdict["status"];
  /** The hash that it should have. */
  expected: string;
  actual: string | null;
  /** Null when it is live. */
  message: string | null;
  fix: string | null;
}

export interface VerifyResult {
  /** The release that is live; null if anything differs. */
  release: string | null;
  /** Layers and aliases too. */
  functions: VerifiedFunction[];
  /** The packages that nothing in the state uses. */
  unused: string[];
}

export function verifyResult({ verdicts, unused, release }: Verification): VerifyResult {
  const functions = verdicts.map((verdict) => ({
    address: verdict.address,
    kind: verdict.kind,
    arn: verdict.arn,
    package: verdict.use.name,
    status: verdict.status,
    expected: verdict.expected,
    actual: verdict.live?.hash ?? null,
    message: verdict.status === "live" ? null : verdict.message,
    fix: verdict.status === "live" ? null : verdict.fix,
  }));
  return { release: release ?? null, functions, unused };
}
