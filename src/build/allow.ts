import { findRelease } from "../releases/choose/find.ts";
import { signEntry } from "../releases/log/signature.ts";
import { readRecentTimeline } from "../releases/old-code/old-code.ts";
import type { Digests } from "../releases/running/match.ts";
import { openStore } from "../store/open.ts";
import { allowanceLog } from "../store/records/allowances.ts";
import type { Store } from "../store/store.ts";
import { ShipError } from "../system/errors.ts";
import type { Host } from "../system/progress.ts";
import { quote } from "../system/text.ts";
import { destinationOf } from "../terraform/destination.ts";
import { selectPackages } from "../workspace/packages.ts";
import type { Package, Workspace } from "../workspace/workspace.ts";
import { withPipeline } from "./pipeline/pipeline.ts";
import { publishPackages } from "./pipeline/publish.ts";

export interface AllowOptions {
  names: readonly string[];
  /** Default: what the sources build. */
  release?: string | undefined;
}

export interface AllowResult {
  /** The code that may now be deployed. */
  packages: Record<string, { digest: string }>;
}

/** Puts on record that these packages' present code may be deployed, although it is old. Leaves tfvars alone. */
export async function allow(workspace: Workspace, { names, release }: AllowOptions, host: Host): Promise<AllowResult> {
  const packages = selectPackages(workspace, names);
  const store = await openStore(workspace.storeSettings(), host, { mayWrite: true });
  const digests = await (release === undefined
    ? buildDigests(packages, workspace, store, host)
    : releasedDigests(packages, workspace, store, release));
  const { deployments, rollbacks } = await readRecentTimeline(workspace, store);
  const entry = {
    packages: digests,
    after: deployments[0]?.number ?? 0,
    deployed: deployments[0]?.release ?? null,
    afterRollback: rollbacks[0]?.number ?? 0,
  };
  await allowanceLog(store, destinationOf(workspace)).append(
    { ...entry, time: new Date().toISOString(), ...(await signEntry(workspace, {})) },
    (newest) => JSON.stringify({ ...newest, ...entry }) === JSON.stringify(newest),
  );
  return { packages: Object.fromEntries(Object.entries(digests).map(([name, digest]) => [name, { digest }])) };
}

/** The zips are stored, so that the pipeline's build takes these very ones even if a builder is not reproducible. */
async function buildDigests(
  packages: readonly Package[],
  workspace: Workspace,
  store: Store,
  host: Host,
): Promise<Digests> {
  const built = await withPipeline({ workspace, store, host }, (pipeline) =>
    publishPackages(packages, pipeline, (_pkg, { artifact }) => artifact.digest),
  );
  return Object.fromEntries(packages.map(({ name }) => [name, built.get(name) as string]));
}

async function releasedDigests(
  packages: readonly Package[],
  workspace: Workspace,
  store: Store,
  id: string,
): Promise<Digests> {
  const release = await findRelease(workspace, store, id);
  const entries = packages.map(({ name }) => {
    const digest = release.packages[name]?.digest;
    if (digest !== undefined) return [name, digest];
    const message = `release ${release.id} has no package ${quote(name)}`;
    throw new ShipError({ code: "package-unknown", message, fix: "leave it out" });
  });
  return Object.fromEntries(entries);
}
