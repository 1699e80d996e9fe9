import { rmSync } from "node:fs";
import { basename, join } from "node:path";
import { crc32 } from "node:zlib";
import { sha256 } from "../system/hash.ts";
import { readSealedTable, writeCache } from "../system/sealed-file.ts";
import { RangeReader } from "./range-reader.ts";
import type { Compressed } from "./zip-writer.ts";

/** Where a zip that we wrote holds the compressed form of some content. */
export interface CachedEntry {
  /** Of the content. */
  hash: string;
  zip: string;
  offset: number;
  length: number;
  crc: number;
  /** Of the compressed bytes. */
  checksum: number;
}

/** Its table has a row for each hash: offset, length, CRC, checksum. */
interface Index {
  zip: string;
  /** Hex SHA-256s, end to end. */
  hashes: string;
}

// Reuse gives the bytes that compressing again would, as long as this names the compressor and its level.
const INDEX_LABEL = "entries 1 libdeflate-0.1.0 5";
const MOST_REMEMBERED = 100_000;

// zlib.crc32 came with Node 20.15.
export const checksumOf: (data: Uint8Array) => number =
  crc32 ?? ((data) => Number.parseInt(sha256(data).slice(0, 8), 16));

/** Compressed entries by content hash, from each package's last zip and from the zips of this run. */
export class EntryCache {
  readonly #folder: string;
  readonly #entries = new Map<string, CachedEntry>();
  readonly #previousZips = new Map<string, string>();
  /** The entries of the zip just saved. Only a next zip needs them by hash. */
  #latest: readonly CachedEntry[] = [];
  readonly #reader = new RangeReader();

  constructor(cacheDir: string) {
    this.#folder = join(cacheDir, "zips");
  }

  zipPath(name: string, digest: string): string {
    return join(this.#folder, `${name}.${digest}.zip`);
  }

  /** Makes the entries of the package's last zip available. */
  load(name: string): void {
    if (this.#entries.size > MOST_REMEMBERED) this.#entries.clear();
    for (const entry of this.#latest) this.#entries.set(entry.hash, entry);
    this.#latest = [];
    const index = readSealedTable<Index>(this.#indexPath(name), INDEX_LABEL);
    if (index === undefined) return;
    const zip = join(this.#folder, index.value.zip);
    this.#previousZips.set(name, zip);
    const { numbers } = index;
    for (let row = 0, at = 0; at < numbers.length; row++) {
      const hash = index.value.hashes.slice(row * 64, (row + 1) * 64);
      this.#entries.set(hash, {
        hash,
        zip,
        offset: numbers[at++] as number,
        length: numbers[at++] as number,
        crc: numbers[at++] as number,
        checksum: numbers[at++] as number,
      });
    }
  }

  get(hash: string): CachedEntry | undefined {
    return this.#entries.get(hash);
  }

  /** Undefined if the zip is gone or damaged. The bytes are valid until the next call. */
  read(entry: CachedEntry): Compressed | undefined {
    try {
      const data = this.#reader.read(entry.zip, entry.offset, entry.length);
      return data.length === entry.length && checksumOf(data) === entry.checksum ? { data, crc: entry.crc } : undefined;
    } catch {
      return undefined;
    }
  }

  /** Records the package's new zip, and drops the one before it. */
  save(name: string, zip: string, entries: readonly CachedEntry[]): void {
    const numbers = new Float64Array(entries.length * 4);
    let at = 0;
    const hashes = entries.map((entry) => {
      numbers[at++] = entry.offset;
      numbers[at++] = entry.length;
      numbers[at++] = entry.crc;
      numbers[at++] = entry.checksum;
      return entry.hash;
    });
    this.#latest = entries;
    const index: Index = { zip: basename(zip), hashes: hashes.join("") };
    writeCache(this.#indexPath(name), INDEX_LABEL, index, numbers);
    const previous = this.#previousZips.get(name);
    if (previous !== undefined && previous !== zip) rmSync(previous, { force: true });
  }

  /** Drops what points into a zip that turned out to be damaged. */
  forget(zip: string): void {
    for (const [hash, entry] of this.#entries) if (entry.zip === zip) this.#entries.delete(hash);
  }

  closeZip(): void {
    this.#reader.close();
  }

  #indexPath(name: string): string {
    return join(this.#folder, `${name}.index`);
  }
}
