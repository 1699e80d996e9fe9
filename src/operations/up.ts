import type { RepositoryOptions } from "../releases/repository.ts";
import { openStore } from "../store/open.ts";
import type { Host } from "../system/progress.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { build } from "./build.ts";
import { pull } from "./pull.ts";
import type { TfvarsOutcome } from "./shared/outcome.ts";
import { createApprover } from "./up/approval.ts";
import { type DeployOptions, type DeployResult, deploy, readDeployArguments } from "./up/deploy.ts";

export interface UpOptions extends DeployOptions, RepositoryOptions {
  /** Deploy this release, and build nothing. */
  release?: string | undefined;
}

export interface UpResult extends DeployResult {
  built: TfvarsOutcome;
}

export async function up(workspace: Workspace, options: UpOptions, host: Host): Promise<UpResult> {
  const planArguments = readDeployArguments(workspace, options);
  const approve = createApprover("up", options.yes === true, host);
  const built = await (options.release === undefined
    ? build(workspace, {}, host)
    : pull(workspace, { ...options, id: options.release }, host));
  const store = await openStore(workspace.store, host);
  return { built, ...(await deploy({ workspace, store, flags: options, planArguments, approve, host })) };
}
