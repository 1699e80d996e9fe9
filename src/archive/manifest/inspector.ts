import { Budget } from "../../system/concurrency.ts";
import type { Cache } from "../../system/files/cache.ts";
import { type DiskFile, type FileSummary, type PackageFile, sizeOf } from "../package-file.ts";
import { summaryOf } from "../read-file.ts";
import type { WorkerPool } from "../workers/pool.ts";
import { createManifest, type Manifest, type ManifestEntry } from "./manifest.ts";
import { StatCache } from "./stat-cache.ts";

export interface InspectedFile extends ManifestEntry, PackageFile, FileSummary {}

/** Turns file lists into manifests, reading only the files that the stat cache does not know. */
export class Inspector {
  readonly #cache: Cache;
  readonly #pool: WorkerPool;
  // One list at a time, so that a file which two packages share is read for the first only.
  readonly #oneAtATime = new Budget(1);

  constructor(cache: Cache, pool: WorkerPool) {
    this.#cache = cache;
    this.#pool = pool;
  }

  /** Fills in the hash and format of each file that is on disk. */
  inspect(files: readonly PackageFile[]): Promise<void> {
    return this.#oneAtATime.spend(1, () => this.#summarizeAll(files));
  }

  async manifestOf(files: readonly PackageFile[]): Promise<Manifest<InspectedFile>> {
    await this.inspect(files);
    return createManifest(
      files.map((file) => {
        const { path, kind, executable, content } = file;
        const { sha256, format } =
          content instanceof Uint8Array ? summaryOf(content) : (content.summary as FileSummary);
        return { path, kind, executable, sha256, size: sizeOf(file), format, content };
      }),
    );
  }

  async #summarizeAll(files: readonly PackageFile[]): Promise<void> {
    const byScan = new Map<string | undefined, DiskFile[]>();
    for (const { content } of files) {
      if (content instanceof Uint8Array || content.summary) continue;
      const group = byScan.get(content.scan);
      if (group) group.push(content);
      else byScan.set(content.scan, [content]);
    }
    for (const [scan, group] of byScan) {
      const cache = scan === undefined ? undefined : new StatCache(this.#cache, scan, group);
      cache?.recall();
      const unknown = group.filter((file) => file.summary === undefined);
      if (unknown.length === 0) continue;
      const readAtMs = Date.now();
      await this.#read(unknown);
      cache?.save(unknown, readAtMs);
    }
  }

  async #read(files: readonly DiskFile[]): Promise<void> {
    await Promise.all(
      this.#pool.batch("inspect", files).map(async (batch) => {
        const input = batch.map(({ location, size }) => ({ location, size }));
        const summary = await this.#pool.run("inspect", input);
        for (const [index, file] of batch.entries()) file.summary = summary[index];
      }),
    );
  }
}
