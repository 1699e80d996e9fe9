import { deploymentLog } from "../../store/records/deployments.ts";
import { listReleases, type Release, readRelease } from "../../store/records/releases.ts";
import type { Store } from "../../store/store.ts";
import { findRepositoryRoot, git } from "../../system/git/git.ts";
import { listSome, quote } from "../../system/text.ts";
import { destinationOf } from "../../terraform/destination.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { hasCommit, isShallow } from "../choose/repository.ts";
import { type Head, readHead } from "../log/checkout.ts";
import type { Timeline } from "../log/timeline.ts";
import { type Digests, hasDigests, releasesWith } from "../running/match.ts";
import type { OldCode } from "./rolled-back.ts";

type Source = Pick<Release, "lineage"> & { commit: string };

export interface Replacement {
  /** What this checkout built. */
  built: Digests;
  /** What Terraform's state has. Without it, the last deployment is taken to run. */
  applied?: Digests | undefined;
}

/** Whether this checkout is behind the commit whose code it is about to replace, as when an old pipeline runs again. */
export async function findOlderCommit(
  workspace: Workspace,
  store: Store,
  { built, applied }: Replacement,
  recent: Timeline,
): Promise<OldCode[]> {
  if (findRepositoryRoot(workspace.root) === undefined) return [];
  const release = await findReplaced(workspace, store, applied, recent);
  const packages = Object.keys(built).filter(
    (name) => (release?.packages[name]?.digest ?? built[name]) !== built[name],
  );
  const [last] = recent.deployments;
  const { commit, lineage } = (last?.release === release?.id && last?.commit ? last : release) ?? {};
  if (packages.length === 0 || !commit) return [];
  const head = await readHead(workspace.root);
  if (head === undefined || !(await isBehind(workspace, store, head, { commit, lineage }))) return [];
  return [
    {
      cause: "older-commit",
      packages,
      message: `takes ${listSome(packages.map(quote))} back to commit ${head.commit.slice(0, 7)}, although the later commit ${commit.slice(0, 7)} is deployed`,
      fix: `deploy from the newest commit; to go back on purpose, use ${commandLine("rollback", workspace)}, or pass --allow-old-code`,
    },
  ];
}

async function findReplaced(
  { stack }: Workspace,
  store: Store,
  applied: Digests | undefined,
  recent: Timeline,
): Promise<Release | undefined> {
  const [last] = recent.deployments;
  const deployed = last && (await readRelease(store, stack, last.release));
  if (applied === undefined) return recent.since(last).some(({ kind }) => kind === "rollback") ? undefined : deployed;
  if (Object.keys(applied).length === 0) return undefined;
  if (deployed && hasDigests(deployed, applied)) return deployed;
  return releasesWith(applied, await listReleases(store, stack), recent)[0] ?? deployed;
}

async function isBehind(workspace: Workspace, store: Store, head: Head, running: Source): Promise<boolean> {
  const { root } = workspace;
  if (head.commit === running.commit) return false;
  if (running.lineage?.parents.includes(head.commit)) return true;
  const [isKnown, shallow] = await Promise.all([hasCommit(root, running.commit), isShallow(root)]);
  if (isKnown) {
    const isAncestor = async (a: string, b: string): Promise<boolean> =>
      (await git(root, "merge-base", "--is-ancestor", a, b)) !== undefined;
    if (await isAncestor(head.commit, running.commit)) return true;
    if (!shallow || (await isAncestor(running.commit, head.commit))) return false;
  }
  // A pipeline's shallow clone lacks the later commits, so go by the commit times and the deployment log.
  const [ours, theirs] = [head.lineage.committedAt, running.lineage?.committedAt];
  if (head.lineage.parents.includes(running.commit) || theirs === undefined || ours > theirs) return false;
  if (shallow && ours < theirs) return true;
  const deployments = await deploymentLog(store, destinationOf(workspace)).latest();
  return deployments.some(({ commit }) => commit === head.commit);
}
