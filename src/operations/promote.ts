import { copyArtifact, requireHash } from "../publish/copy.ts";
import { type Artifact, imageArtifact } from "../store/artifact.ts";
import { openStore } from "../store/open.ts";
import { type Release, recordRelease } from "../store/records/releases.ts";
import type { Store } from "../store/store.ts";
import { mapConcurrently } from "../system/concurrency.ts";
import { ShipError } from "../system/errors.ts";
import { type Host, report, step, warn } from "../system/progress.ts";
import { listSome, quote } from "../system/text.ts";
import { readTfvars, requireRootModule } from "../terraform/tfvars/file.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { confirmArtifacts, findRelease } from "./shared/find-release.ts";
import { cancelMarks, listMarked } from "./shared/gc-marks.ts";
import { confirmKeptEntries } from "./shared/kept-entries.ts";
import type { TfvarsOutcome } from "./shared/outcome.ts";
import { pinArtifacts } from "./shared/pin.ts";

// Each holds a whole zip in memory.
const COPIES_AT_ONCE = 3;

/** Copies a release of `source`, by default the deployed one, to the stack `target`, and writes that stack's tfvars. */
export async function promote(
  source: Workspace,
  target: Workspace,
  id: string | undefined,
  host: Host,
): Promise<TfvarsOutcome> {
  if (source.stack === target.stack) {
    throw new ShipError({
      code: "usage",
      message: "--from and --to name the same stack",
      fix: "use lambda-ship pull to write a stack's own release",
    });
  }
  requireRootModule(target);
  const [from, to] = await Promise.all([openStore(source.store, host), openStore(target.store, host)]);
  const release = await findRelease(source, from, id);
  const promoted = target.packages.filter(({ name }) => Object.hasOwn(release.packages, name));
  const marked = await listMarked(to, host);
  const kept = await confirmKeptEntries(target, to, promoted, readTfvars(target));
  if (kept.size > 0)
    warn(
      host,
      "release-lacks-package",
      `release ${release.id} lacks ${listSome([...kept.keys()].map(quote))}; tfvars keeps what it had`,
    );

  const packages = Object.fromEntries(
    Object.entries(release.packages).filter(([name]) => promoted.some((pkg) => pkg.name === name)),
  );
  const originals = await confirmArtifacts(from, { id: release.id, packages }, host);
  const copies = await copyAll(await withUsableImages(originals, target), release, from, to, host);

  const artifacts = new Map([...kept, ...copies]);
  await cancelMarks(to, marked, artifacts, host);
  await recordRelease(to, target.stack, artifacts, async () => release.commit);
  return pinArtifacts(target, artifacts, host);
}

/** Before anything is copied, since an image that the target cannot use stops the promotion. */
async function withUsableImages(
  artifacts: ReadonlyMap<string, Artifact>,
  target: Workspace,
): Promise<Map<string, Artifact>> {
  const usable = new Map(artifacts);
  for (const [name, artifact] of artifacts) {
    if (artifact.kind !== "image") continue;
    const { imageUsableFrom } = await import("../lambda/image-access.ts");
    usable.set(
      name,
      imageArtifact(await imageUsableFrom(artifact.uri, target.store.kind === "s3" ? target.store : {})),
    );
  }
  return usable;
}

function copyAll(
  artifacts: ReadonlyMap<string, Artifact>,
  release: Release,
  from: Store,
  to: Store,
  host: Host,
): Promise<[string, Artifact][]> {
  const copy = async ([name, artifact]: [string, Artifact]): Promise<[string, Artifact]> => {
    const released = release.packages[name];
    const isZip = artifact.kind !== "image" && released !== undefined && "hash" in released;
    if (isZip) requireHash(name, artifact, released.hash, from);
    const copied = isZip ? await copyArtifact(name, artifact, from, to) : artifact;
    report(host, name, "done", "");
    return [name, copied];
  };
  return step(host, `Copy release ${release.id} to ${to.location}`, [...artifacts.keys()].sort(), () =>
    mapConcurrently([...artifacts], COPIES_AT_ONCE, copy),
  );
}
