import { closeSync, openSync, rmSync, writeFileSync } from "node:fs";
import { renameOver, temporaryPathBeside } from "../../files/atomic.ts";
import { Budget } from "../../system/concurrency.ts";
import type { InspectedFile } from "../manifest/inspector.ts";
import { type Manifest, type ManifestEntry, unzippedSize } from "../manifest/manifest.ts";
import type { WorkerPool } from "../workers/pool.ts";
import { Compressor, type Content } from "./compressor.ts";
import { LastZips } from "./last-zips.ts";
import { type Written, ZipWriter } from "./writer.ts";

/** A zip in the cache stays there until the package's next one replaces it. */
export type Zip = Written & ({ path: string } | { bytes: Buffer });

// Below this, compressing again is quicker than keeping the zip.
const WORTH_KEEPING = 32_000;

/** Turns manifests into zips. */
export class Zipper {
  readonly #lastZips: LastZips;
  readonly #compressor: Compressor;
  // One zip at a time: each keeps every core busy, and memory holds the contents of few.
  readonly #oneAtATime = new Budget(1);

  constructor(cacheDir: string, pool: WorkerPool) {
    this.#lastZips = new LastZips(cacheDir);
    this.#compressor = new Compressor(pool, this.#lastZips);
  }

  /** Lets idle cores start on a zip that is not due yet. Writes nothing. */
  prepare(name: string, { entries }: Manifest<InspectedFile>): void {
    this.#compressor.prepare(name, entries);
  }

  zip(name: string, manifest: Manifest<InspectedFile>): Promise<Zip> {
    return this.#oneAtATime.spend(1, () => {
      const contents = this.#compressor.contentsOf(name, manifest.entries);
      return unzippedSize(manifest.entries) < WORTH_KEEPING
        ? zipInMemory(manifest, contents)
        : this.#zipIntoCache(name, manifest, contents);
    });
  }

  async #zipIntoCache(name: string, manifest: Manifest, contents: readonly Content[]): Promise<Zip> {
    const path = this.#lastZips.pathFor(name, manifest.digest);
    const temporary = temporaryPathBeside(path);
    const descriptor = openSync(temporary, "wx");
    try {
      const written = await write(manifest, contents, (piece) => writeFileSync(descriptor, piece)).finally(() =>
        closeSync(descriptor),
      );
      renameOver(temporary, path);
      this.#lastZips.replace(name, path, written.hash, manifest.entries);
      return { ...written, path };
    } catch (error) {
      rmSync(temporary, { force: true });
      throw error;
    }
  }
}

async function zipInMemory(manifest: Manifest, contents: readonly Content[]): Promise<Zip> {
  const pieces: Buffer[] = [];
  const written = await write(manifest, contents, (piece) => pieces.push(Buffer.from(piece)));
  return { ...written, bytes: Buffer.concat(pieces) };
}

async function write(
  { entries }: Manifest,
  contents: readonly Content[],
  sink: (piece: Uint8Array) => void,
): Promise<Written> {
  const writer = new ZipWriter(entries, sink);
  for (let index = 0; index < entries.length; index++) {
    const content = contents[index] as Content;
    if (content.work) await content.work;
    writer.add(entries[index] as ManifestEntry, content);
  }
  return writer.finish();
}
