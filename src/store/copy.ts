import { Budget } from "../system/concurrency.ts";
import { ShipError } from "../system/errors.ts";
import { quote } from "../system/text.ts";
import type { StoredArtifact, ZipArtifact } from "./artifact.ts";
import { readContents, writeContents } from "./records/contents.ts";
import { fingerprintsOf, type ListedFingerprint, readFingerprint, writeFingerprint } from "./records/fingerprints.ts";
import { readManifest, writeManifest } from "./records/manifests.ts";
import { writePin } from "./records/pins.ts";
import { addReadLists, readReadLists } from "./records/reads.ts";
import type { KnownVersion, Store } from "./store.ts";
import { reportUpload } from "./upload-progress.ts";

export interface Copy {
  name: string;
  artifact: StoredArtifact;
  /** What the target's newest release says of this package. */
  known: KnownVersion | undefined;
  status(detail: string): void;
}

/** Each copy holds a whole zip in memory. */
const BYTES_IN_FLIGHT = 64e6;

/** Copies zips from one store to another, byte for byte, with their records. */
export class Copier {
  readonly #from: Store;
  readonly #to: Store;
  readonly #memory = new Budget(BYTES_IN_FLIGHT);

  constructor(from: Store, to: Store) {
    this.#from = from;
    this.#to = to;
  }

  async copy(request: Copy): Promise<StoredArtifact> {
    const { name, artifact, known } = request;
    const [from, to] = [this.#from, this.#to];
    const [found, fingerprints] = await Promise.all([
      to.findArtifact(name, artifact.digest, known),
      fingerprintsOf(from, name, artifact),
    ]);
    const copy = found ?? (await this.#memory.spend(artifact.size, () => copyZip(request, from, to)));
    requireHash(name, copy, artifact.hash, to);
    const written = await Promise.all(fingerprints.map((one) => copyFingerprint(name, one, copy, to)));
    if (written.includes(true)) await addReadLists(to, name, (await readReadLists(from, name)).lists);
    return copy;
  }
}

/** It supersedes the target's own, so that a later build there keeps the bytes that were tested. False if it was there. */
async function copyFingerprint(
  name: string,
  { fingerprint, value }: ListedFingerprint,
  copy: ZipArtifact,
  to: Store,
): Promise<boolean> {
  for (;;) {
    const existing = await readFingerprint(to, name, fingerprint);
    if (existing?.value?.digest === copy.digest) return false;
    // So that the next build there keeps the versions that were tested.
    if (value?.pin) await writePin(to, { name, isDev: to.isDev === true }, value.pin, { moves: true });
    if (await writeFingerprint(to, name, fingerprint, copy, existing?.tag, value)) return true;
  }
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

async function copyZip({ name, artifact, status }: Copy, from: Store, to: Store): Promise<StoredArtifact> {
  const { digest, hash, size } = artifact;
  const [bytes, stored, contents] = await Promise.all([
    from.readArtifact(artifact),
    readManifest(from, name, digest),
    readContents(from, name, digest),
  ]);
  const manifest = stored ?? (await (await import("./recover-manifest.ts")).recoverManifest(bytes, digest));
  if (manifest === undefined) {
    throw new ShipError({
      code: "record-damaged",
      message: `the manifest of ${quote(name)} in ${from.location} is missing or damaged`,
      fix: `restore the previous version of _meta/v1/manifests/${name}/${artifact.digest}.json`,
    });
  }
  await Promise.all([writeManifest(to, name, manifest), contents && writeContents(to, name, digest, contents)]);
  return to.putArtifact(name, manifest, { bytes, size, hash }, reportUpload(size, status));
}
