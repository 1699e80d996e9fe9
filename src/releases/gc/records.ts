import { accountOf } from "../../aws/clients.ts";
import { contentsPath } from "../../store/records/contents.ts";
import {
  attemptSchema,
  type DeployedFunction,
  deploymentSchema,
  type LogEntryPlace,
  listLogEntries,
  rollbackSchema,
} from "../../store/records/deployments.ts";
import { fingerprintPath, listFingerprints } from "../../store/records/fingerprints.ts";
import { manifestPath } from "../../store/records/manifests.ts";
import { partsOf, type ZipId, zipId } from "../../store/records/marks.ts";
import { requireIntact } from "../../store/records/record.ts";
import { type Release, releaseSchema } from "../../store/records/releases.ts";
import type { Store } from "../../store/store.ts";
import { mapConcurrently } from "../../system/concurrency.ts";
import { compareText } from "../../system/text.ts";

export interface StoredRelease extends Release {
  path: string;
  /** The stack's folder. */
  folder: string;
}

export interface StoredLogEntry extends LogEntryPlace {
  /** The release that was deployed, attempted, or rolled back from. */
  release: string;
  /** The release that it set out to run. */
  aim: string;
  time: string;
  functions: readonly DeployedFunction[];
}

/** The releases and logs of every stack that shares the store. */
export interface StoreRecords {
  /** Newest first. */
  releases: StoredRelease[];
  /** Newest first within a log. */
  logs: StoredLogEntry[];
}

/** Fails on any record that cannot be read: it might be the one that protects a zip. */
export async function readAllRecords(store: Store): Promise<StoreRecords> {
  const listed = (await store.listRecords("releases")).filter(({ path }) => /^[^/]+\/[0-9a-f]{12}\.json$/.test(path));
  const releases = await mapConcurrently(listed, store.concurrency, async ({ path }) => {
    const release = await requireIntact(store, `releases/${path}`, releaseSchema);
    return release ? [{ ...release, path: `releases/${path}`, folder: path.slice(0, path.indexOf("/")) }] : [];
  });
  const logs = await mapConcurrently(await listLogEntries(store), store.concurrency, (place) =>
    readEntry(store, place),
  );
  return { releases: releases.flat().sort((a, b) => compareText(b.time, a.time)), logs: logs.flat().reverse() };
}

async function readEntry(store: Store, place: LogEntryPlace): Promise<StoredLogEntry[]> {
  if (place.log === "rolled-back") {
    const entry = await requireIntact(store, place.path, rollbackSchema);
    return entry ? [{ ...place, release: entry.from, aim: entry.to, time: entry.time, functions: [] }] : [];
  }
  const entry = await (place.log === "attempts"
    ? requireIntact(store, place.path, attemptSchema)
    : requireIntact(store, place.path, deploymentSchema));
  if (entry === undefined) return [];
  const { release, time, functions = [] } = entry;
  return [{ ...place, release, aim: release, time, functions }];
}

/** The newest deployment to each Terraform workspace and account: people apply one state's name in several. */
export function currentDeployments({ logs }: StoreRecords): StoredLogEntry[] {
  const newest = new Map<string, StoredLogEntry>();
  for (const entry of logs.filter(({ log }) => log === "deployed")) {
    const accounts = [...new Set(entry.functions.map(({ arn }) => accountOf(arn)))];
    const places = accounts.map((account) => `${entry.destination} ${account}`);
    // An entry without functions stands for the whole workspace, until a later one replaces it.
    for (const place of [entry.destination, ...places]) if (!newest.has(place)) newest.set(place, entry);
  }
  return [...new Set(newest.values())];
}

export function zipsOf({ packages }: Release): ZipId[] {
  return Object.entries(packages).map(([name, { digest }]) => zipId(name, digest));
}

/** The hash of each object version that a release names. We wrote those, so S3 need not be asked. */
export function hashesByVersion({ releases }: StoreRecords): Map<string, string> {
  const zips = releases.flatMap(({ packages }) => Object.values(packages));
  return new Map(
    zips.flatMap((zip) => ("hash" in zip && zip.version ? [[`${zip.digest} ${zip.version}`, zip.hash]] : [])),
  );
}

/** Finds and removes the records that point at zips. */
export class RecordDropper {
  readonly #store: Store;
  readonly #records: StoreRecords;
  readonly #fingerprints = new Map<string, ReturnType<typeof listFingerprints>>();
  readonly #logged: ReadonlySet<string>;
  readonly #dropped = new Set<string>();

  constructor(store: Store, records: StoreRecords) {
    this.#store = store;
    this.#records = records;
    this.#logged = new Set(
      records.logs.flatMap(({ folder, release, aim }) => [`${folder}/${release}`, `${folder}/${aim}`]),
    );
  }

  /** The log is never trimmed, and a release that it names keeps its record: that has the commit and the digests. */
  async drop(ids: readonly ZipId[]): Promise<void> {
    const store = this.#store;
    const releases = this.#records.releases.filter(
      (release) =>
        !this.#logged.has(`${release.folder}/${release.id}`) && zipsOf(release).some((id) => ids.includes(id)),
    );
    const ofZips = await mapConcurrently(ids, store.concurrency, (id) => this.#recordsOf(id));
    const left = [...releases.map(({ path }) => path), ...ofZips.flat()].filter((path) => !this.#dropped.has(path));
    for (const path of left) this.#dropped.add(path);
    await store.deleteRecords(left);
  }

  async #recordsOf(id: ZipId): Promise<string[]> {
    const [name, digest] = partsOf(id);
    const listing = this.#fingerprints.get(name) ?? listFingerprints(this.#store, name);
    this.#fingerprints.set(name, listing);
    const own = (await listing).filter(({ value }) => value?.digest === digest);
    return [
      ...own.map(({ fingerprint }) => fingerprintPath(name, fingerprint)),
      contentsPath(name, digest),
      manifestPath(name, digest),
    ];
  }
}
