// Where a command goes another way for a stack that has `from`.

import type { PreviewOptions } from "../build/preview.ts";
import { previewPromotion } from "../build/protected/preview.ts";
import { prepareRelease } from "../build/protected/release.ts";
import { backUpTfvars } from "../deploy/tfvars-backup.ts";
import { promote } from "../releases/promote.ts";
import { promoteCommand } from "../releases/protection.ts";
import { pull } from "../releases/pull.ts";
import { openStore } from "../store/open.ts";
import { listReleases } from "../store/records/releases.ts";
import type { Host } from "../system/progress.ts";
import { commandLine } from "../terraform/next-steps.ts";
import { sourceOf, unpromotedPackages } from "../workspace/stack-source.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { UpOptions } from "./options.ts";
import { type PreviewResult, previewResult } from "./results/preview.ts";

/** Undefined if `up` is to build. */
export async function releaseToDeploy(
  workspace: Workspace,
  { release }: UpOptions,
  host: Host,
): Promise<string | undefined> {
  const source = sourceOf(workspace);
  // Old code is judged in the plan.
  return source ? prepareRelease(workspace, source, { release, allowOldCode: true }, host) : release;
}

/** A protected stack keeps its release unless it is given one, so a promotion that waits is pointed out. */
export async function releaseForFunctions(
  workspace: Workspace,
  options: UpOptions,
  host: Host,
): Promise<string | undefined> {
  const id = await releaseToDeploy(workspace, options, host);
  if (options.release !== undefined) return id;
  const [newest] = await listReleases(await openStore(workspace.storeSettings(), host), workspace.stack, 1);
  if (newest?.promoted && newest.id !== id) {
    const text = `This stack keeps release ${id}. To deploy what was last promoted: ${commandLine(`deploy --release ${newest.id}`, workspace)}`;
    host.notify({ type: "text", text });
  }
  return id;
}

export async function previewProtected(
  workspace: Workspace,
  source: Workspace,
  options: PreviewOptions,
  host: Host,
): Promise<PreviewResult> {
  const result = previewResult(await previewPromotion(workspace, source, options, host), workspace);
  result.details.next = promoteCommand(source, workspace);
  return result;
}

/** Like `promote`. A protected stack's tfvars also gets the packages that its source lacks. */
export const promoteWhole: typeof promote = async (source, target, options, host, choose) => {
  const isWhole = sourceOf(target) === undefined || unpromotedPackages(target, source).length === 0;
  if (isWhole) return promote(source, target, options, host, choose);
  const promoted = { ...target, packages: target.packages.filter((pkg) => source.packages.includes(pkg)) };
  const restoreTfvars = backUpTfvars(target);
  try {
    const { release } = await promote(source, promoted, options, host, choose);
    const id = await prepareRelease(target, source, { release }, host);
    restoreTfvars();
    return await pull(target, { ...options, id }, host, { mayWrite: true });
  } catch (error) {
    restoreTfvars();
    throw error;
  }
};
