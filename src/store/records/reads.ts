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

/** Newest first. They only say what to look at, so a wrong or lost one costs a build and changes no result. */
export async function readReadLists(store: Store, name: string): Promise<ReadList[]> {
  return (await readRecord(store, readListsPath(name), schema))?.value?.lists ?? [];
}

/** Writes nothing if the store has all of them. */
export async function addReadLists(store: Store, name: string, lists: readonly ReadList[]): Promise<void> {
  for (let tries = 0; tries < WRITE_ATTEMPTS && lists.length > 0; tries++) {
    const found = await readRecord(store, readListsPath(name), schema);
    const stored = found?.value?.lists ?? [];
    const known = new Set(stored.map((list) => JSON.stringify(list)));
    const added = lists.filter((list) => !known.has(JSON.stringify(list)));
    if (added.length === 0) return;
    const value = { lists: [...added, ...stored].slice(0, LISTS_KEPT) };
    if (await writeRecord(store, readListsPath(name), value, found?.tag)) return;
  }
}
