import { mapConcurrently } from "../../system/concurrency.ts";
import type { ZipArtifact } from "../artifact.ts";
import type { Store } from "../store.ts";
import { type Found, readRecord, writeRecord } from "./record.ts";
import { referenceTo, type ZipReference, zipReferenceSchema } from "./zip-reference.ts";

export function fingerprintPath(name: string, fingerprint: string): string {
  return `fingerprints/${name}/${fingerprint}.json`;
}

export function readFingerprint(
  store: Store,
  name: string,
  fingerprint: string,
): Promise<Found<ZipReference> | undefined> {
  return readRecord(store, fingerprintPath(name, fingerprint), zipReferenceSchema);
}

/** False if another writer was first. */
export function writeFingerprint(
  store: Store,
  name: string,
  fingerprint: string,
  artifact: ZipArtifact,
  replacing?: string,
): Promise<boolean> {
  return writeRecord(store, fingerprintPath(name, fingerprint), referenceTo(artifact), replacing);
}

/** Every fingerprint of a package. A damaged one has no `value`. */
export async function listFingerprints(
  store: Store,
  name: string,
): Promise<(Found<ZipReference> & { fingerprint: string })[]> {
  const listed = (await store.listRecords(`fingerprints/${name}`)).flatMap(
    ({ path }) => /^([0-9a-f]{64})\.json$/.exec(path)?.[1] ?? [],
  );
  const records = await mapConcurrently(listed, store.concurrency, async (fingerprint) => {
    const found = await readFingerprint(store, name, fingerprint);
    return found ? [{ ...found, fingerprint }] : [];
  });
  return records.flat();
}
