import * as z from "zod/mini";
import { mapConcurrently } from "../../system/concurrency.ts";
import type { StoredArtifact, ZipArtifact } from "../artifact.ts";
import type { ListedRecord, Store } from "../store.ts";
import { type Maker, makerSchema } from "./origin.ts";
import { type Pin, pinSchema } from "./pins.ts";
import { type Found, readRecord, unlessOfDev, writeRecord } from "./record.ts";
import { referenceTo, zipReferenceSchema } from "./zip-reference.ts";

// S3's times are in whole seconds, and come from many servers.
const CLOCK_SLACK_MS = 2_000;

const warningSchema = z.object({ code: z.string(), message: z.string() });
const needSchema = z.object({
  kind: z.enum(["module", "library", "class"]),
  name: z.string(),
  /** The file or setting that asks for it. */
  by: z.string(),
  /** Whether the function cannot start without it. */
  isCertain: z.boolean(),
  fix: z.string(),
});
const schema = z.extend(zipReferenceSchema, {
  warnings: z.optional(z.array(warningSchema)),
  needs: z.optional(z.array(needSchema)),
  pin: z.optional(pinSchema),
  /** Whether a `dev: true` stack built it. */
  dev: z.optional(z.boolean()),
  builtBy: z.optional(makerSchema),
});

/** What a builder said while it ran. A build that finds the record says it again. */
export type BuildWarning = z.infer<typeof warningSchema>;
/** What a zip needs, and only a layer could have. */
export type Need = z.infer<typeof needSchema>;
export type FingerprintRecord = z.infer<typeof schema>;

/** What a record says besides its zip. */
interface BuildNotes {
  warnings?: readonly BuildWarning[];
  needs?: readonly Need[];
  pin?: Pin | undefined;
  builtBy?: Maker | undefined;
}

export function fingerprintPath(name: string, fingerprint: string): string {
  return `fingerprints/${name}/${fingerprint}.json`;
}

export async function readFingerprint(
  store: Store,
  name: string,
  fingerprint: string,
): Promise<Found<FingerprintRecord> | undefined> {
  return unlessOfDev(store, await readRecord(store, fingerprintPath(name, fingerprint), schema));
}

/** False if another writer was first. */
export function writeFingerprint(
  store: Store,
  name: string,
  fingerprint: string,
  artifact: ZipArtifact,
  replacing?: string,
  { warnings = [], needs = [], pin, builtBy }: BuildNotes = {},
): Promise<boolean> {
  const record = {
    ...referenceTo(artifact),
    ...(warnings.length > 0 && { warnings }),
    ...(needs.length > 0 && { needs }),
    pin,
    dev: store.isDev,
    builtBy,
  };
  return writeRecord(store, fingerprintPath(name, fingerprint), record, replacing);
}

export type ListedFingerprint = Found<FingerprintRecord> & { fingerprint: string };

/** Every fingerprint of a package. A damaged one has no `value`. */
export async function listFingerprints(store: Store, name: string): Promise<ListedFingerprint[]> {
  return readAll(store, name, await store.listRecords(`fingerprints/${name}`));
}

/** The fingerprints that stand for this zip. They were written after it, so the older ones need not be read. */
export async function fingerprintsOf(
  store: Store,
  name: string,
  artifact: StoredArtifact,
): Promise<ListedFingerprint[]> {
  const listed = await store.listRecords(`fingerprints/${name}`);
  const isLater = ({ modifiedMs }: ListedRecord): boolean => modifiedMs >= (artifact.storedMs ?? 0) - CLOCK_SLACK_MS;
  const among = async (records: readonly ListedRecord[]): Promise<ListedFingerprint[]> =>
    (await readAll(store, name, records)).filter(
      (found) => unlessOfDev(store, found)?.value?.digest === artifact.digest,
    );
  const found = await among(listed.filter(isLater));
  // A zip that was copied from another bucket is younger than its records.
  return found.length > 0 ? found : among(listed.filter((record) => !isLater(record)));
}

async function readAll(store: Store, name: string, listed: readonly ListedRecord[]): Promise<ListedFingerprint[]> {
  const fingerprints = listed.flatMap(({ path }) => /^([0-9a-f]{64})\.json$/.exec(path)?.[1] ?? []);
  const records = await mapConcurrently(fingerprints, store.concurrency, async (fingerprint) => {
    const found = await readRecord(store, fingerprintPath(name, fingerprint), schema);
    return found ? [{ ...found, fingerprint }] : [];
  });
  return records.flat();
}
