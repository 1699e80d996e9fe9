import * as z from "zod/mini";
import type { Store } from "../store.ts";
import { type Found, readRecord, writeRecord } from "./record.ts";

const markSchema = z.object({
  /** Absent for a zip. */
  kind: z.optional(z.enum(["image", "version"])),
  /**
   * gc writes `marked`. From there a build writes `cancelled`, or gc writes `deleting`: both conditionally, so exactly
   * one of them gets the zip.
   */
  state: z.enum(["marked", "cancelled", "deleting"]),
  /** Of the last change of state. */
  time: z.string(),
  /** A zip that is uploaded again is another version, which this mark does not cover. */
  versions: z.array(z.string()),
});

export type Mark = z.infer<typeof markSchema>;

/** A package's name and a digest, as `name/digest`. */
export type ZipId = `${string}/${string}`;

export function zipId(name: string, digest: string): ZipId {
  return `${name}/${digest}`;
}

export function partsOf(id: ZipId): [name: string, digest: string] {
  return id.split("/") as [string, string];
}

export function markPath(id: ZipId): string {
  return `marks/${id}.json`;
}

export async function listMarks(store: Store): Promise<Set<ZipId>> {
  const records = await store.listRecords("marks");
  return new Set(records.flatMap(({ path }) => (/^([\w-]+\/[0-9a-f]{64})\.json$/.exec(path)?.[1] as ZipId) ?? []));
}

export function readMark(store: Store, id: ZipId): Promise<Found<Mark> | undefined> {
  return readRecord(store, markPath(id), markSchema);
}

/** False if the mark is no longer the one tagged `replacing`. */
export function writeMark(
  store: Store,
  id: ZipId,
  mark: Omit<Mark, "time">,
  replacing: string | undefined,
): Promise<boolean> {
  return writeRecord(store, markPath(id), { ...mark, time: new Date().toISOString() }, replacing);
}
