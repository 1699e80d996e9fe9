import type { InspectedFile } from "../manifest/inspector.ts";
import type { CompressedBatch } from "../workers/jobs.ts";
import type { WorkerPool } from "../workers/pool.ts";
import { entriesOf, toJobInput } from "./in-order.ts";
import type { LastZips } from "./last-zips.ts";
import type { Compressed } from "./writer.ts";

/** One content, whichever files have it. */
export interface Content extends Compressed {
  readonly sha256: string;
  readonly size: number;
  /** Until it is compressed: a file to read it from, and the job that does. */
  file: InspectedFile | undefined;
  work: Promise<void> | undefined;
}

type Files = readonly InspectedFile[];

const NOTHING = new Uint8Array();
// In unzipped bytes, which are known beforehand; what is held is typically a third of it.
const MAX_HELD = 100e6;
const OVERHEAD_PER_CONTENT = 1_000;
// Reading a zip back is about this many times as quick as compressing its files.
const READ_BACK_GAIN = 50;
const LARGE_FILE = 2 * 1024 * 1024;

/** Compresses each content once, however many packages hold it, and not at all if the package's last zip does. */
export class Compressor {
  readonly #pool: WorkerPool;
  readonly #lastZips: LastZips;
  readonly #contents = new Map<string, Content>();
  readonly #prepared = new WeakMap<Files, Content[]>();
  #held = 0;

  constructor(pool: WorkerPool, lastZips: LastZips) {
    this.#pool = pool;
    this.#lastZips = lastZips;
  }

  /** Starts on a package that will be zipped later, if there is room to hold the result until then. */
  prepare(name: string, files: Files): void {
    const isFirst = this.#held === 0;
    const { contents, added } = this.#lookUp(files);
    if (added.length > 0 && this.#held > MAX_HELD && !isFirst) {
      this.#drop(added);
    } else {
      this.#fill(name, added, files);
      this.#prepared.set(files, contents);
    }
  }

  /** Each file's content, compressed or under way. */
  contentsOf(name: string, files: Files): Content[] {
    const prepared = this.#prepared.get(files);
    if (this.#prepared.delete(files)) return prepared as Content[];
    const { contents, added } = this.#lookUp(files);
    if (added.length > 0 && this.#held > MAX_HELD) {
      const needed = new Set(contents);
      this.#drop([...this.#contents.values()].filter((content) => !needed.has(content)));
    }
    this.#fill(name, added, files);
    return contents;
  }

  #lookUp(files: Files): { contents: Content[]; added: Content[] } {
    const added: Content[] = [];
    const contents = files.map((file) => {
      const { sha256, size } = file;
      let content = this.#contents.get(sha256);
      if (content === undefined) {
        content = { sha256, size, file, work: undefined, bytes: NOTHING, start: 0, end: 0, crc: 0 };
        this.#contents.set(sha256, content);
        added.push(content);
      }
      return content;
    });
    this.#held += weightOf(added);
    return { contents, added };
  }

  #fill(name: string, added: readonly Content[], all: Files): void {
    if (weightOf(added) > weightOf(all) / READ_BACK_GAIN) {
      this.#lastZips.forEachEntry(name, added, (contentHash, entry) => {
        const content = this.#contents.get(contentHash);
        if (content?.file) complete(content, entry);
      });
    }
    // Large files go first, or the last of them would keep one core busy while the others idle.
    const urgency = ({ size }: Content): number => (size < LARGE_FILE ? 0 : size);
    const missing = added.filter(({ file }) => file).sort((a, b) => urgency(b) - urgency(a));
    for (const batch of this.#pool.batch("compress", missing)) {
      const work = this.#pool
        .run(
          "compress",
          batch.map(({ file }) => toJobInput(file as InspectedFile)),
        )
        .then((output) => completeAll(batch, output));
      // The zip meets the failure when it reaches that batch. A retry then starts afresh.
      work.catch(() => this.#drop(batch));
      for (const content of batch) content.work = work;
    }
  }

  #drop(contents: readonly Content[]): void {
    this.#held -= weightOf(contents.filter(({ sha256 }) => this.#contents.delete(sha256)));
  }
}

function weightOf(items: readonly { size: number }[]): number {
  return items.reduce((total, { size }) => total + size + OVERHEAD_PER_CONTENT, 0);
}

function complete(content: Content, { bytes, start, end, crc }: Compressed): void {
  content.bytes = bytes;
  content.start = start;
  content.end = end;
  content.crc = crc;
  content.file = undefined;
  content.work = undefined;
}

function completeAll(contents: readonly Content[], batch: CompressedBatch): void {
  let index = 0;
  for (const entry of entriesOf(batch)) complete(contents[index++] as Content, entry);
}
