import { deploymentSchema, listLogEntries, rollbackSchema } from "../../store/records/deployments.ts";
import { fingerprintPath, listFingerprints } from "../../store/records/fingerprints.ts";
import { manifestPath } from "../../store/records/manifests.ts";
import { markPath, type ZipId, zipId } from "../../store/records/marks.ts";
import { requireIntact } from "../../store/records/record.ts";
import { type Release, releaseSchema } from "../../store/records/releases.ts";
import type { Store } from "../../store/store.ts";
import { mapConcurrently } from "../../system/concurrency.ts";
import { compareText } from "../../system/text.ts";

interface StoredRelease extends Release {
  path: string;
  /** The stack's folder. */
  folder: string;
}

interface StoredLogEntry {
  path: string;
  folder: string;
  site: string;
  isRollback: boolean;
  /** The release that was deployed, or rolled back from. */
  release: string;
  time: string;
}

/** The releases and logs of every stack that shares the store. */
export interface StoreRecords {
  /** Newest first. */
  releases: StoredRelease[];
  /** Newest first within a site. */
  logs: StoredLogEntry[];
}

/** Fails on any record that cannot be read: it might be the one that protects a zip. */
export async function readAllRecords(store: Store): Promise<StoreRecords> {
  const listed = (await store.listRecords("releases")).filter(({ path }) => /^[^/]+\/[0-9a-f]{12}\.json$/.test(path));
  const releases = await mapConcurrently(listed, store.concurrency, async ({ path }) => {
    const release = await requireIntact(store, `releases/${path}`, releaseSchema);
    return release ? [{ ...release, path: `releases/${path}`, folder: path.slice(0, path.indexOf("/")) }] : [];
  });
  const logs = await mapConcurrently(await listLogEntries(store), store.concurrency, async (place) => {
    const entry = place.isRollback
      ? await requireIntact(store, place.path, rollbackSchema)
      : await requireIntact(store, place.path, deploymentSchema);
    return entry ? [{ ...place, release: "from" in entry ? entry.from : entry.release, time: entry.time }] : [];
  });
  return { releases: releases.flat().sort((a, b) => compareText(b.time, a.time)), logs: logs.flat().reverse() };
}

export function zipsOf({ packages }: Release): ZipId[] {
  return Object.entries(packages).map(([name, { digest }]) => zipId(name, digest));
}

/** Removes what points at zips that are gone. Their marks go last, so that the next run finishes an interrupted one. */
export async function dropRecords(store: Store, records: StoreRecords, gone: ReadonlySet<ZipId>): Promise<void> {
  const releases = records.releases.filter((release) => zipsOf(release).some((id) => gone.has(id)));
  const dropped = new Set(releases.map(({ folder, id }) => `${folder}/${id}`));
  const logs = records.logs.filter(({ folder, release }) => dropped.has(`${folder}/${release}`));
  const zips = [...gone].map((id) => id.split("/") as [name: string, digest: string]);

  const fingerprints: string[] = [];
  for (const name of new Set(zips.map(([name]) => name))) {
    for (const { fingerprint, value } of await listFingerprints(store, name)) {
      if (value && gone.has(zipId(name, value.digest))) fingerprints.push(fingerprintPath(name, fingerprint));
    }
  }
  const inOrder = [
    logs.map(({ path }) => path),
    [...releases.map(({ path }) => path), ...fingerprints, ...zips.map(([name, digest]) => manifestPath(name, digest))],
    [...gone].map(markPath),
  ];
  for (const paths of inOrder) await mapConcurrently(paths, store.concurrency, (path) => store.deleteRecord(path));
}
