import { manifestPath } from "../../store/records/manifests.ts";
import { partsOf, type ZipId, zipId } from "../../store/records/marks.ts";
import { readListsPath } from "../../store/records/reads.ts";
import type { ListedZip } from "../../store/store.ts";
import { mapConcurrently } from "../../system/concurrency.ts";
import { warn } from "../../system/progress.ts";
import { findDoubtfulLocations, storeToCollect } from "./buckets.ts";
import { type Collection, type Garbage, marksInUse, wasAdopted } from "./collect.ts";
import { hashesByVersion, zipsOf } from "./records.ts";
import type { Survey } from "./survey.ts";

export interface UnusedZip extends Garbage {
  /** The versions of its key that we wrote, in every region. */
  objects: ListedZip[];
}

export async function findUnusedZips(survey: Survey): Promise<Collection<UnusedZip> & { total: number }> {
  const { workspace, store, host, inventory, marks, named, live, dropper, sinceMs } = survey;
  const zips = new Map<ZipId, ListedZip[]>();
  for (const zip of inventory.zips) {
    const id = zipId(zip.name, zip.digest);
    zips.set(id, [...(zips.get(id) ?? []), zip]);
  }
  const hashes = hashesByVersion(survey.records);
  const found = await mapConcurrently([...zips], store.concurrency, async ([id, listed]): Promise<UnusedZip[]> => {
    if (named.has(id) || wasAdopted(id, marks, sinceMs) || listed.some(({ modifiedMs }) => modifiedMs > sinceMs))
      return [];
    const objects: ListedZip[] = [];
    for (const zip of listed) {
      const hash = hashes.get(`${zip.digest} ${zip.version}`) ?? (await store.hashIfOurs(zip));
      if (live?.hasZip(zip, hash)) return [];
      if (hash !== undefined) objects.push(zip);
    }
    const size = objects.reduce((total, one) => total + one.size, 0);
    return objects.length > 0
      ? [{ id, label: id, versions: objects.map(({ version }) => version), size, objects }]
      : [];
  });
  const own = await withoutOthers(found.flat(), survey);
  const garbage = live?.withoutUnproven(own, workspace, host) ?? own;

  const left = new Set(zips.keys());
  return {
    total: zips.size,
    garbage,
    async outdatedMarks() {
      // Left by a run that was interrupted, or the zip was deleted by hand. A build may have brought it back by now.
      const orphans = [...marks].flatMap(([id, mark]) => (zips.has(id) || mark?.value?.kind ? [] : id));
      for (const id of orphans) if ((await store.zipSize(...partsOf(id))) === undefined) await dropper.drop([id]);
      return [...orphans, ...marksInUse(marks, garbage).filter((id) => zips.has(id))];
    },
    forget: (items) => dropper.drop(items.map(({ id }) => id)),
    async remove(items) {
      await store.deleteZips(items.flatMap(({ objects }) => objects));
      for (const { id } of items) left.delete(id);
      const names = new Set([...left].map((id) => partsOf(id)[0]));
      const emptied = new Set(items.map(({ id }) => partsOf(id)[0]).filter((name) => !names.has(name)));
      await store.deleteRecords([...emptied].map(readListsPath));
      return [];
    },
  };
}

/** Leaves out the zips that a store with other records may have put in one of our buckets, or may use. */
async function withoutOthers(zips: readonly UnusedZip[], survey: Survey): Promise<UnusedZip[]> {
  const { workspace, store, host, inventory, records, marks } = survey;
  const isIn = (location: string, { objects }: UnusedZip): boolean => objects.some((one) => one.location === location);
  const doubts = [...findDoubtfulLocations(workspace, storeToCollect(workspace), inventory)];
  for (const [location, reason] of doubts) {
    if (zips.some((zip) => isIn(location, zip)))
      warn(host, "bucket-shared", `the zips in ${location} are kept, since ${reason}`);
  }
  const released = new Set(records.releases.flatMap(zipsOf));
  const own = await mapConcurrently(zips, store.concurrency, async (zip) => {
    if (doubts.some(([location]) => isIn(location, zip))) return [];
    const isKnown = isIn(store.location, zip) || released.has(zip.id) || marks.has(zip.id);
    return isKnown || (await store.readRecord(manifestPath(...partsOf(zip.id)))) ? zip : [];
  });
  return own.flat();
}
