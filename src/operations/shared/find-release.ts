import { type Artifact, imageArtifact } from "../../store/artifact.ts";
import { deploymentLog } from "../../store/records/deployments.ts";
import { listReleaseIds, type Release, readRelease } from "../../store/records/releases.ts";
import type { Store } from "../../store/store.ts";
import { mapConcurrently } from "../../system/concurrency.ts";
import { ShipError } from "../../system/errors.ts";
import type { Host } from "../../system/progress.ts";
import { listSome, quote } from "../../system/text.ts";
import { siteOf } from "../../terraform/site.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { commandLine } from "./command-line.ts";
import { cancelMarks, listMarked } from "./gc-marks.ts";

/** The release whose id starts with `id`, or by default the deployed one. */
export async function findRelease(workspace: Workspace, store: Store, id: string | undefined): Promise<Release> {
  const wanted = id ?? (await deploymentLog(store, siteOf(workspace)).latest(1))[0]?.release;
  if (wanted === undefined) throw noDeployment(workspace);
  const listed = wanted.length === 0 ? [] : await listReleaseIds(store, workspace.stack);
  const [match, ...others] = listed.map((release) => release.id).filter((candidate) => candidate.startsWith(wanted));
  const release = match !== undefined && others.length === 0 && (await readRelease(store, workspace.stack, match));
  if (release) return release;
  throw new ShipError({
    code: "release-unknown",
    message: `${others.length > 0 ? "more than one release" : "no release"} in ${store.location} matches ${quote(wanted)}`,
    fix: `choose an id from ${commandLine("history", workspace)}`,
  });
}

export function noDeployment(workspace: Workspace): ShipError {
  return new ShipError({
    code: "no-deployment",
    message: `no deployment is on record for the Terraform workspace ${quote(siteOf(workspace).terraformWorkspace)}`,
    detail: "lambda-ship up and a passing lambda-ship verify record one.",
    fix: `give a release id from ${commandLine("history", workspace)}`,
  });
}

/** Confirms that every zip of these packages is still in the store, and keeps gc from deleting it. */
export async function confirmArtifacts(
  store: Store,
  { id, packages }: Pick<Release, "id" | "packages">,
  host: Host,
): Promise<Map<string, Artifact>> {
  const artifacts = new Map<string, Artifact>();
  const missing: string[] = [];
  const marked = await listMarked(store, host);
  await mapConcurrently(Object.entries(packages), store.concurrency, async ([name, released]) => {
    const artifact =
      "image" in released ? imageArtifact(released.image) : await store.findArtifact(name, released.digest, released);
    if (artifact) artifacts.set(name, artifact);
    else missing.push(name);
  });
  if (missing.length === 0) {
    await cancelMarks(store, marked, artifacts, host);
    return artifacts;
  }
  throw new ShipError({
    code: "artifact-missing",
    message: `release ${id} is no longer whole: ${store.location} lacks the zip of ${listSome(missing.sort().map(quote), 10)}`,
    fix: "choose another release, or check out its commit and run lambda-ship build",
  });
}
