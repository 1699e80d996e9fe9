// For a package that is too large to hold in memory: its files are compressed a little ahead of the writer.

import type { InspectedFile } from "../manifest/inspector.ts";
import { unzippedSize } from "../manifest/manifest.ts";
import { piecesOf } from "../read-file.ts";
import type { CompressedBatch, FileToCompress } from "../workers/jobs.ts";
import type { WorkerPool } from "../workers/pool.ts";
import type { LastZips } from "./last-zips.ts";
import type { Compressed, ZipWriter } from "./writer.ts";

const LARGE_PACKAGE = 150e6;
const LARGE_FILE = 64e6;
const BYTES_AHEAD = 24e6;

export function isTooLargeToHold(files: readonly InspectedFile[]): boolean {
  return unzippedSize(files) > LARGE_PACKAGE || files.some(({ size }) => size > LARGE_FILE);
}

export function toJobInput({ sha256, size, content }: InspectedFile): FileToCompress {
  return { sha256, size, source: content instanceof Uint8Array ? content : content.location };
}

/** Writes the same bytes as `Compressor` leads to. */
export async function writeInOrder(
  writer: ZipWriter,
  { name, files }: { name: string; files: readonly InspectedFile[] },
  { pool, lastZips }: { pool: WorkerPool; lastZips: LastZips },
): Promise<void> {
  const reused = new Map<string, Compressed>();
  lastZips.forEachEntry(name, files, (hash, entry) => reused.set(hash, entry));
  const storedCrcs = await findIncompressible(
    files.filter(({ sha256 }) => !reused.has(sha256)),
    pool,
  );
  const compressed = compressAhead(
    files.filter((file) => !reused.has(file.sha256) && !storedCrcs.has(file)),
    pool,
  );
  for (const file of files) {
    const crc = storedCrcs.get(file);
    if (crc === undefined) writer.add(file, reused.get(file.sha256) ?? ((await compressed.next()).value as Compressed));
    else writer.addStored(file, crc, piecesOf(toJobInput(file).source as string, file.size, file.sha256));
  }
}

/** libdeflate needs a whole file in memory, three times over. A large one that it cannot shrink is copied instead. */
async function findIncompressible(
  files: readonly InspectedFile[],
  pool: WorkerPool,
): Promise<Map<InspectedFile, number>> {
  const large = files.filter(({ size, content }) => size > BYTES_AHEAD && !(content instanceof Uint8Array));
  const results = await Promise.all(
    pool.batch("probe", large).map(async (batch) => {
      const crcs = await pool.run("probe", batch.map(toJobInput));
      return batch.flatMap((file, index) => (crcs[index] === undefined ? [] : [[file, crcs[index]] as const]));
    }),
  );
  return new Map(results.flat());
}

async function* compressAhead(files: readonly InspectedFile[], pool: WorkerPool): AsyncGenerator<Compressed> {
  const waiting = pool.batch("compress", files);
  const started: { size: number; work: Promise<CompressedBatch> }[] = [];
  let ahead = 0;
  for (;;) {
    for (
      let [batch] = waiting;
      batch && (started.length === 0 || ahead + unzippedSize(batch) <= BYTES_AHEAD);
      [batch] = waiting
    ) {
      waiting.shift();
      const work = pool.run("compress", batch.map(toJobInput));
      // The failure is met when the writer reaches that batch.
      work.catch(() => {});
      started.push({ size: unzippedSize(batch), work });
      ahead += unzippedSize(batch);
    }
    const next = started.shift();
    if (next === undefined) return;
    yield* entriesOf(await next.work);
    ahead -= next.size;
  }
}

export function* entriesOf({ data, table }: CompressedBatch): Generator<Compressed> {
  for (let [index, start] = [0, 0]; index < table.length; index += 2) {
    const end = start + (table[index] as number);
    yield { bytes: data, start, end, crc: table[index + 1] as number };
    start = end;
  }
}
