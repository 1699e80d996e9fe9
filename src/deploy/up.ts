import { build } from "../build/build.ts";
import type { RepositoryOptions } from "../releases/choose/repository.ts";
import type { TfvarsOutcome } from "../releases/compare/outcome.ts";
import { goalOfTerraform } from "../releases/goal.ts";
import { noteBuild } from "../releases/log/record.ts";
import { pull } from "../releases/pull.ts";
import { openStore } from "../store/open.ts";
import { releaseIdOf } from "../store/records/releases.ts";
import type { Host } from "../system/progress.ts";
import { withoutListing } from "../workspace/functions.ts";
import { hasTraffic } from "../workspace/traffic.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { againstState } from "./against-state.ts";
import { createApprover } from "./approval.ts";
import { ignoredRules } from "./check/review.ts";
import { Deployment, type DeployOptions, type DeployResult, readDeployArguments } from "./deploy.ts";
import { LoadFirst } from "./load-first/load-first.ts";
import { backUpTfvars } from "./tfvars-backup.ts";
import { requireTfvars } from "./verify/verify.ts";

export interface UpOptions extends DeployOptions, RepositoryOptions {
  /** Deploy this release, and build nothing. */
  release?: string | undefined;
  /** False does not load the changed handlers first. */
  test?: boolean | undefined;
}

export interface UpOutcome extends DeployResult {
  built: TfvarsOutcome;
}

export async function up(workspace: Workspace, options: UpOptions, host: Host): Promise<UpOutcome> {
  const planArguments = readDeployArguments(workspace, options);
  const approve = createApprover("up", options.yes === true, host);
  const shifts = hasTraffic(workspace);
  if (shifts)
    await (await import("./shift/shift.ts")).requireShiftable(
      workspace,
      await openStore(workspace.storeSettings(), host),
    );
  const restoreTfvars = backUpTfvars(workspace);
  // Old code and runtimes are judged in the plan, where they are findings like any other.
  const built = await (options.release === undefined
    ? build(workspace, { allowOldCode: true, isPlanned: true }, host)
    : pull(workspace, { ...options, id: options.release }, host, { mayWrite: true }));
  const store = await openStore(workspace.storeSettings(), host, { mayWrite: true });
  const goal = await goalOfTerraform(workspace, store, requireTfvars(workspace));
  const { artifacts, carried } = goal;
  if (carried && options.release === undefined) await noteBuild(workspace, store, artifacts, host, { carried });
  const deployment = new Deployment(workspace, store, goal, options, host);
  const names = [...withoutListing(workspace, artifacts).keys()];
  const ignore = ignoredRules(workspace, options);
  const loading =
    options.test === false ? undefined : new LoadFirst({ workspace, store, artifacts }, names, ignore, host);
  const judge = loading?.judgePlan.bind(loading);
  const result = await deployment
    .run(async () => {
      const status = await deployment.converge({ planArguments, rules: options, approve, judge, waitsForLock: true });
      // The approval of a plan covers the shift that follows it.
      return shifts ? deployment.shift(status, deployment.done.stages.length === 0 ? approve : undefined) : status;
    })
    .finally(() => loading?.close());
  // Otherwise a plain apply would deploy what was refused.
  const refusesCode =
    result.stages.length === 0 && result.findings.some(({ rule }) => rule === "old-code" || rule === "load-failed");
  if (refusesCode) restoreTfvars();
  const measured = await againstState({ ...built, release: releaseIdOf(artifacts) }, result, store);
  return { built: refusesCode ? { ...measured, tfvars: "untouched" } : measured, ...result };
}
