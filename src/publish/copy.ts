import type { StoredArtifact, ZipArtifact } from "../store/artifact.ts";
import { readContents, writeContents } from "../store/records/contents.ts";
import { listFingerprints, readFingerprint, writeFingerprint } from "../store/records/fingerprints.ts";
import { readManifest, writeManifest } from "../store/records/manifests.ts";
import { addReadLists, readReadLists } from "../store/records/reads.ts";
import type { Store } from "../store/store.ts";
import { ShipError } from "../system/errors.ts";
import { quote } from "../system/text.ts";

/** Gives the store `to` the same bytes, with their manifest and fingerprints. */
export async function copyArtifact(
  name: string,
  artifact: ZipArtifact,
  from: Store,
  to: Store,
): Promise<StoredArtifact> {
  const copy = (await to.findArtifact(name, artifact.digest)) ?? (await copyZip(name, artifact, from, to));
  requireHash(name, copy, artifact.hash, to);

  // They supersede the target's own, so that a later build there keeps the bytes that were tested.
  for (const { fingerprint, value } of await listFingerprints(from, name)) {
    if (value?.digest !== artifact.digest) continue;
    for (let done = false; !done; ) {
      const existing = await readFingerprint(to, name, fingerprint);
      done =
        existing?.value?.digest === copy.digest ||
        (await writeFingerprint(to, name, fingerprint, copy, existing?.tag, value));
    }
  }
  await addReadLists(to, name, await readReadLists(from, name));
  return copy;
}

export function requireHash(name: string, artifact: ZipArtifact, hash: string, store: Store): void {
  if (artifact.hash === hash) return;
  throw new ShipError({
    code: "hash-mismatch",
    message: `the zip of ${quote(name)} in ${store.location} has the release's digest, but other bytes`,
    detail: `Its hash is ${artifact.hash}; the release has ${hash}.`,
    fix: "find out what wrote it, delete that object version, and promote again",
  });
}

async function copyZip(name: string, artifact: ZipArtifact, from: Store, to: Store): Promise<StoredArtifact> {
  const bytes = await from.readArtifact(artifact);
  const manifest =
    (await readManifest(from, name, artifact.digest)) ??
    (await (await import("./recover-manifest.ts")).recoverManifest(bytes, artifact.digest));
  if (manifest === undefined) {
    throw new ShipError({
      code: "record-damaged",
      message: `the manifest of ${quote(name)} in ${from.location} is missing or damaged`,
      fix: `restore the previous version of _meta/v1/manifests/${name}/${artifact.digest}.json`,
    });
  }
  await Promise.all([
    writeManifest(to, name, manifest),
    readContents(from, name, artifact.digest).then((found) => found && writeContents(to, name, artifact.digest, found)),
  ]);
  return to.putArtifact(name, manifest, { bytes, size: bytes.length, hash: artifact.hash });
}
