import { closeSync, openSync, readSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { crc32 } from "node:zlib";
import { sha256 } from "../system/hash.ts";
import { readSealedTable, writeSealed } from "../system/sealed-file.ts";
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
const READ_AHEAD = 256 * 1024;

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
  #buffer = new Uint8Array(0);
  #window = { zip: "", offset: 0, length: 0 };
  #open: { zip: string; descriptor: number } | undefined;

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
      const data = this.#bytesOf(entry);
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
    writeSealed(this.#indexPath(name), INDEX_LABEL, index, numbers);
    const previous = this.#previousZips.get(name);
    if (previous !== undefined && previous !== zip) rmSync(previous, { force: true });
  }

  /** Drops what points into a zip that turned out to be damaged. */
  forget(zip: string): void {
    for (const [hash, entry] of this.#entries) if (entry.zip === zip) this.#entries.delete(hash);
  }

  closeZip(): void {
    if (this.#open) closeSync(this.#open.descriptor);
    this.#open = undefined;
    this.#window = { zip: "", offset: 0, length: 0 };
  }

  #indexPath(name: string): string {
    return join(this.#folder, `${name}.index`);
  }

  // Entries are mostly wanted in the order they were written in, so one read serves many.
  #bytesOf({ zip, offset, length }: CachedEntry): Uint8Array {
    let window = this.#window;
    if (window.zip !== zip || offset < window.offset || offset + length > window.offset + window.length) {
      const isNext = window.zip === zip && offset >= window.offset && offset < window.offset + window.length + 4096;
      if (this.#open?.zip !== zip) {
        this.closeZip();
        this.#open = { zip, descriptor: openSync(zip, "r") };
      }
      const wanted = isNext ? Math.max(length, READ_AHEAD) : length;
      if (this.#buffer.length < wanted) this.#buffer = new Uint8Array(Math.max(wanted, READ_AHEAD));
      window = { zip, offset, length: readSync(this.#open.descriptor, this.#buffer, 0, wanted, offset) };
      this.#window = window;
    }
    const start = offset - window.offset;
    return new Uint8Array(this.#buffer.buffer, start, Math.min(length, window.length - start));
  }
}
