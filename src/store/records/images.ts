import * as z from "zod/mini";
import type { ImageUri } from "../../aws/ecr/uri.ts";
import { mapConcurrently } from "../../system/concurrency.ts";
import { sha256 } from "../../system/hash.ts";
import type { Store } from "../store.ts";
import { digestSchema, type Found, readRecord, unlessOfDev, writeRecord } from "./record.ts";

const schema = z.object({ digest: digestSchema, dev: z.optional(z.boolean()) });

/** Which image each fingerprint of a package gave. Stacks may share a store, so each repository has its own records. */
export class ImageRecords {
  readonly #store: Store;
  readonly #folder: string;

  constructor(store: Store, name: string, repository: ImageUri) {
    this.#store = store;
    this.#folder = `images/${name}/${sha256(`${repository.account}/${repository.region}/${repository.name}`).slice(0, 16)}`;
  }

  pathOf(fingerprint: string): string {
    return `${this.#folder}/${fingerprint}.json`;
  }

  async read(fingerprint: string): Promise<Found<{ digest: string }> | undefined> {
    return unlessOfDev(this.#store, await readRecord(this.#store, this.pathOf(fingerprint), schema));
  }

  /** False if another writer was first. */
  write(fingerprint: string, digest: string, replacing: string | undefined): Promise<boolean> {
    return writeRecord(this.#store, this.pathOf(fingerprint), { digest, dev: this.#store.isDev }, replacing);
  }

  async fingerprintsByDigest(): Promise<Map<string, string[]>> {
    const listed = await this.#store.listRecords(this.#folder);
    const all = listed.flatMap(({ path }) => /^([0-9a-f]{64})\.json$/.exec(path)?.[1] ?? []);
    const records = await mapConcurrently(all, this.#store.concurrency, (fingerprint) =>
      readRecord(this.#store, this.pathOf(fingerprint), schema),
    );
    const byDigest = new Map<string, string[]>();
    for (const [index, fingerprint] of all.entries()) {
      const digest = records[index]?.value?.digest;
      if (digest !== undefined) byDigest.set(digest, [...(byDigest.get(digest) ?? []), fingerprint]);
    }
    return byDigest;
  }
}
