import type * as z from "zod/mini";
import { mapConcurrently } from "../../system/concurrency.ts";
import type { Store } from "../store.ts";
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
    const numbers = (await this.#numbers()).reverse().slice(0, max);
    const entries = await mapConcurrently(numbers, this.#store.concurrency, async (number) => {
      const entry = await this.#read(number);
      return entry ? [{ ...entry, number }] : [];
    });
    return entries.flat();
  }

  /** 0 for an empty log. */
  async lastNumber(): Promise<number> {
    return (await this.#numbers()).at(-1) ?? 0;
  }

  /** Appends `entry`, unless the newest entry says the same already. Resolves to the number of the one that does. */
  async append(entry: Entry, isRepeat?: (newest: Entry, number: number) => boolean): Promise<number> {
    for (let number = await this.lastNumber(); ; number++) {
      const newest = number > 0 && isRepeat ? await this.#read(number) : undefined;
      if (newest && isRepeat?.(newest, number)) return number;
      if (await writeRecord(this.#store, this.#path(number + 1), entry)) return number + 1;
    }
  }

  /** Adds fields to an entry. One that is gone or damaged is left as it is. */
  async complete(number: number, fields: Partial<Entry>): Promise<void> {
    const found = await readRecord(this.#store, this.#path(number), this.#schema);
    if (found?.value) await writeRecord(this.#store, this.#path(number), { ...found.value, ...fields }, found.tag);
  }

  async #numbers(): Promise<number[]> {
    const records = await this.#store.listRecords(this.#folder);
    return records.flatMap(({ path }) => (/^\d+\.json$/.test(path) ? Number.parseInt(path, 10) : []));
  }

  #read(number: number): Promise<Entry | undefined> {
    return requireIntact(this.#store, this.#path(number), this.#schema);
  }

  #path(number: number): string {
    return `${this.#folder}/${String(number).padStart(NUMBER_WIDTH, "0")}.json`;
  }
}
