import { rmSync } from "node:fs";
import { pinArtifacts } from "../releases/choose/pin.ts";
import { chooseRollback, type RollbackOptions } from "../releases/choose/rollback-target.ts";
import { recordRollback, showRollback } from "../releases/rollback.ts";
import { openStore } from "../store/open.ts";
import { writeAtomically } from "../system/files/atomic.ts";
import { readIfExists } from "../system/files/read.ts";
import type { Host } from "../system/progress.ts";
import type { Action } from "../terraform/plan/plan.ts";
import { requireRootModule } from "../terraform/tfvars/file.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { createApprover } from "./approval.ts";
import { CodeOnlyFilter } from "./code-only.ts";
import { type DeployOptions, deploy, readDeployArguments } from "./deploy.ts";
import type { UpOutcome } from "./up.ts";

export interface ApplyOptions extends RollbackOptions, DeployOptions {
  /** Apply the whole plan, and not only its functions, layers and aliases. */
  all?: boolean | undefined;
}

export interface AppliedRollback extends UpOutcome {
  /** The plan's changes that were not applied, by address. */
  left: Record<string, Action>;
}

/** `rollback --apply`. Builds nothing and reads no source. If it stops before any change, it leaves no trace. */
export async function applyRollback(workspace: Workspace, options: ApplyOptions, host: Host): Promise<AppliedRollback> {
  const planArguments = readDeployArguments(workspace, options);
  const approve = createApprover("rollback --apply", options.yes === true, host);
  requireRootModule(workspace);
  const store = await openStore(workspace.storeSettings(), host, { mayWrite: true });
  const chosen = await chooseRollback(workspace, store, { ...options, apply: true }, host);
  showRollback(chosen, host);

  const previous = readIfExists(workspace.tfvarsPath());
  const built = await pinArtifacts(workspace, chosen, host);
  const filter = options.all ? undefined : new CodeOnlyFilter(workspace, chosen, host);
  let hasBegun = false;
  const onBegin = async (): Promise<void> => {
    await recordRollback(workspace, store, chosen, host);
    hasBegun = true;
  };
  try {
    const flags = { ...options, allowOldCode: true };
    const result = await deploy({ workspace, store, flags, planArguments, approve, filter, onBegin, host });
    return { built, ...result, left: filter?.left ?? {} };
  } finally {
    if (!hasBegun) restore(workspace.tfvarsPath(), previous);
  }
}

function restore(path: string, content: Buffer | undefined): void {
  if (content === undefined) rmSync(path, { force: true });
  else writeAtomically(path, content, { durable: true });
}
