import type { Artifact } from "../../store/artifact.ts";
import { deploymentLog } from "../../store/records/deployments.ts";
import { unlessUnreadable } from "../../store/records/record.ts";
import { listReleases, type Release, readRelease, releaseIdOf } from "../../store/records/releases.ts";
import type { Store } from "../../store/store.ts";
import type { Host } from "../../system/progress.ts";
import { destinationOf } from "../../terraform/destination.ts";
import { ownOnly, readTfvars } from "../../terraform/tfvars/file.ts";
import type { Tfvars } from "../../terraform/tfvars/text.ts";
import type { Workspace } from "../../workspace/workspace.ts";

export interface BaselinePackage {
  digest: string;
  /** Known when the baseline is a tfvars file. */
  artifact?: Artifact;
}

/** What "created", "updated" and "removed" are measured against. */
export interface Baseline {
  source: "tfvars" | "deployment" | "release";
  release: string;
  packages: ReadonlyMap<string, BaselinePackage>;
}

/** The previous tfvars, if Terraform would apply them; else the stack's last deployment, else its last release. */
export async function findBaseline(
  workspace: Workspace,
  store: Store,
  host: Host,
  found = readTfvars(workspace),
): Promise<Baseline | undefined> {
  const inTfvars = workspace.usesTerraform ? tfvarsBaseline(workspace, found) : undefined;
  return inTfvars ?? findStoredBaseline(workspace, store, host);
}

/** The stack's last deployment; else its last release, if a plain apply may have deployed that. */
export function findStoredBaseline(workspace: Workspace, store: Store, host: Host): Promise<Baseline | undefined> {
  return unlessUnreadable(host, "find a release to compare with", async () => {
    const [deployment] = await deploymentLog(store, destinationOf(workspace)).latest(1);
    const deployed = deployment && (await readRelease(store, workspace.stack, deployment.release));
    if (deployed) return releaseBaseline(deployed, "deployment");
    const [latest] = workspace.usesTerraform ? await listReleases(store, workspace.stack, 1) : [];
    return latest && releaseBaseline(latest, "release");
  });
}

/** What `build --check` must find its packages in: tfvars, or without Terraform the last deployment. */
export function isBinding(baseline: Baseline | undefined, { usesTerraform }: Workspace): boolean {
  return baseline?.source === (usesTerraform ? "tfvars" : "deployment");
}

export function releaseBaseline(release: Release, source: Baseline["source"]): Baseline {
  return { source, release: release.id, packages: new Map(Object.entries(release.packages)) };
}

export function tfvarsBaseline(workspace: Workspace, found: Tfvars | undefined): Baseline | undefined {
  const artifacts = ownOnly(found, workspace)?.artifacts;
  if (artifacts === undefined) return undefined;
  const packages = new Map([...artifacts].map(([name, artifact]) => [name, { digest: artifact.digest, artifact }]));
  return { source: "tfvars", release: releaseIdOf(artifacts), packages };
}
