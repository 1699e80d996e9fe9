import type { Zip } from "../archive/zip/zipper.ts";
import { Budget } from "../system/concurrency.ts";
import { ShipError } from "../system/errors.ts";
import { quote } from "../system/text.ts";
import { type StoredArtifact, withCopies, type ZipArtifact } from "./artifact.ts";
import type { Inventory, KnownVersion, ListedRecord, ListedZip, RawRecord, Store, ZipContent } from "./store.ts";

/** Where a package's zip must be. */
export interface Placement {
  /** By region. */
  stores: ReadonlyMap<string, Store>;
  /** Whether tfvars gets an entry for each region. */
  isList: boolean;
}

const BYTES_IN_FLIGHT = 64e6;

/** Puts each zip in the buckets of its package's regions, and keeps all records in the home store. */
export class RegionalStore implements Store {
  readonly location: string;
  readonly concurrency: number;
  readonly mayWrite: boolean;
  readonly #home: Store;
  readonly #all: readonly Store[];
  readonly #placements: ReadonlyMap<string, Placement>;
  readonly #copies = new Budget(BYTES_IN_FLIGHT);

  constructor(home: Store, others: readonly Store[], placements: ReadonlyMap<string, Placement>) {
    this.location = home.location;
    this.concurrency = home.concurrency;
    this.mayWrite = home.mayWrite;
    this.#home = home;
    this.#all = [home, ...others];
    this.#placements = placements;
  }

  /** If it may write, it copies a zip that only some buckets have. So adding a region builds nothing. */
  async findArtifact(name: string, digest: string, known?: KnownVersion): Promise<StoredArtifact | undefined> {
    const stores = this.#storesOf(name);
    const lookIn = (some: readonly Store[]): Promise<(StoredArtifact | undefined)[]> =>
      Promise.all(some.map((store) => store.findArtifact(name, digest, known)));
    const found = await lookIn(stores);
    if (found.every((copy) => copy !== undefined)) return this.#combine(name, found);
    if (!this.mayWrite) return undefined;
    // A record says that the zip exists, so the package may have been in another region then.
    const elsewhere = known ? this.#all.filter((store) => !stores.includes(store)) : [];
    const original = found.find(Boolean) ?? (await lookIn(elsewhere)).find(Boolean);
    return original && this.#combine(name, await this.#copyToAll(name, original, stores, found));
  }

  async zipSize(name: string, digest: string): Promise<number | undefined> {
    for (const store of new Set([...this.#storesOf(name), ...this.#all])) {
      const size = await store.zipSize(name, digest);
      if (size !== undefined) return size;
    }
    return undefined;
  }

  /** The first region decides whose bytes win, and the others get those. */
  async putArtifact(
    name: string,
    content: ZipContent,
    zip: Zip,
    onProgress?: (sent: number) => void,
  ): Promise<StoredArtifact> {
    const stores = this.#storesOf(name);
    const [first, ...rest] = stores as [Store, ...Store[]];
    const winner = await first.putArtifact(name, content, zip, onProgress);
    if (winner.hash !== zip.hash) return this.#combine(name, await this.#copyToAll(name, winner, stores, [winner]));
    const copies = [winner];
    for (const store of rest) copies.push(await store.putArtifact(name, { digest: content.digest }, zip, onProgress));
    return this.#combine(name, copies);
  }

  readArtifact(artifact: ZipArtifact): Promise<Buffer> {
    const folder =
      artifact.kind === "s3" && `s3://${artifact.bucket}/${artifact.key.split("/").slice(0, -2).join("/")}`;
    return this.#storeAt(folder || this.location).readArtifact(artifact);
  }

  placeholder(name: string, digest: string, hash: string): ZipArtifact {
    return this.#combine(
      name,
      this.#storesOf(name).map((store) => store.placeholder(name, digest, hash)),
    );
  }

  async inventory(): Promise<Inventory> {
    const all = await Promise.all(this.#all.map((store) => store.inventory()));
    return {
      zips: all.flatMap(({ zips }) => zips),
      formats: new Set(all.flatMap(({ formats }) => [...formats])),
      withRecords: new Set(all.flatMap(({ withRecords }) => [...withRecords])),
    };
  }

  hashIfOurs(zip: ListedZip): Promise<string | undefined> {
    return this.#storeAt(zip.location).hashIfOurs(zip);
  }

  async deleteZips(zips: readonly ListedZip[]): Promise<void> {
    for (const store of this.#all) await store.deleteZips(zips.filter(({ location }) => location === store.location));
  }

  async tidy(startedBeforeMs: number): Promise<void> {
    for (const store of this.#all) await store.tidy(startedBeforeMs);
  }

  readRecord(path: string): Promise<RawRecord | undefined> {
    return this.#home.readRecord(path);
  }

  writeRecord(path: string, content: Buffer, replacing?: string): Promise<boolean> {
    return this.#home.writeRecord(path, content, replacing);
  }

  listRecords(folder: string): Promise<ListedRecord[]> {
    return this.#home.listRecords(folder);
  }

  deleteRecords(paths: readonly string[]): Promise<void> {
    return this.#home.deleteRecords(paths);
  }

  /** Each once: several regions may share the local store. */
  #storesOf(name: string): Store[] {
    return [...new Set(this.#placements.get(name)?.stores.values() ?? [this.#home])];
  }

  #storeAt(location: string): Store {
    return this.#all.find((store) => store.location === location) ?? this.#home;
  }

  /** `found` has what some of `stores` hold already. */
  #copyToAll(
    name: string,
    original: StoredArtifact,
    stores: readonly Store[],
    found: readonly (StoredArtifact | undefined)[],
  ): Promise<StoredArtifact[]> {
    return this.#copies.spend(original.size, async () => {
      const { digest, hash, size } = original;
      const zip = { bytes: await this.readArtifact(original), hash, size };
      return Promise.all(stores.map((store, index) => found[index] ?? store.putArtifact(name, { digest }, zip)));
    });
  }

  /** `copies` has one for each of `#storesOf(name)`. */
  #combine<Copy extends ZipArtifact>(name: string, copies: readonly Copy[]): Copy {
    const [first] = copies as [Copy];
    const stores = this.#storesOf(name);
    const odd = copies.findIndex(({ hash }) => hash !== first.hash);
    if (odd !== -1) {
      throw new ShipError({
        code: "hash-mismatch",
        message: `the zip of ${quote(name)} has other bytes in ${stores[odd]?.location} than in ${stores[0]?.location}`,
        fix: `delete the versions of ${name}/${first.digest}.zip in the bucket that no function uses, and run this again`,
      });
    }
    const placement = this.#placements.get(name);
    if (!placement?.isList) return first;
    return withCopies([...placement.stores].map(([region, store]) => [region, copies[stores.indexOf(store)] as Copy]));
  }
}
