import { renameSync, rmSync } from "node:fs";
import { temporaryPathBeside } from "../system/atomic-files.ts";
import { Budget } from "../system/concurrency.ts";
import { Compressor, type Content } from "./compressor.ts";
import type { InspectedFile } from "./inspector.ts";
import { LastZips } from "./last-zips.ts";
import type { Manifest, ManifestEntry } from "./manifest.ts";
import type { WorkerPool } from "./worker-pool.ts";
import { type ZipFile, ZipWriter } from "./zip-writer.ts";

/** Turns manifests into zips. */
export class Zipper {
  readonly #lastZips: LastZips;
  readonly #compressor: Compressor;
  // One zip at a time: each keeps every core busy, and memory holds the contents of few.
  readonly #turn = new Budget(1);

  constructor(cacheDir: string, pool: WorkerPool) {
    this.#lastZips = new LastZips(cacheDir);
    this.#compressor = new Compressor(pool, this.#lastZips);
  }

  /** Lets idle cores start on a zip that is not due yet. Writes nothing. */
  prepare(name: string, { entries }: Manifest<InspectedFile>): void {
    this.#compressor.prepare(name, entries);
  }

  /** The zip stays in the cache until the package's next one replaces it. */
  zip(name: string, { digest, entries }: Manifest<InspectedFile>): Promise<ZipFile> {
    return this.#turn.spend(1, async () => {
      const path = this.#lastZips.pathFor(name, digest);
      const temporary = temporaryPathBeside(path);
      try {
        const zip = { path, ...(await write(temporary, entries, this.#compressor.contentsOf(name, entries))) };
        renameSync(temporary, path);
        this.#lastZips.replace(name, zip, entries);
        return zip;
      } catch (error) {
        rmSync(temporary, { force: true });
        throw error;
      }
    });
  }
}

async function write(
  path: string,
  entries: readonly ManifestEntry[],
  contents: readonly Content[],
): Promise<Omit<ZipFile, "path">> {
  const writer = new ZipWriter(path, entries);
  try {
    for (let index = 0; index < entries.length; index++) {
      const content = contents[index] as Content;
      if (content.work) await content.work;
      writer.add(entries[index] as ManifestEntry, content);
    }
    return writer.finish();
  } finally {
    writer.close();
  }
}
