import type { AppliedRollback } from "../../deploy/apply-rollback.ts";
import { type Finding, isBlocking } from "../../deploy/check/finding.ts";
import type { DeployStatus } from "../../deploy/deploy.ts";
import type { Remainder } from "../../deploy/rollback/remainders.ts";
import type { ShiftReport } from "../../deploy/shift/report.ts";
import type { UpOutcome } from "../../deploy/up.ts";
import type { Action } from "../../terraform/plan/plan.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { listFindings } from "./check.ts";
import { withDetails } from "./details.ts";
import { type PackageDetails, packageDetails } from "./packages.ts";
import { type AfterRevert, afterRevert } from "./shift.ts";
import { type TfvarsDocument, tfvarsDocument } from "./tfvars.ts";
import { type VerifyResult, verifyResult } from "./verify.ts";

export type { Remainder };

export interface UpResult extends TfvarsDocument {
  /**
   * `applied`: an alias waits for something else to move it. `stopped` by a finding. `drifted`: Lambda runs other code
   * after the apply. `superseded` by another deployment. `incomplete`: a rollback has left something to do.
   * `reverted`: its shift went back.
   */
  status: DeployStatus;
  /** As from `check`, without those that a stage dealt with. */
  findings: Finding[];
  /** One for each apply. */
  stages: {
    /** By Terraform address. */
    changes: Record<string, Action>;
  }[];
  /** The functions whose code was set through Lambda's API. */
  repaired: string[];
  /** The aliases that were moved through Lambda's API. */
  moved: {
    arn: string;
    /** The version that it names now. */
    version: string;
  }[];
  /** Null if no alias had to be shifted. */
  shift: ShiftReport | null;
  /** Null if the deployment did not get that far. */
  verification: VerifyResult | null;
  readonly details: {
    packages: PackageDetails[];
    /** The findings that stopped it. The others were passed on as warnings. */
    blocking: Finding[];
    command: "up" | "deploy" | "rollback";
    usesTerraform: boolean;
    afterRevert: AfterRevert;
    /** `moved`, with the version that each alias has now: Terraform may have published the same code again. */
    aliases: { arn: string; version: string }[];
  };
}

export interface RollbackApplyResult extends UpResult {
  /** The plan's changes that were not applied, by address. */
  left: Record<string, Action>;
  /** What else it did not restore, and how to. */
  remaining: Remainder[];
}

interface Rules {
  strict?: boolean | undefined;
}

export function upResult(
  outcome: UpOutcome,
  workspace: Workspace,
  rules: Rules,
  command: UpResult["details"]["command"] = "up",
): UpResult {
  const { status, built, stages, repaired, moved, verification } = outcome;
  const findings = listFindings(outcome.findings);
  const document = {
    status,
    ...tfvarsDocument(built, workspace),
    findings,
    stages: stages.map((changes) => ({ changes })),
    repaired: [...new Set(repaired)],
    moved,
    shift: outcome.shift ?? null,
    verification: verification ? verifyResult(verification) : null,
  };
  const routes = verification?.inspected.flatMap((one) => one.routes.map(({ route }) => route)) ?? [];
  return withDetails(document, {
    packages: built.packages.map(packageDetails),
    blocking: findings.filter((finding) => isBlocking(finding, rules)),
    command,
    aliases: moved.map(({ arn, version }) => ({
      arn,
      version: routes.find((route) => route.arn === arn)?.alias?.version ?? version,
    })),
    usesTerraform: workspace.usesTerraform && command !== "deploy",
    afterRevert: afterRevert(
      outcome.shift ?? { withdrawn: [] },
      workspace,
      command === "deploy" ? `deploy --release ${built.release}` : "shift",
    ),
  });
}

export function rollbackApplyResult(outcome: AppliedRollback, workspace: Workspace, rules: Rules): RollbackApplyResult {
  return Object.assign(upResult(outcome, workspace, rules, "rollback"), {
    left: outcome.left,
    remaining: outcome.remaining,
  });
}
