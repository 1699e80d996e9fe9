import * as z from "zod/mini";
import type { Store } from "../store.ts";
import { readRecord, writeRecord } from "./record.ts";

/** What a builder's tool looked at in one build. */
export type ReadList = readonly (readonly string[])[];

// Enough for the branches in use. A build whose list was dropped runs again, and finds its fingerprint then.
const LISTS_KEPT = 8;
const WRITE_ATTEMPTS = 3;

const schema = z.object({ lists: z.array(z.array(z.array(z.string()))) });

export function readListsPath(name: string): string {
  return `reads/${name}.json`;
}

export interface StoredLists {
  /** Newest first. They only say what to look at, so a wrong or lost one costs a build and changes no result. */
  lists: ReadList[];
  /** Of the record, if there is one. */
  tag: string | undefined;
}

export async function readReadLists(store: Store, name: string): Promise<StoredLists> {
  const found = await readRecord(store, readListsPath(name), schema);
  return { lists: found?.value?.lists ?? [], tag: found?.tag };
}

/** Writes nothing if the store has all of them. `seen` is what it had a moment ago, and saves asking again. */
export async function addReadLists(
  store: Store,
  name: string,
  lists: readonly ReadList[],
  seen?: StoredLists,
): Promise<void> {
  for (let tries = 0; tries < WRITE_ATTEMPTS && lists.length > 0; tries++) {
    const stored = (tries === 0 && seen) || (await readReadLists(store, name));
    const known = new Set(stored.lists.map((list) => JSON.stringify(list)));
    const added = lists.filter((list) => !known.has(JSON.stringify(list)));
    if (added.length === 0) return;
    const value = { lists: [...added, ...stored.lists].slice(0, LISTS_KEPT) };
    if (await writeRecord(store, readListsPath(name), value, stored.tag)) return;
  }
}
