import { type Mark, markPath, readMark, writeMark, type ZipId } from "../store/records/marks.ts";
import type { Found } from "../store/records/record.ts";
import type { ListedZip, Store } from "../store/store.ts";
import { mapConcurrently } from "../system/concurrency.ts";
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
const BATCH = 50;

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
    done.push(...(await mapConcurrently(marked, store.concurrency, (one) => remove(store, one))));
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

async function remove(store: Store, { garbage, action }: Planned): Promise<Planned> {
  if (action !== "delete") return { garbage, action };
  if ((await readMark(store, garbage.id))?.value?.state === "cancelled") return { garbage, action: "keep" };
  for (const zip of garbage.versions) await store.deleteZip(zip);
  await store.deleteRecord(markPath(garbage.id));
  return { garbage, action };
}
