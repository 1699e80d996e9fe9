import type { InspectedFile } from "./inspector.ts";
import type { CompressedBatch, FileToCompress } from "./jobs.ts";
import type { LastZips } from "./last-zips.ts";
import type { WorkerPool } from "./worker-pool.ts";
import type { Compressed } from "./zip-writer.ts";

/** One content, whichever files have it. */
export interface Content {
  readonly sha256: string;
  readonly size: number;
  /** Set once `work` has ended, or at once if an earlier zip held the content. */
  compressed: Compressed | undefined;
  work: Promise<void> | undefined;
}

/** A content that we have not met before, and a file to read it from. */
type Wanted = readonly [Content, InspectedFile];

// In unzipped bytes, which are known beforehand; what is held is typically a third of it.
const MOST_HELD = 100e6;
const OVERHEAD_PER_CONTENT = 1_000;
// Reading a zip back is about this many times as quick as compressing its files.
const READ_BACK_GAIN = 50;
const LARGE_FILE = 2 * 1024 * 1024;

/** Compresses each content once, however many packages hold it, and not at all if the package's last zip does. */
export class Compressor {
  readonly #pool: WorkerPool;
  readonly #lastZips: LastZips;
  readonly #contents = new Map<string, Content>();
  #held = 0;

  constructor(pool: WorkerPool, lastZips: LastZips) {
    this.#pool = pool;
    this.#lastZips = lastZips;
  }

  /** Starts on a package that will be zipped later, if there is room to hold the result until then. */
  prepare(name: string, files: readonly InspectedFile[]): void {
    const weight = this.#weightOfNew(files);
    if (weight > 0 && (this.#held === 0 || this.#held + weight <= MOST_HELD)) this.#start(name, files);
  }

  /** Each file's content, compressed or under way. */
  contentsOf(name: string, files: readonly InspectedFile[]): Content[] {
    const weight = this.#weightOfNew(files);
    if (weight > 0 && this.#held + weight > MOST_HELD) this.#keepOnly(files);
    return this.#start(name, files);
  }

  #start(name: string, files: readonly InspectedFile[]): Content[] {
    const wanted: Wanted[] = [];
    const heldBefore = this.#held;
    const contents = files.map((file) => {
      const known = this.#contents.get(file.sha256);
      if (known) return known;
      const content: Content = { sha256: file.sha256, size: file.size, compressed: undefined, work: undefined };
      this.#hold(content);
      wanted.push([content, file]);
      return content;
    });
    const whole = files.reduce((total, file) => total + weightOf(file), 0);
    if (this.#held - heldBefore > whole / READ_BACK_GAIN) this.#takeFromLastZip(name);
    this.#compress(wanted.filter(([content]) => content.compressed === undefined));
    return contents;
  }

  #takeFromLastZip(name: string): void {
    this.#lastZips.forEachEntry(name, (contentHash, entry) => {
      const content = this.#contents.get(contentHash);
      if (content) content.compressed ??= entry;
    });
  }

  #compress(wanted: readonly Wanted[]): void {
    const files = wanted.map(([content, file]) => ({ content, size: content.size, file }));
    // Large files go first, or the last of them would keep one core busy while the others idle.
    const urgency = ({ size }: { size: number }): number => (size < LARGE_FILE ? 0 : size);
    files.sort((a, b) => urgency(b) - urgency(a));
    for (const batch of this.#pool.batch("compress", files)) {
      const contents = batch.map(({ content }) => content);
      const work = this.#pool.run("compress", batch.map(toJobInput)).then((output) => fillIn(contents, output));
      // The zip meets the failure when it reaches that batch. Another attempt then starts afresh.
      work.catch(() => this.#drop(contents));
      for (const content of contents) content.work = work;
    }
  }

  #weightOfNew(files: readonly InspectedFile[]): number {
    return files.reduce((total, file) => total + (this.#contents.has(file.sha256) ? 0 : weightOf(file)), 0);
  }

  #keepOnly(files: readonly InspectedFile[]): void {
    const needed = new Set(files.map(({ sha256 }) => sha256));
    this.#drop([...this.#contents.values()].filter(({ sha256 }) => !needed.has(sha256)));
  }

  #hold(content: Content): void {
    this.#contents.set(content.sha256, content);
    this.#held += weightOf(content);
  }

  #drop(contents: readonly Content[]): void {
    for (const content of contents) if (this.#contents.delete(content.sha256)) this.#held -= weightOf(content);
  }
}

function weightOf({ size }: { size: number }): number {
  return size + OVERHEAD_PER_CONTENT;
}

function toJobInput({ file: { sha256, size, content } }: { file: InspectedFile }): FileToCompress {
  return { sha256, size, source: content instanceof Uint8Array ? content : content.location };
}

function fillIn(contents: readonly Content[], { data, table }: CompressedBatch): void {
  let start = 0;
  for (const [index, content] of contents.entries()) {
    const end = start + (table[index * 2] as number);
    content.compressed = { data: data.subarray(start, end), crc: table[index * 2 + 1] as number };
    start = end;
  }
}
