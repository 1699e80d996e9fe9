import { deploymentLog } from "../../store/records/deployments.ts";
import type { Lineage } from "../../store/records/origin.ts";
import { findRepositoryRoot, git } from "../../system/git/git.ts";
import { findMissingChanges } from "../../system/git/missing-changes.ts";
import { destinationOf } from "../../terraform/destination.ts";
import { hasCommit, isShallow } from "../choose/repository.ts";
import type { Head } from "../log/checkout.ts";
import type { Proposal } from "./old-code.ts";

/** How the checkout stands to the commit that is deployed. `unknown`: the clone lacks that commit, or its history. */
export type Standing =
  { kind: "includes" } | { kind: "behind" } | { kind: "unknown" } | { kind: "lacks"; files: string[] };

export async function compareWithCheckout(
  { workspace, store }: Proposal,
  head: Head,
  { commit, lineage }: { commit: string; lineage: Lineage | undefined },
): Promise<Standing> {
  const { root } = workspace;
  if (head.commit === commit || head.lineage.parents.includes(commit)) return { kind: "includes" };
  if (lineage?.parents.includes(head.commit)) return { kind: "behind" };
  const [isKnown, shallow] = await Promise.all([hasCommit(root, commit), isShallow(root)]);
  if (isKnown) {
    const isAncestor = async (a: string, b: string): Promise<boolean> =>
      (await git(root, "merge-base", "--is-ancestor", a, b)) !== undefined;
    if (await isAncestor(commit, head.commit)) return { kind: "includes" };
    if (await isAncestor(head.commit, commit)) return { kind: "behind" };
    const files = await findMissingChanges(findRepositoryRoot(root) as string, commit);
    if (files) return files.length > 0 ? { kind: "lacks", files } : { kind: "includes" };
  }

  // A pipeline's shallow clone lacks the later commits, so go by the commit times and the deployment log.
  const [ours, theirs] = [head.lineage.committedAt, lineage?.committedAt];
  if (theirs !== undefined && ours <= theirs) {
    if (shallow && ours < theirs) return { kind: "behind" };
    const deployments = await deploymentLog(store, destinationOf(workspace)).latest();
    if (deployments.some((deployment) => deployment.commit === head.commit)) return { kind: "behind" };
  }
  // It lacks the earlier ones too. A later commit of the same branch has them, and may be a revert.
  const isSameBranch = lineage?.branch !== undefined && lineage.branch === head.lineage.branch;
  return { kind: shallow && isSameBranch ? "includes" : "unknown" };
}
