import type { Release } from "../../store/records/releases.ts";
import type { Store } from "../../store/store.ts";
import { type Host, warn } from "../../system/progress.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { requireAdmitted } from "../protection.ts";
import type { LambdaAccess } from "../running/observe.ts";
import { isNew, learnWhatRuns } from "../running/running.ts";
import { foreignCode, noRunningRelease, type Retry, releaseMixed } from "./errors.ts";
import { findRelease, releaseMissing } from "./find.ts";
import { releasesInService } from "./in-service.ts";
import { type RepositoryOptions, requireOwnReleases } from "./repository.ts";

export interface ChoiceOptions extends LambdaAccess, RepositoryOptions {
  /** A release's id, or the start of it. */
  id?: string | undefined;
}

export interface Chooser {
  retry: Retry;
  /** Whether it is an error, rather than a warning, when a function's code was replaced by hand. */
  refusesForeignCode: boolean;
}

/** The release that `id` names, if it is this repository's and the stack admits it. */
export async function chooseById(
  workspace: Workspace,
  store: Store,
  id: string,
  options: RepositoryOptions,
): Promise<Release> {
  const release = await findRelease(workspace, store, id);
  await requireOwnReleases(workspace, store, [release], options);
  await requireAdmitted(release, workspace, store);
  return release;
}

/** The release that `options.id` names, or by default the one that runs. */
export async function chooseRelease(
  workspace: Workspace,
  store: Store,
  options: ChoiceOptions,
  { retry, refusesForeignCode }: Chooser,
  host: Host,
): Promise<Release> {
  if (options.id !== undefined) return chooseById(workspace, store, options.id, options);
  const learned = await learnWhatRuns(workspace, store, { ...options, mayInit: true }, host);
  const { evidence, running } = learned;
  const { releases, timeline } = evidence;
  await requireOwnReleases(workspace, store, releases.values(), options);
  if (running.status === "unknown") throw await noRunningRelease(workspace, store, learned, retry);
  const [last] = timeline.deployments;
  const isLost = last !== undefined && !releases.has(last.release);
  if (isLost && (running.status !== "release" || running.foreign.length > 0)) throw releaseMissing(store, last.release);
  if (running.status === "mixed") throw releaseMixed(releasesInService(running.code, evidence), evidence, retry);

  if (running.foreign.length > 0) {
    const error = foreignCode(running.foreign, evidence, retry);
    if (refusesForeignCode) throw error;
    warn(host, "foreign-code", error.message);
  }
  if (running.status === "release") return running.release;

  // After `destroy`, the last deployment is the answer unless something else may have run since.
  const lastRelease = last && releases.get(last.release);
  if (lastRelease === undefined || [...releases.values()].some((release) => isNew(release, evidence)))
    throw await noRunningRelease(workspace, store, learned, retry);
  warn(host, "nothing-runs", `no function runs a release; ${lastRelease.id} is the last that was deployed`);
  return lastRelease;
}
