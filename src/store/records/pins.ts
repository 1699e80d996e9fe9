// What a package's own files leave open, such as the version of an indirect dependency, is decided once for the team.

import { isDeepStrictEqual } from "node:util";
import * as z from "zod/mini";
import type { Store } from "../store.ts";
import { digestSchema, readRecord, writeRecord } from "./record.ts";

const versionsSchema = z.record(z.string(), z.string());

/** `key` is a hash of what was asked for: the requirements, or go.mod. */
export const pinSchema = z.object({ key: digestSchema, versions: versionsSchema });

const schema = z.object({
  versions: versionsSchema,
  time: z.string(),
  /** Whether `--refresh` or `promote` set it, so that a zip from before may have other versions. */
  isMoved: z.boolean(),
});

/** By name. */
export type Versions = Readonly<Record<string, string>>;
export type Pin = { key: string; versions: Versions };
export type StoredPin = z.infer<typeof schema>;

/** What a `dev: true` stack pins serves no other kind of stack. */
export interface PinOwner {
  name: string;
  isDev: boolean;
}

const WRITE_ATTEMPTS = 3;

/** A dev stack follows the others, until it refreshes by itself. */
export async function readPin(store: Store, { name, isDev }: PinOwner, key: string): Promise<StoredPin | undefined> {
  const read = async (ofDev: boolean): Promise<StoredPin | undefined> =>
    (await readRecord(store, pathOf({ name, isDev: ofDev }, key), schema))?.value;
  const [trusted, own] = await Promise.all([read(false), isDev ? read(true) : undefined]);
  return trusted === undefined || (own?.isMoved && own.time > trusted.time) ? own : trusted;
}

/** Whether anything was ever pinned for the package, under any key. */
export async function hasPins(store: Store, { name, isDev }: PinOwner): Promise<boolean> {
  return (await store.listRecords(`pins/${name}`)).some(({ path }) => isDev || !path.endsWith(".dev.json"));
}

/** The first pin stays, unless this one `moves` it. */
export async function writePin(
  store: Store,
  owner: PinOwner,
  { key, versions }: Pin,
  { moves }: { moves: boolean },
): Promise<void> {
  const path = pathOf(owner, key);
  for (let tries = 0; tries < WRITE_ATTEMPTS; tries++) {
    const [current, found] = await Promise.all([readPin(store, owner, key), readRecord(store, path, schema)]);
    if (current && (!moves || isDeepStrictEqual(current.versions, versions))) return;
    if (await writeRecord(store, path, { versions, time: new Date().toISOString(), isMoved: moves }, found?.tag))
      return;
  }
}

/** Whether a zip that was built with `used` is what a build would give now. One from before pins has none. */
export function fitsPin(used: Pin | undefined, current: StoredPin | undefined): boolean {
  return current === undefined || (used ? isDeepStrictEqual(used.versions, current.versions) : !current.isMoved);
}

function pathOf({ name, isDev }: PinOwner, key: string): string {
  return `pins/${name}/${key}${isDev ? ".dev" : ""}.json`;
}
