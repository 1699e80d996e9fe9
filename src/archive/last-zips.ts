import { readFileSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { sha256 } from "../system/hash.ts";
import { readSealed, writeCache } from "../system/sealed-file.ts";
import type { ManifestEntry } from "./manifest.ts";
import { type Compressed, readOwnZip, type ZipFile } from "./zip-writer.ts";

interface Index {
  zip: string;
  hash: string;
  /** The hex SHA-256 of each entry's content, end to end. */
  contents: string;
}

// Reuse gives the bytes that compressing again would, as long as this names the compressor and its level.
const INDEX_LABEL = "last zip 1 libdeflate-0.1.0 5";
const HASH_LENGTH = 64;

/** Keeps each package's last zip in the cache, where the next build finds most of its entries. */
export class LastZips {
  readonly #folder: string;
  /** From the indexes that have been read. */
  readonly #zipNames = new Map<string, string>();

  constructor(cacheDir: string) {
    this.#folder = join(cacheDir, "zips");
  }

  pathFor(name: string, digest: string): string {
    return join(this.#folder, `${name}.${digest}.zip`);
  }

  /** Offers no entry if the zip is gone or damaged. */
  forEachEntry(name: string, offer: (contentHash: string, entry: Compressed) => void): void {
    const index = this.#readIndex(name);
    if (index) this.#zipNames.set(name, index.zip);
    const bytes = index && this.#readZip(index);
    if (index === undefined || bytes === undefined) return;
    let at = 0;
    readOwnZip(bytes, (entry) => {
      offer(index.contents.slice(at, at + HASH_LENGTH), entry);
      at += HASH_LENGTH;
    });
  }

  /** Records the package's new zip, and drops the one before it. */
  replace(name: string, { path, hash }: ZipFile, entries: readonly ManifestEntry[]): void {
    const previous = this.#zipNames.get(name) ?? this.#readIndex(name)?.zip;
    this.#zipNames.delete(name);
    const index: Index = { zip: basename(path), hash, contents: entries.map((entry) => entry.sha256).join("") };
    writeCache(this.#indexPath(name), INDEX_LABEL, index);
    if (previous !== undefined && previous !== index.zip) rmSync(join(this.#folder, previous), { force: true });
  }

  #readZip({ zip, hash }: Index): Buffer | undefined {
    try {
      const bytes = readFileSync(join(this.#folder, zip));
      return sha256(bytes, "base64") === hash ? bytes : undefined;
    } catch {
      return undefined;
    }
  }

  #readIndex(name: string): Index | undefined {
    return readSealed<Index>(this.#indexPath(name), INDEX_LABEL);
  }

  #indexPath(name: string): string {
    return join(this.#folder, `${name}.index`);
  }
}
