import { allowanceLog } from "../../store/records/allowances.ts";
import { type Release, readRelease } from "../../store/records/releases.ts";
import type { Store } from "../../store/store.ts";
import { listSome, quote } from "../../system/text.ts";
import { destinationOf } from "../../terraform/destination.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { type RollbackEvent, readTimeline } from "../log/timeline.ts";
import type { Digests } from "../running/match.ts";
import { allowCommand, type OldCode, type Proposal, readRecentTimeline } from "./old-code.ts";

/** The proposed code that a rollback took out of service, and that has been neither deployed nor allowed since. */
export async function findRolledBack(proposal: Proposal): Promise<OldCode[]> {
  const { workspace, store, digests, recent } = proposal;
  const among = ({ withdrawn }: RollbackEvent): string[] =>
    Object.keys(withdrawn).filter((name) => withdrawn[name] === digests[name]);
  const suspects = recent.rollbacks.filter((rollback) => among(rollback).length > 0);
  if (suspects.length === 0 || workspace.allowsDev) return [];

  const destination = destinationOf(workspace);
  const since = (recent.deployments[0]?.number ?? 0) - Math.min(...suspects.map(({ after = 0 }) => after));
  const [timeline, allowances] = await Promise.all([
    readTimeline(store, destination, { deployments: since + 1, attempts: 0, rollbacks: recent.rollbacks.length }),
    allowanceLog(store, destination).latest(),
  ]);
  const found = new Map<RollbackEvent, string[]>();
  for (const rollback of timeline.rollbacks) {
    const allowed = allowances.filter(({ afterRollback }) => afterRollback >= rollback.number);
    let packages = among(rollback)
      .filter((name) => ![...found.values()].flat().includes(name))
      .filter((name) => !allowed.some((one) => one.packages[name] === digests[name]));
    for (const id of new Set(timeline.restoredSince(rollback).reverse())) {
      if (packages.length === 0) break;
      const restored: Release | undefined = await readRelease(store, workspace.stack, id);
      packages = packages.filter((name) => restored?.packages[name]?.digest !== digests[name]);
    }
    if (packages.length > 0) found.set(rollback, packages);
  }
  const allow = allowCommand([...found.values()].flat(), proposal);
  const onlyInfrastructure = workspace.usesTerraform
    ? `; or, to change only infrastructure, apply after ${commandLine("pull", workspace)}`
    : "";
  return [...found].map(([{ from, time, neverRan }, packages]) => ({
    packages,
    message: `brings back ${listSome(packages.map(quote))} as in release ${from}, ${neverRan ? "whose deployment failed" : "which was rolled back"} on ${time.slice(0, 10)}`,
    fix: `fix or revert that code; or clear what was not at fault: ${allow}${onlyInfrastructure}`,
  }));
}

/** For a caller that has read no log. */
export async function findRolledBackCode(workspace: Workspace, store: Store, digests: Digests): Promise<OldCode[]> {
  return findRolledBack({ workspace, store, digests, recent: await readRecentTimeline(workspace, store) });
}
