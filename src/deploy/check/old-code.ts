import { findOlderCommit } from "../../releases/old-code/older-commit.ts";
import { findRolledBackCode, readRecentTimeline } from "../../releases/old-code/rolled-back.ts";
import { digestsOf } from "../../releases/running/match.ts";
import type { Artifacts } from "../../store/artifact.ts";
import { openStore } from "../../store/open.ts";
import type { Host } from "../../system/progress.ts";
import { findPackageUses } from "../../terraform/package-use.ts";
import type { Plan } from "../../terraform/plan/plan.ts";
import { readOwnTfvars } from "../../terraform/tfvars/file.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { Finding } from "./finding.ts";

/** An error for each function or layer that the plan gives rolled-back code, or that of an older commit. */
export async function findOldCode(
  workspace: Workspace,
  plan: Plan,
  artifacts: Artifacts,
  host: Host,
): Promise<Finding[]> {
  const before = findPackageUses(plan.priorResources, artifacts);
  const digestBefore = new Map(before.map(({ resource, digest }) => [resource.address, digest]));
  const pinned = readOwnTfvars(workspace)?.pinned ?? [];
  // After `pull`, a plan that leaves the code alone brings nothing back.
  const uses = findPackageUses(plan.resources, artifacts).filter(
    ({ resource, name, digest }) => !pinned.includes(name) || digestBefore.get(resource.address) !== digest,
  );
  if (uses.length === 0) return [];

  const store = await openStore(workspace.storeSettings(), host);
  const recent = await readRecentTimeline(workspace, store);
  const planned = Object.fromEntries(uses.map(({ name, digest }) => [name, digest]));
  const changing = uses.filter(
    ({ resource, name, digest }) => !pinned.includes(name) && (digestBefore.get(resource.address) ?? digest) !== digest,
  );
  const built = Object.fromEntries(changing.map(({ name, digest }) => [name, digest]));
  const found = await Promise.all([
    findRolledBackCode(workspace, store, planned, recent),
    changing.length === 0 ? [] : findOlderCommit(workspace, store, { built, applied: digestsOf(before) }, recent),
  ]);
  return uses.flatMap(({ resource: { address }, name }): Finding[] => {
    const old = found.flat().find(({ packages }) => packages.includes(name));
    return old
      ? [{ rule: "old-code", level: "error", address, message: `this plan ${old.message}`, fix: old.fix }]
      : [];
  });
}
