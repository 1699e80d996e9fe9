import * as z from "zod/mini";
import { codeOf, ShipError } from "../../system/errors.ts";
import { type Host, warn } from "../../system/progress.ts";
import { RECORDS_FOLDER, type Store } from "../store.ts";

const FORMAT = 1;

export const digestSchema = z.string().check(z.regex(/^[0-9a-f]{64}$/));

/** A record that exists. `value` is undefined if it is damaged; the tag still lets a writer replace it. */
export interface Found<T> {
  value: T | undefined;
  tag: string;
}

type RecordReader = Pick<Store, "location" | "readRecord">;

export async function readRecord<T>(
  store: RecordReader,
  path: string,
  schema: z.ZodMiniType<T>,
): Promise<Found<T> | undefined> {
  const raw = await store.readRecord(path);
  if (raw === undefined) return undefined;
  let data: { format?: unknown } | null;
  try {
    data = JSON.parse(raw.bytes.toString());
  } catch {
    return { value: undefined, tag: raw.tag };
  }
  if (typeof data?.format === "number" && data.format > FORMAT)
    throw newerFormat(recordLocation(store, path), data.format);
  return { value: data?.format === FORMAT ? schema.safeParse(data, { jitless: true }).data : undefined, tag: raw.tag };
}

/** To another kind of stack, a dev stack's record is like a damaged one: it builds its own, and replaces the record. */
export function unlessOfDev<T extends { dev?: boolean | undefined }>(
  store: Pick<Store, "isDev">,
  found: Found<T> | undefined,
): Found<T> | undefined {
  return found?.value?.dev && !store.isDev ? { value: undefined, tag: found.tag } : found;
}

/** For a record that was listed, and that the answer depends on. Undefined if it has been deleted since. */
export async function requireIntact<T>(
  store: RecordReader,
  path: string,
  schema: z.ZodMiniType<T>,
): Promise<T | undefined> {
  const found = await readRecord(store, path, schema);
  if (found === undefined || found.value !== undefined) return found?.value;
  throw new ShipError({
    code: "record-damaged",
    message: `the record ${recordLocation(store, path)} is damaged`,
    fix: "restore its previous version, or delete it",
  });
}

export function writeRecord(store: Store, path: string, value: object, replacing?: string): Promise<boolean> {
  return store.writeRecord(path, Buffer.from(`${JSON.stringify({ format: FORMAT, ...value }, null, 2)}\n`), replacing);
}

/** Runs a write that read-only credentials, or a bucket whose versioning is suspended, may skip. `what` completes "could not ...". */
export function warnIfReadOnly<T>(host: Host, what: string, write: () => Promise<T>): Promise<T | undefined> {
  return warnOn(["access-denied", "bucket-not-versioned"], host, what, write);
}

/** Runs a read of records that shape the report, never the artifacts. */
export function unlessUnreadable<T>(host: Host, what: string, read: () => Promise<T>): Promise<T | undefined> {
  return warnOn(["access-denied", "record-damaged"], host, what, read);
}

async function warnOn<T>(
  codes: readonly string[],
  host: Host,
  what: string,
  work: () => Promise<T>,
): Promise<T | undefined> {
  try {
    return await work();
  } catch (error) {
    if (!codes.includes(codeOf(error) ?? "")) throw error;
    warn(host, "record-unavailable", `could not ${what}: ${(error as ShipError).message}`);
    return undefined;
  }
}

export function newerFormat(what: string, format: number | string): ShipError {
  return new ShipError({
    code: "format-too-new",
    message: `${what} is in format ${format}, which a newer lambda-ship wrote; this one reads format ${FORMAT}`,
    fix: "upgrade lambda-ship",
  });
}

/** The folder of a stack's records. No stack can be called `_default`. */
export function stackFolder(stack: string | null): string {
  return stack ?? "_default";
}

function recordLocation(store: RecordReader, path: string): string {
  return `${store.location}/${RECORDS_FOLDER}/${path}`;
}
