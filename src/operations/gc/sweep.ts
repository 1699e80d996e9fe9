import { type Mark, writeMark, type ZipId } from "../../store/records/marks.ts";
import type { Found } from "../../store/records/record.ts";
import type { ListedZip, Store } from "../../store/store.ts";

/** An artifact that nothing refers to. */
export interface Garbage {
  id: ZipId;
  /** The versions of its key that we wrote. */
  versions: ListedZip[];
  mark: Found<Mark> | undefined;
}

/** `mark`: first seen. `wait`: marked, within its grace. `delete`: marked for longer. `keep`: a build has just adopted it. */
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

/** Carries out `action`, and returns what happened instead if the mark changed in the meantime. */
export async function sweep(store: Store, { id, versions, mark }: Garbage, action: Action): Promise<Action> {
  if (action !== "mark" && action !== "delete") return action;
  const state = action === "mark" ? "marked" : "deleting";
  if (!(await writeMark(store, id, { state, versions: versions.map(({ version }) => version) }, mark?.tag)))
    return "keep";
  if (action === "delete") for (const zip of versions) await store.deleteZip(zip);
  return action;
}
