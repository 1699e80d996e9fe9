import { mkdirSync, renameSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { Budget } from "../system/concurrency.ts";
import { temporaryPathBeside } from "../system/files.ts";
import { type CachedEntry, checksumOf, EntryCache } from "./entry-cache.ts";
import type { InspectedFile } from "./inspector.ts";
import type { CompressedBatch, FileToCompress } from "./jobs.ts";
import type { Manifest } from "./manifest.ts";
import type { WorkerPool } from "./worker-pool.ts";
import { type Compressed, ZipWriter } from "./zip-writer.ts";

export interface ZipFile {
  path: string;
  size: number;
  /** Base64 SHA-256 of the zip: Lambda's `CodeSha256`. */
  hash: string;
}

/** A file's place in a batch that is being compressed. */
interface Pending {
  batch: Promise<Compressed[]>;
  index: number;
}

const LARGE_FILE = 2 * 1024 * 1024;

/** Turns manifests into zips, compressing only the content that no earlier zip holds. */
export class Zipper {
  readonly #pool: WorkerPool;
  readonly #cache: EntryCache;
  // One zip at a time: each keeps every core busy, and finds the entries of those before it.
  readonly #turn = new Budget(1);

  constructor(cacheDir: string, pool: WorkerPool) {
    this.#pool = pool;
    this.#cache = new EntryCache(cacheDir);
  }

  /** The zip stays in the cache until the package's next one replaces it. */
  zip(name: string, manifest: Manifest<InspectedFile>): Promise<ZipFile> {
    return this.#turn.spend(1, async () => {
      const path = this.#cache.zipPath(name, manifest.digest);
      const temporary = temporaryPathBeside(path);
      mkdirSync(dirname(path), { recursive: true });
      this.#cache.load(name);
      try {
        const { size, hash, entries } = await this.#write(temporary, path, manifest.entries);
        renameSync(temporary, path);
        this.#cache.save(name, path, entries);
        return { path, size, hash };
      } catch (error) {
        rmSync(temporary, { force: true });
        throw error;
      }
    });
  }

  async #write(
    temporary: string,
    zip: string,
    files: readonly InspectedFile[],
  ): Promise<{ size: number; hash: string; entries: CachedEntry[] }> {
    const pending = new Map<string, Pending>();
    let cached = this.#findOrCompress(files, pending);
    const entries: CachedEntry[] = [];
    const writer = new ZipWriter(temporary, files);
    const add = (file: InspectedFile, compressed: Compressed, checksum: number): void => {
      const offset = writer.add(file, compressed);
      entries.push({ hash: file.sha256, zip, offset, length: compressed.data.length, crc: compressed.crc, checksum });
    };
    try {
      while (entries.length < files.length) {
        const file = files[entries.length] as InspectedFile;
        const entry = cached[entries.length];
        const reused = entry && this.#cache.read(entry);
        if (entry && reused) {
          add(file, reused, entry.checksum);
        } else if (entry) {
          this.#cache.forget(entry.zip);
          cached = this.#findOrCompress(files, pending);
        } else {
          const { batch, index } = pending.get(file.sha256) as Pending;
          const compressed = (await batch)[index] as Compressed;
          add(file, compressed, checksumOf(compressed.data));
        }
      }
      return { ...writer.finish(), entries };
    } finally {
      writer.close();
      this.#cache.closeZip();
    }
  }

  /** Each file's entry in the cache. Those that have none are in `pending` afterwards. */
  #findOrCompress(files: readonly InspectedFile[], pending: Map<string, Pending>): (CachedEntry | undefined)[] {
    const missing = new Map<string, FileToCompress>();
    const cached = files.map(({ sha256, size, content }) => {
      const entry = this.#cache.get(sha256);
      if (entry === undefined && !pending.has(sha256)) {
        missing.set(sha256, { sha256, size, source: content instanceof Uint8Array ? content : content.location });
      }
      return entry;
    });
    // Large files go first, or the last of them would keep one core busy while the others idle.
    const weight = ({ size }: FileToCompress): number => (size < LARGE_FILE ? 0 : size);
    const ordered = [...missing.values()].sort((a, b) => weight(b) - weight(a));
    for (const input of this.#pool.batch("compress", ordered)) {
      const batch = this.#pool.run("compress", input).then(splitBatch);
      // The writer meets a failure when it reaches that batch, or stops at an earlier one.
      batch.catch(() => {});
      for (const [index, { sha256 }] of input.entries()) pending.set(sha256, { batch, index });
    }
    return cached;
  }
}

function splitBatch({ data, table }: CompressedBatch): Compressed[] {
  const files: Compressed[] = [];
  for (let at = 0, start = 0; at < table.length; at += 2) {
    const end = start + (table[at] as number);
    files.push({ data: data.subarray(start, end), crc: table[at + 1] as number });
    start = end;
  }
  return files;
}
