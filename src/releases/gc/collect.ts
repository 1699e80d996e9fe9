import { type Mark, markPath, readMark, writeMark, type ZipId } from "../../store/records/marks.ts";
import type { Found } from "../../store/records/record.ts";
import type { ListedZip, Store } from "../../store/store.ts";
import { mapConcurrently } from "../../system/concurrency.ts";
import type { RecordDropper } from "./records.ts";

/** An artifact that nothing refers to. */
export interface Garbage {
  id: ZipId;
  /** The versions of its key that we wrote. */
  versions: ListedZip[];
  mark: Found<Mark> | undefined;
}

/**
 * `mark`: first seen. `wait`: marked, within its grace. `delete`: marked for longer. `keep`: a build has just adopted
 * it.
 */
export type Action = "mark" | "wait" | "delete" | "keep";

export function actionFor({ versions, mark: found }: Garbage, graceMs: number): Action {
  const mark = found?.value;
  if (
    mark === undefined ||
    mark.state === "cancelled" ||
    versions.some(({ version }) => !mark.versions.includes(version))
  )
    return "mark";
  return mark.state === "deleting" || Date.now() - Date.parse(mark.time) >= graceMs ? "delete" : "wait";
}

export interface Planned {
  garbage: Garbage;
  action: Action;
}

// Delete in small batches: a build that needs a zip which is being deleted waits only for a short time.
const BATCH = 100;

/** Carries out the actions. Each result says what happened instead, if the mark changed in the meantime. */
export async function collectGarbage(
  store: Store,
  planned: readonly Planned[],
  records: RecordDropper,
): Promise<Planned[]> {
  const done: Planned[] = [];
  for (let start = 0; start < planned.length; start += BATCH) {
    const marked = await mapConcurrently(planned.slice(start, start + BATCH), store.concurrency, (one) =>
      mark(store, one),
    );
    // Delete the records before the zip. Once the zip is gone, a build may upload it again and write new records.
    await records.drop(marked.filter(({ action }) => action === "delete").map(({ garbage }) => garbage.id));
    const final = await mapConcurrently(marked, store.concurrency, (one) => unlessCancelled(store, one));
    const doomed = final.filter(({ action }) => action === "delete").map(({ garbage }) => garbage);
    await store.deleteZips(doomed.flatMap(({ versions }) => versions));
    await store.deleteRecords(doomed.map(({ id }) => markPath(id)));
    done.push(...final);
  }
  return done;
}

async function mark(store: Store, { garbage, action }: Planned): Promise<Planned> {
  if (action !== "mark" && action !== "delete") return { garbage, action };
  const state = action === "mark" ? "marked" : "deleting";
  const versions = garbage.versions.map(({ version }) => version);
  return {
    garbage,
    action: (await writeMark(store, garbage.id, { state, versions }, garbage.mark?.tag)) ? action : "keep",
  };
}

/** A build cancels a `deleting` mark that is so old that it takes this gc for dead. */
async function unlessCancelled(store: Store, { garbage, action }: Planned): Promise<Planned> {
  const isCancelled = action === "delete" && (await readMark(store, garbage.id))?.value?.state === "cancelled";
  return { garbage, action: isCancelled ? "keep" : action };
}
