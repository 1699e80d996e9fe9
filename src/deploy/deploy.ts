import { beginAttempt, type EndAttempt } from "../releases/log/attempt.ts";
import { connectToLambda, type LambdaAccess } from "../releases/running/observe.ts";
import type { Store } from "../store/store.ts";
import { despiteAbort } from "../system/abort.ts";
import { codeOf } from "../system/errors.ts";
import type { Host } from "../system/progress.ts";
import { readPlanArguments, tfvarsArguments } from "../terraform/plan/arguments.ts";
import { withPlanFile } from "../terraform/plan/plan-files.ts";
import type { Resource } from "../terraform/resource.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { type Approve, notApproved } from "./approval.ts";
import type { Finding } from "./check/finding.ts";
import type { RuleOptions } from "./check/review.ts";
import { describeRepairs, findRepairs, repair } from "./repair.ts";
import { type ChangeFilter, Rollout, type Stage } from "./rollout.ts";
import { compareWithLambda, recordIfLive, requireTfvars, type Verification } from "./verify/verify.ts";

/** The flags of every command that applies. */
export interface DeployOptions extends RuleOptions, LambdaAccess {
  yes?: boolean | undefined;
  planArguments?: readonly string[] | undefined;
}

export interface Deployment {
  workspace: Workspace;
  store: Store;
  flags: DeployOptions;
  planArguments: readonly string[];
  approve: Approve;
  filter?: ChangeFilter | undefined;
  /** Called once the deployment is approved: before its first change, or at the end if nothing had to change. */
  onBegin?: () => Promise<void>;
  host: Host;
}

export interface DeployResult {
  findings: Finding[];
  stages: Stage[];
  /** The functions whose code was set through Lambda's API. */
  repaired: string[];
  /** Undefined if a finding stopped the deployment. */
  verification: Verification | undefined;
}

export function readDeployArguments(workspace: Workspace, { planArguments = [] }: DeployOptions): string[] {
  return [...tfvarsArguments(workspace), ...readPlanArguments(planArguments, ["-destroy", "-refresh-only"])];
}

/** Makes the stack's tfvars live. An attempt is on record before the first change, and its outcome after the last. */
export async function deploy(deployment: Deployment): Promise<DeployResult> {
  const { workspace, store, onBegin, host } = deployment;
  const tfvars = requireTfvars(workspace);
  let endAttempt: EndAttempt | undefined;
  const beforeChange = async (state: readonly Resource[]): Promise<void> => {
    if (endAttempt) return;
    await onBegin?.();
    endAttempt = await beginAttempt(workspace, store, { artifacts: tfvars.artifacts, state }, host);
  };
  try {
    const result = await withPlanFile((planFile) => converge(deployment, planFile, beforeChange));
    const { verification } = result;
    if (verification?.release !== undefined && !endAttempt) await onBegin?.();
    if (verification) await recordIfLive(workspace, store, verification, { isDeliberate: true }, host);
    await endAttempt?.(verification?.release === undefined ? "failed" : "succeeded");
    return result;
  } catch (error) {
    const wasInterrupted = ["interrupted", "aborted", "not-approved"].includes(codeOf(error) ?? "");
    await despiteAbort(() => endAttempt?.(wasInterrupted ? "interrupted" : "failed"));
    throw error;
  }
}

/** Applies, compares with Lambda, and sets the code that Terraform did not. */
async function converge(
  { workspace, store, flags, planArguments, approve, filter, host }: Deployment,
  planFile: string,
  beforeChange: (state: readonly Resource[]) => Promise<void>,
): Promise<DeployResult> {
  const rollout = new Rollout({
    workspace,
    rules: flags,
    planFile,
    planArguments,
    approve,
    filter,
    beforeChange,
    host,
  });
  const compare = (): Promise<Verification> => compareWithLambda(workspace, store, flags, host);
  const repaired: string[] = [];
  const result = (verification?: Verification): DeployResult => ({
    findings: rollout.findings,
    stages: rollout.stages,
    repaired,
    verification,
  });

  if ((await rollout.run()) === "stopped") return result();
  const verification = await compare();
  const bypassesTerraform = filter?.bypassesTerraform === true;
  const repairs = findRepairs(verification.verdicts, { bypassesTerraform });
  if (repairs.length === 0) return result(verification);
  if (!(await approve(describeRepairs(repairs), "Put the code back?"))) {
    if (bypassesTerraform) throw notApproved(rollout.stages.length);
    return result(verification);
  }

  await beforeChange(verification.verdicts.map(({ use }) => use.resource));
  await repair(store, repairs, connectToLambda(workspace, flags), host);
  repaired.push(...repairs.map(({ use }) => use.resource.address));
  // Terraform moves the aliases to the versions that were just published.
  if (!bypassesTerraform && repairs.some(({ publishes }) => publishes) && (await rollout.run()) === "stopped")
    return result();
  return result(await compare());
}
