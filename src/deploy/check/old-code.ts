import { unqualified } from "../../aws/lambda/arn.ts";
import { type AliasMove, findMovedBack } from "../../releases/old-code/moved-back.ts";
import { type OldCode, type Proposal, readRecentTimeline } from "../../releases/old-code/old-code.ts";
import { findOlderCommit } from "../../releases/old-code/older-commit.ts";
import { findRolledBack } from "../../releases/old-code/rolled-back.ts";
import { findStalePin } from "../../releases/old-code/stale-pin.ts";
import { digestsOf } from "../../releases/running/match.ts";
import type { Artifacts } from "../../store/artifact.ts";
import { openStore } from "../../store/open.ts";
import { releaseIdOf } from "../../store/records/releases.ts";
import type { Host } from "../../system/progress.ts";
import { findPackageUses, type PackageUse } from "../../terraform/package-use.ts";
import type { Plan } from "../../terraform/plan/plan.ts";
import { ALIAS, FUNCTION, LAYER, textOf } from "../../terraform/resource.ts";
import { readOwnTfvars } from "../../terraform/tfvars/file.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { Finding } from "./finding.ts";

/** An error for each resource with which the plan undoes a rollback, or a later deployment. */
export async function findOldCode(
  workspace: Workspace,
  plan: Plan,
  artifacts: Artifacts,
  host: Host,
): Promise<Finding[]> {
  const before = findPackageUses(plan.priorResources, artifacts);
  const all = findPackageUses(plan.resources, artifacts);
  if (workspace.allowsDev || all.length === 0) return [];
  const digestBefore = new Map(before.map(({ resource, digest }) => [resource.address, digest]));
  const { pinned = [], pinnedAfter } = readOwnTfvars(workspace) ?? {};
  const isPinned = ({ name }: PackageUse): boolean => pinned.includes(name);
  const changes = ({ resource, digest }: PackageUse): boolean => digestBefore.get(resource.address) !== digest;
  // After `pull`, a plan that leaves the code alone brings nothing back.
  const uses = all.filter((use) => !isPinned(use) || changes(use));
  const moves = aliasMoves(
    plan,
    all.filter((use) => !changes(use)),
  );
  if (uses.length + moves.length === 0) return [];

  const store = await openStore(workspace.storeSettings(), host);
  const recent = await readRecentTimeline(workspace, store);
  const release = uses.every(isPinned) ? releaseIdOf(artifacts) : undefined;
  const proposing = (some: readonly PackageUse[]): Proposal => {
    const digests = Object.fromEntries(some.map(({ name, digest }) => [name, digest]));
    return { workspace, store, digests, recent, release };
  };
  const built = uses.filter((use) => !isPinned(use) && changes(use) && digestBefore.has(use.resource.address));
  // A chosen release comes with whichever configuration is checked out.
  const [created = [], destroyed = []] =
    pinned.length > 0 ? [] : [holdersTo("create", plan), holdersTo("delete", plan)];
  const replaces = built.length + created.length + destroyed.length > 0;
  const found: OldCode[][] = await Promise.all([
    findRolledBack(proposing(uses)),
    findStalePin(proposing(uses.filter(isPinned)), pinnedAfter),
    findMovedBack(proposing(all), moves),
    replaces ? findOlderCommit(proposing(built), { applied: digestsOf(before), created, destroyed }) : [],
  ]);

  const findings = new Map<string, Finding>();
  for (const { packages, addresses = [], message, fix } of found.flat()) {
    const holders = uses.filter(({ name }) => packages.includes(name)).map(({ resource }) => resource.address);
    for (const address of [...holders, ...addresses].filter((one) => !findings.has(one)))
      findings.set(address, { rule: "old-code", level: "error", address, message: `this plan ${message}`, fix });
  }
  return [...findings.values()];
}

/** The aliases of these functions that the plan gives another version. */
function aliasMoves(plan: Plan, uses: readonly PackageUse[]): AliasMove[] {
  return plan.resources.flatMap(({ type, action, address, before, values }) => {
    if (type !== ALIAS || action !== "update" || values.function_version === before.function_version) return [];
    const arn = String(before.arn);
    const use = uses.find(({ resource }) => textOf(resource, "arn") === unqualified(arn));
    const applied = plan.json.resource_drift?.find((one) => one.address === address)?.change.before?.function_version;
    const wasApplied = Number(applied) || undefined;
    return use ? { address, arn, package: use.name, serves: Number(before.function_version), wasApplied } : [];
  });
}

/** The addresses of the functions and layers that the plan does only this to. */
function holdersTo(action: "create" | "delete", plan: Plan): string[] {
  return plan.changes
    .filter(
      ({ type, deposed, change }) => [FUNCTION, LAYER].includes(type) && !deposed && change.actions.join() === action,
    )
    .map(({ address }) => address);
}
