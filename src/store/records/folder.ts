// Reads a folder of records with a number of requests that does not grow with it. The folder's index holds copies of
// its records. It is only a cache: a copy counts while the listing shows the same ETag, and other records are fetched.

import { brotliCompressSync, brotliDecompressSync, constants } from "node:zlib";
import type * as z from "zod/mini";
import { throwIfAborted } from "../../system/abort.ts";
import { mapConcurrently } from "../../system/concurrency.ts";
import { INDEX_FILE, type ListedRecord, type RawRecord, type Store } from "../store.ts";
import { requireIntact } from "./record.ts";

/** Up to this many records are read one by one. Beyond it the index is used, and written again. */
const MAX_LOOSE = 10;
const MAX_INDEX_BYTES = 64e6;
// Releases repeat each other, which only a large window sees.
const COMPRESSION = { params: { [constants.BROTLI_PARAM_QUALITY]: 4, [constants.BROTLI_PARAM_LGWIN]: 24 } };

type Index = { format: 1; records: [path: string, tag: string, text: string][] };

export class RecordFolder {
  /** Sorted by path. */
  readonly listed: readonly ListedRecord[];
  readonly #store: Store;
  readonly #folder: string;
  readonly #index: ListedRecord | undefined;

  private constructor(store: Store, folder: string, all: readonly ListedRecord[], names: RegExp) {
    this.#store = store;
    this.#folder = folder;
    this.listed = all.filter(({ path }) => names.test(path));
    this.#index = all.find(({ path }) => path === INDEX_FILE);
  }

  static async list(store: Store, folder: string, names: RegExp): Promise<RecordFolder> {
    return new RecordFolder(store, folder, await store.listRecords(folder), names);
  }

  /** One value for each of `records`; undefined for one that has been deleted since. */
  async read<T>(records: readonly ListedRecord[], schema: z.ZodMiniType<T>): Promise<(T | undefined)[]> {
    const raws = await this.#load(records);
    const { location } = this.#store;
    const parse = ({ path }: ListedRecord): Promise<T | undefined> =>
      requireIntact({ location, readRecord: async () => raws.get(path) }, `${this.#folder}/${path}`, schema);
    return Promise.all(records.map(parse));
  }

  /** For whoever adds a record, so that readers find few that the index lacks. */
  async updateIndex(): Promise<void> {
    const newer = this.listed.filter(({ tag, modifiedMs }) => tag && modifiedMs >= (this.#index?.modifiedMs ?? 0));
    if (this.#store.mayWrite && newer.length > MAX_LOOSE) await bestEffort(this.#load(this.listed));
  }

  async #load(records: readonly ListedRecord[]): Promise<Map<string, RawRecord | undefined>> {
    const store = this.#store;
    const copies = records.length > MAX_LOOSE ? await bestEffort(this.#readIndex()) : undefined;
    const raws = new Map<string, RawRecord | undefined>();
    const loose = records.filter(({ path, tag }) => tag === undefined || copies?.get(path)?.tag !== tag);
    for (const { path } of records) raws.set(path, copies?.get(path));
    await mapConcurrently(loose, store.concurrency, async ({ path }) => {
      raws.set(path, await store.readRecord(`${this.#folder}/${path}`));
    });
    // The local store's records have no tags, and need no index.
    const isWorthSaving = records.length === this.listed.length && loose.filter(({ tag }) => tag).length > MAX_LOOSE;
    if (store.mayWrite && isWorthSaving) await bestEffort(this.#writeIndex(raws));
    return raws;
  }

  async #readIndex(): Promise<Map<string, RawRecord> | undefined> {
    const raw = this.#index && (await this.#store.readRecord(`${this.#folder}/${INDEX_FILE}`));
    if (raw === undefined) return undefined;
    const text = brotliDecompressSync(raw.bytes, { maxOutputLength: 2 * MAX_INDEX_BYTES }).toString();
    const { format, records } = JSON.parse(text) as Index;
    return new Map(format === 1 ? records.map(([path, tag, copy]) => [path, { tag, bytes: Buffer.from(copy) }]) : []);
  }

  async #writeIndex(raws: ReadonlyMap<string, RawRecord | undefined>): Promise<void> {
    const index: Index = { format: 1, records: [] };
    let room = MAX_INDEX_BYTES;
    for (const { path } of this.listed.toSorted((a, b) => b.modifiedMs - a.modifiedMs)) {
      const raw = raws.get(path);
      room -= raw?.bytes.length ?? 0;
      if (raw && room >= 0) index.records.push([path, raw.tag, raw.bytes.toString()]);
    }
    const bytes = brotliCompressSync(JSON.stringify(index), COMPRESSION);
    await this.#store.writeRecord(`${this.#folder}/${INDEX_FILE}`, bytes, this.#index?.tag);
  }
}

/** An index that is damaged, or cannot be written, costs requests and nothing else. */
async function bestEffort<T>(work: Promise<T>): Promise<T | undefined> {
  try {
    return await work;
  } catch {
    throwIfAborted();
    return undefined;
  }
}
