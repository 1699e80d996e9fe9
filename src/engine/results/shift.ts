import type { DeployStatus } from "../../deploy/deploy.ts";
import type { ShiftOutcome } from "../../deploy/shift/command.ts";
import { emptyReport, type ShiftReport } from "../../deploy/shift/report.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { withDetails } from "./details.ts";
import { type VerifyResult, verifyResult } from "./verify.ts";

export interface ShiftResult extends Omit<ShiftReport, "status"> {
  /** `live` or `reverted`. As for `up` if the aliases moved and something else keeps the release from being live. */
  status: DeployStatus;
  /** The release that was shifted to. */
  release: string;
  /** Null if it went back. */
  verification: VerifyResult | null;
  readonly details: { afterRevert: AfterRevert };
}

/** The commands to suggest after a shift has gone back. */
export type AfterRevert = Record<"verify" | "allow" | "retry", string>;

export function afterRevert(
  { withdrawn }: Pick<ShiftReport, "withdrawn">,
  workspace: Workspace,
  retry: string,
): AfterRevert {
  const line = (command: string): string => commandLine(command, workspace);
  return { verify: line("verify"), allow: line(["allow", ...withdrawn].join(" ")), retry: line(retry) };
}

export function shiftResult(
  { status, release, shift = emptyReport([]), verification }: ShiftOutcome,
  workspace: Workspace,
): ShiftResult {
  const document = { ...shift, status, release, verification: verification ? verifyResult(verification) : null };
  // Without Terraform, `$LATEST` has gone back too.
  const retry = workspace.usesTerraform ? "shift" : `deploy --release ${release}`;
  return withDetails(document, { afterRevert: afterRevert(shift, workspace, retry) });
}
