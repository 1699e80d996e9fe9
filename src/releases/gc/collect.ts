// Mark, wait and delete: the same for zips, images and published versions.

import { type Mark, markPath, readMark, writeMark, type ZipId } from "../../store/records/marks.ts";
import type { Found } from "../../store/records/record.ts";
import type { Store } from "../../store/store.ts";
import { mapConcurrently } from "../../system/concurrency.ts";

/** Something that nothing refers to. */
export interface Garbage {
  /** Undefined for a zip. */
  kind?: Mark["kind"];
  /** Names its mark. */
  id: ZipId;
  /** For the user. */
  label: string;
  /** What its mark must cover: the versions of a zip's key, an image's URI, or a published version's time. */
  versions: string[];
  size: number;
}

/** The garbage of one kind, and how to delete it. */
export interface Collection<Item extends Garbage = Garbage> {
  garbage: Item[];
  /** The marks of this kind that are no longer needed. */
  outdatedMarks(): Promise<ZipId[]>;
  /** Deletes the records that point at these items. */
  forget(items: readonly Item[]): Promise<void>;
  /** Resolves to the items that AWS would not delete, since they have come into use. */
  remove(items: readonly Item[]): Promise<Item[]>;
}

export type Marks = ReadonlyMap<ZipId, Found<Mark> | undefined>;

/**
 * `mark`: first seen. `wait`: marked, within its grace. `delete`: marked for longer. `keep`: it has just come into use.
 */
export type Action = "mark" | "wait" | "delete" | "keep";

export type Actions = ReadonlyMap<ZipId, Action>;

export function actionFor({ id, versions }: Garbage, marks: Marks, graceMs: number): Action {
  const mark = marks.get(id)?.value;
  if (mark === undefined || mark.state === "cancelled" || versions.some((one) => !mark.versions.includes(one)))
    return "mark";
  return mark.state === "deleting" || Date.now() - Date.parse(mark.time) >= graceMs ? "delete" : "wait";
}

/** Whether a build has taken the artifact back into use after that moment. */
export function wasAdopted(id: ZipId, marks: Marks, sinceMs: number): boolean {
  const mark = marks.get(id)?.value;
  return mark?.state === "cancelled" && Date.parse(mark.time) > sinceMs;
}

/** The marks of what is in use again. A cancelled one stays: its time is when the artifact was last adopted. */
export function marksInUse(marks: Marks, garbage: readonly Garbage[]): ZipId[] {
  const unreferenced = new Set(garbage.map(({ id }) => id));
  return [...marks].flatMap(([id, mark]) => (unreferenced.has(id) || mark?.value?.state === "cancelled" ? [] : id));
}

// Delete in small batches: a build that needs a zip which is being deleted waits only for a short time.
const BATCH = 100;

/** Carries out the actions. Resolves to the items that came into use meanwhile, and were kept. */
export async function collectGarbage<Item extends Garbage>(
  store: Store,
  collection: Collection<Item>,
  marks: Marks,
  actions: Actions,
): Promise<ZipId[]> {
  await store.deleteRecords((await collection.outdatedMarks()).map(markPath));
  const kept = new Set<ZipId>();
  const due = collection.garbage.filter(({ id }) => actions.get(id) !== "wait");
  const isDoomed = ({ id }: Item): boolean => actions.get(id) === "delete" && !kept.has(id);
  for (let start = 0; start < due.length; start += BATCH) {
    const batch = due.slice(start, start + BATCH);
    await mapConcurrently(batch, store.concurrency, async ({ kind, id, versions }) => {
      const state = actions.get(id) === "mark" ? "marked" : "deleting";
      if (!(await writeMark(store, id, { kind, state, versions }, marks.get(id)?.tag))) kept.add(id);
    });
    // Delete the records before the zip. Once the zip is gone, a build may upload it again and write new records.
    await collection.forget(batch.filter(isDoomed));
    // A build cancels a `deleting` mark that is so old that it takes this gc for dead.
    await mapConcurrently(batch.filter(isDoomed), store.concurrency, async ({ id }) => {
      if ((await readMark(store, id))?.value?.state === "cancelled") kept.add(id);
    });
    const doomed = batch.filter(isDoomed);
    for (const { id } of await collection.remove(doomed)) kept.add(id);
    await store.deleteRecords(doomed.map(({ id }) => markPath(id)));
  }
  return [...kept];
}
