import { openStore } from "../store/open.ts";
import { type Deployment, deploymentLog, rollbackLog } from "../store/records/deployments.ts";
import { listReleases, type Release } from "../store/records/releases.ts";
import type { Host } from "../system/progress.ts";
import { siteOf } from "../terraform/site.ts";
import type { Workspace } from "../workspace/workspace.ts";

/** Package names. */
export interface ReleaseChanges {
  created: string[];
  updated: string[];
  removed: string[];
}

export interface HistoryEntry extends Release {
  /** Whether it is the last release that was deployed. */
  deployed: boolean;
  /** When it was deployed, newest first. */
  deployedAt: string[];
  rolledBack: boolean;
  /** Against the release before it. */
  changes: ReleaseChanges;
}

export interface History {
  terraformWorkspace: string;
  /** Newest first. */
  releases: HistoryEntry[];
  deployments: Deployment[];
}

export async function history(workspace: Workspace, limit: number, host: Host): Promise<History> {
  const store = await openStore(workspace.store, host);
  const site = siteOf(workspace);
  const [releases, deployments, rollbacks] = await Promise.all([
    listReleases(store, workspace.stack, limit + 1),
    deploymentLog(store, site).latest(limit),
    rollbackLog(store, site).latest(limit),
  ]);
  const entries = releases.slice(0, limit).map((release, index) => ({
    ...release,
    deployed: deployments[0]?.release === release.id,
    deployedAt: deployments.filter((deployment) => deployment.release === release.id).map(({ time }) => time),
    rolledBack: rollbacks.some(({ from }) => from === release.id),
    changes: compareReleases(releases[index + 1], release),
  }));
  return { terraformWorkspace: site.terraformWorkspace, releases: entries, deployments };
}

function compareReleases(before: Release | undefined, after: Release): ReleaseChanges {
  const old = new Map(Object.entries(before?.packages ?? {}));
  const current = new Map(Object.entries(after.packages));
  return {
    created: [...current.keys()].filter((name) => !old.has(name)),
    updated: [...current]
      .filter(([name, { digest }]) => old.has(name) && old.get(name)?.digest !== digest)
      .map(([name]) => name),
    removed: [...old.keys()].filter((name) => !current.has(name)),
  };
}
