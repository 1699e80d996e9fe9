import { pinArtifacts } from "../releases/choose/pin.ts";
import { chooseRollback, type Rollback, type RollbackOptions } from "../releases/choose/rollback-target.ts";
import { recordRollback, showRollback } from "../releases/rollback.ts";
import { connectToLambda } from "../releases/running/observe.ts";
import { openStore } from "../store/open.ts";
import type { Host } from "../system/progress.ts";
import type { Action } from "../terraform/plan/plan.ts";
import { requireRootModule } from "../terraform/tfvars/file.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { againstState } from "./against-state.ts";
import { createApprover } from "./approval.ts";
import { Deployment, type DeployOptions, readDeployArguments } from "./deploy.ts";
import type { Remainder } from "./rollback/remainders.ts";
import { RollbackSteps } from "./rollback/steps.ts";
import { backUpTfvars } from "./tfvars-backup.ts";
import type { UpOutcome } from "./up.ts";

export interface ApplyOptions extends RollbackOptions, DeployOptions {
  /** Apply the whole plan, and not only the code and what points at versions. */
  all?: boolean | undefined;
}

export interface AppliedRollback extends UpOutcome {
  /** The plan's changes that were not applied, by address. */
  left: Record<string, Action>;
  remaining: Remainder[];
}

/** `rollback --apply`. Builds nothing and reads no source. If it stops before any change, it leaves no trace. */
export async function applyRollback(workspace: Workspace, options: ApplyOptions, host: Host): Promise<AppliedRollback> {
  const planArguments = readDeployArguments(workspace, options);
  const approve = createApprover("rollback --apply", options.yes === true, host);
  requireRootModule(workspace);
  const store = await openStore(workspace.storeSettings(), host, { mayWrite: true });
  const rollback: Rollback = await chooseRollback(workspace, store, { ...options, apply: true }, host);
  showRollback(rollback, host);

  const restoreTfvars = backUpTfvars(workspace);
  const built = await pinArtifacts(workspace, rollback, host);
  let hasBegun = false;
  try {
    const deployment = new Deployment(workspace, store, options, host);
    deployment.onBegin = async () => {
      hasBegun = true;
      await recordRollback(workspace, store, rollback, host);
    };
    const services = { store, lambda: connectToLambda(workspace, options) };
    const steps = new RollbackSteps({
      workspace,
      services,
      rollback,
      deployment,
      options,
      planArguments,
      approve,
      host,
    });
    const result = await deployment.run(() => steps.run());
    const measured = await againstState(hasBegun ? built : { ...built, tfvars: "untouched" }, result, store);
    return { built: measured, ...result, left: steps.left, remaining: steps.remaining };
  } finally {
    if (!hasBegun) restoreTfvars();
  }
}
