import type { PinnedRoute } from "../../deploy/verify/routes.ts";
import type { Fault, Verdict } from "../../deploy/verify/verdict.ts";
import type { Verification } from "../../deploy/verify/verify.ts";

export type { PinnedRoute };

export interface VerifiedFunction {
  /** The Terraform address. */
  address: string;
  /** A `reference` is a resource that calls a version. */
  kind: Verdict["kind"];
  arn: string;
  package: string;
  /** `drifted`: changed outside Terraform. `not-applied`: the state differs from tfvars. `not-serving`: requests go to other code. `missing` from Lambda. `failed` to update, or out of service. */
  status: "live" | Fault["status"];
  /** The hash that it should have. */
  expected: string;
  /** The hash that it has. */
  actual: string | null;
  /** Null when it is live. */
  message: string | null;
  /** What to do, if it is not live. */
  fix: string | null;
}

export interface VerifyResult {
  /** The release that is live; null if anything differs. */
  release: string | null;
  /** Layers, aliases and the resources that call a version too. */
  functions: VerifiedFunction[];
  /** The aliases and resources that stay on other code on purpose. */
  pinned: PinnedRoute[];
  /** The packages that no function uses. */
  unused: string[];
}

export function verifyResult({ inspected, verdicts, unused, release }: Verification): VerifyResult {
  const functions = verdicts.map((verdict) => ({
    address: verdict.address,
    kind: verdict.kind,
    arn: verdict.arn,
    package: verdict.use.name,
    status: verdict.fault?.status ?? ("live" as const),
    expected: verdict.expected,
    actual: verdict.actual ?? null,
    message: verdict.fault?.message ?? null,
    fix: verdict.fault?.fix ?? null,
  }));
  const pinned = inspected.flatMap(({ routes }) => routes.flatMap((route) => route.pinned ?? []));
  return { release: release ?? null, functions, pinned, unused };
}
