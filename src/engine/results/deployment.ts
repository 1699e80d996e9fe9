import type { AppliedRollback } from "../../deploy/apply-rollback.ts";
import { type Finding, isBlocking } from "../../deploy/check/finding.ts";
import type { UpOutcome } from "../../deploy/up.ts";
import type { Action } from "../../terraform/plan/plan.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { listFindings } from "./check.ts";
import { withDetails } from "./details.ts";
import { type PackageDetails, packageDetails } from "./packages.ts";
import { type TfvarsDocument, tfvarsDocument } from "./tfvars.ts";
import { type VerifyResult, verifyResult } from "./verify.ts";

export interface UpResult extends TfvarsDocument {
  /** `stopped` by a finding; `drifted` if Lambda runs other code after the apply. */
  status: "live" | "stopped" | "drifted";
  findings: Finding[];
  /** One for each apply. */
  stages: { changes: Record<string, Action> }[];
  /** The functions whose code was set through Lambda's API. */
  repaired: string[];
  /** Null if a finding stopped the deployment. */
  verification: VerifyResult | null;
  readonly details: {
    packages: PackageDetails[];
    /** The findings that stopped it. The others were passed on as warnings. */
    blocking: Finding[];
  };
}

export interface RollbackApplyResult extends UpResult {
  /** The plan's changes that were not applied, by address. */
  left: Record<string, Action>;
}

interface Rules {
  strict?: boolean | undefined;
}

export function upResult(outcome: UpOutcome, workspace: Workspace, rules: Rules): UpResult {
  const { built, stages, repaired, verification } = outcome;
  const findings = listFindings(outcome.findings);
  const document = {
    status: statusOf(outcome),
    ...tfvarsDocument(built, workspace),
    findings,
    stages: stages.map((changes) => ({ changes })),
    repaired,
    verification: verification ? verifyResult(verification) : null,
  };
  return withDetails(document, {
    packages: built.packages.map(packageDetails),
    blocking: findings.filter((finding) => isBlocking(finding, rules)),
  });
}

export function rollbackApplyResult(outcome: AppliedRollback, workspace: Workspace, rules: Rules): RollbackApplyResult {
  return Object.assign(upResult(outcome, workspace, rules), { left: outcome.left });
}

function statusOf({ verification }: UpOutcome): UpResult["status"] {
  if (verification === undefined) return "stopped";
  return verification.release === undefined ? "drifted" : "live";
}
