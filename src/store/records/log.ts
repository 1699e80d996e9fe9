import type * as z from "zod/mini";
import type { ListedRecord, Store } from "../store.ts";
import { RecordFolder } from "./folder.ts";
import { readRecord, requireIntact, writeRecord } from "./record.ts";

const NUMBER_WIDTH = 10;

/**
 * A list of records that only grows. It is ordered by number, not by time. A conditional write takes the next number.
 */
export class Log<Entry extends object> {
  readonly #store: Store;
  readonly #folder: string;
  readonly #schema: z.ZodMiniType<Entry>;

  constructor(store: Store, folder: string, schema: z.ZodMiniType<Entry>) {
    this.#store = store;
    this.#folder = folder;
    this.#schema = schema;
  }

  /** Newest first. */
  async latest(max = Number.POSITIVE_INFINITY): Promise<(Entry & { number: number })[]> {
    const folder = await this.#list();
    const records = folder.listed.toReversed().slice(0, max);
    const entries = await folder.read(records, this.#schema);
    return entries.flatMap((entry, index) => (entry ? [{ ...entry, number: numberOf(records[index]) }] : []));
  }

  /** 0 for an empty log. */
  async lastNumber(): Promise<number> {
    return numberOf((await this.#list()).listed.at(-1));
  }

  /** Appends `entry`, unless the newest entry says the same already. Resolves to the number of the one that does. */
  async append(entry: Entry, isRepeat?: (newest: Entry, number: number) => boolean): Promise<number> {
    const folder = await this.#list();
    for (let number = numberOf(folder.listed.at(-1)); ; number++) {
      const newest = number > 0 && isRepeat ? await this.#read(number) : undefined;
      if (newest && isRepeat?.(newest, number)) return number;
      if (!(await writeRecord(this.#store, this.#path(number + 1), entry))) continue;
      await folder.updateIndex();
      return number + 1;
    }
  }

  /** Appends `entry` if `last` is still the number of the newest one. For a log that is never read whole. */
  appendAfter(last: number, entry: Entry): Promise<boolean> {
    return writeRecord(this.#store, this.#path(last + 1), entry);
  }

  /** Adds fields to an entry. One that is gone or damaged is left as it is. */
  async complete(number: number, fields: Partial<Entry>): Promise<void> {
    const found = await readRecord(this.#store, this.#path(number), this.#schema);
    if (found?.value) await writeRecord(this.#store, this.#path(number), { ...found.value, ...fields }, found.tag);
  }

  #list(): Promise<RecordFolder> {
    return RecordFolder.list(this.#store, this.#folder, /^\d+\.json$/);
  }

  #read(number: number): Promise<Entry | undefined> {
    return requireIntact(this.#store, this.#path(number), this.#schema);
  }

  #path(number: number): string {
    return `${this.#folder}/${String(number).padStart(NUMBER_WIDTH, "0")}.json`;
  }
}

function numberOf(record: ListedRecord | undefined): number {
  return record ? Number.parseInt(record.path, 10) : 0;
}
