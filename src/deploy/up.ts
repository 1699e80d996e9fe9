import { build } from "../build/build.ts";
import type { RepositoryOptions } from "../releases/choose/repository.ts";
import type { TfvarsOutcome } from "../releases/compare/outcome.ts";
import { pull } from "../releases/pull.ts";
import { openStore } from "../store/open.ts";
import type { Host } from "../system/progress.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { createApprover } from "./approval.ts";
import { type DeployOptions, type DeployResult, deploy, readDeployArguments } from "./deploy.ts";

export interface UpOptions extends DeployOptions, RepositoryOptions {
  /** Deploy this release, and build nothing. */
  release?: string | undefined;
}

export interface UpOutcome extends DeployResult {
  built: TfvarsOutcome;
}

export async function up(workspace: Workspace, options: UpOptions, host: Host): Promise<UpOutcome> {
  const planArguments = readDeployArguments(workspace, options);
  const approve = createApprover("up", options.yes === true, host);
  const built = await (options.release === undefined
    ? build(workspace, {}, host)
    : pull(workspace, { ...options, id: options.release }, host, { mayWrite: true }));
  const store = await openStore(workspace.storeSettings(), host, { mayWrite: true });
  return { built, ...(await deploy({ workspace, store, flags: options, planArguments, approve, host })) };
}
