import { closeSync, openSync, rmSync, writeFileSync } from "node:fs";
import { crc32 } from "node:zlib";
import { Budget } from "../../system/concurrency.ts";
import { renameOver, temporaryPathBeside } from "../../system/files/atomic.ts";
import type { Cache } from "../../system/files/cache.ts";
import type { InspectedFile } from "../manifest/inspector.ts";
import { type Manifest, type ManifestEntry, unzippedSize } from "../manifest/manifest.ts";
import type { WorkerPool } from "../workers/pool.ts";
import { Compressor, type Content } from "./compressor.ts";
import { isTooLargeToHold, writeInOrder } from "./in-order.ts";
import { LastZips } from "./last-zips.ts";
import { type Written, ZipWriter } from "./writer.ts";

/** A zip in the cache stays there until the package's next one replaces it. */
export type Zip = Written & ({ path: string } | { bytes: Buffer });

/** Adds the entries. */
type Fill = (writer: ZipWriter) => Promise<void>;

// Below this, compressing again is quicker than keeping the zip.
const WORTH_KEEPING = 32_000;

/** Turns manifests into zips. */
export class Zipper {
  readonly #lastZips: LastZips;
  readonly #compressor: Compressor;
  readonly #pool: WorkerPool;
  // One zip at a time: each keeps every core busy, and memory holds the contents of few.
  readonly #oneAtATime = new Budget(1);

  constructor(cache: Cache, pool: WorkerPool) {
    this.#pool = pool;
    this.#lastZips = new LastZips(cache);
    this.#compressor = new Compressor(pool, this.#lastZips);
  }

  /** Lets idle cores start on a zip that is not due yet. Writes nothing. */
  prepare(name: string, { entries }: Manifest<InspectedFile>): void {
    if (!isTooLargeToHold(entries)) this.#compressor.prepare(name, entries);
  }

  zip(name: string, manifest: Manifest<InspectedFile>): Promise<Zip> {
    return this.#oneAtATime.spend(1, () => {
      const { entries: files } = manifest;
      const fill: Fill = (writer) =>
        isTooLargeToHold(files)
          ? writeInOrder(writer, { name, files }, { pool: this.#pool, lastZips: this.#lastZips })
          : writeContents(writer, files, this.#compressor.contentsOf(name, files));
      return unzippedSize(files) < WORTH_KEEPING
        ? zipInMemory(manifest, fill)
        : this.#zipIntoCache(name, manifest, fill);
    });
  }

  async #zipIntoCache(name: string, manifest: Manifest, fill: Fill): Promise<Zip> {
    const path = this.#lastZips.pathFor(name, manifest.digest);
    const temporary = temporaryPathBeside(path);
    const descriptor = openSync(temporary, "wx");
    try {
      let crc = 0;
      const written = await write(manifest, fill, (piece) => {
        crc = crc32(piece, crc);
        writeFileSync(descriptor, piece);
      }).finally(() => closeSync(descriptor));
      renameOver(temporary, path);
      this.#lastZips.replace(name, path, crc, manifest.entries);
      return { ...written, path };
    } catch (error) {
      rmSync(temporary, { force: true });
      throw error;
    }
  }
}

async function zipInMemory(manifest: Manifest, fill: Fill): Promise<Zip> {
  const pieces: Buffer[] = [];
  const written = await write(manifest, fill, (piece) => pieces.push(Buffer.from(piece)));
  return { ...written, bytes: Buffer.concat(pieces) };
}

async function write({ entries }: Manifest, fill: Fill, sink: (piece: Uint8Array) => void): Promise<Written> {
  const writer = new ZipWriter(entries, sink);
  await fill(writer);
  return writer.finish();
}

async function writeContents(
  writer: ZipWriter,
  entries: readonly ManifestEntry[],
  contents: readonly Content[],
): Promise<void> {
  for (let index = 0; index < entries.length; index++) {
    const content = contents[index] as Content;
    if (content.work) await content.work;
    writer.add(entries[index] as ManifestEntry, content);
  }
}
