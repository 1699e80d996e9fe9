import { type Artifact, imageArtifact } from "../../store/artifact.ts";
import type { Release } from "../../store/records/releases.ts";
import type { Store } from "../../store/store.ts";
import { mapConcurrently } from "../../system/concurrency.ts";
import { codeOf, messageOf, ShipError } from "../../system/errors.ts";
import { type Host, warn } from "../../system/progress.ts";
import { listSome, quote } from "../../system/text.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { cancelMarks, listMarked } from "../gc/marks.ts";

type Wanted = Pick<Release, "id" | "packages">;

/** Confirms that every zip and image of these packages still exists, and keeps gc from deleting the zips. */
export async function confirmArtifacts(
  workspace: Workspace,
  store: Store,
  release: Wanted,
  host: Host,
): Promise<Map<string, Artifact>> {
  const images = Object.entries(release.packages).flatMap(([name, one]) => ("image" in one ? { name, ...one } : []));
  const gone = await mapConcurrently(images, store.concurrency, async ({ name, image }) =>
    (await isImageGone(workspace, image, host)) ? [name] : [],
  );
  if (gone.flat().length > 0) throw notWhole(workspace, release, "ECR lacks the image", gone.flat());
  return confirmZips(workspace, store, release, host);
}

/** Like `confirmArtifacts`, but takes images as the record has them. */
export async function confirmZips(
  workspace: Workspace,
  store: Store,
  release: Wanted,
  host: Host,
): Promise<Map<string, Artifact>> {
  const artifacts = new Map<string, Artifact>();
  const missing: string[] = [];
  const marked = await listMarked(store, host);
  await mapConcurrently(Object.entries(release.packages), store.concurrency, async ([name, released]) => {
    const artifact =
      "image" in released ? imageArtifact(released.image) : await store.findArtifact(name, released.digest, released);
    if (artifact) artifacts.set(name, artifact);
    else missing.push(name);
  });
  if (missing.length > 0) throw notWhole(workspace, release, `${store.location} lacks the zip`, missing);
  await cancelMarks(store, marked, artifacts, host);
  return artifacts;
}

async function isImageGone(workspace: Workspace, uri: string, host: Host): Promise<boolean> {
  const store = workspace.storeSettings();
  const { imageExists } = await import("../../aws/ecr/access.ts");
  try {
    return !(await imageExists(uri, store.kind === "s3" ? store : {}));
  } catch (error) {
    // The repository may be in an account that only Lambda can pull from.
    if (codeOf(error) !== "access-denied") throw error;
    warn(host, "image-unconfirmed", `could not confirm that ${uri} still exists: ${messageOf(error)}`);
    return false;
  }
}

function notWhole(workspace: Workspace, { id }: Wanted, lack: string, names: readonly string[]): ShipError {
  return new ShipError({
    code: "artifact-missing",
    message: `release ${id} is no longer whole: ${lack} of ${listSome(names.toSorted().map(quote), 10)}`,
    fix: `choose another release, or check out its commit and run ${commandLine("build", workspace)}`,
  });
}
