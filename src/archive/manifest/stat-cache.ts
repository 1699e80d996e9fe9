import { encodeEach } from "../../system/bytes.ts";
import type { Cache } from "../../system/files/cache.ts";
import { HASH_LENGTH, sha256 } from "../../system/hash.ts";
import type { DiskFile, FileSummary } from "../package-file.ts";

/** Attached to it, a column each: the stats as doubles, the hex SHA-256s, and the locations. */
interface Header {
  rows: number;
  /** By row, for the few files that have one. */
  formats: Record<number, string>;
}

/** Size, mtime, ctime and inode. */
const NUMBERS_PER_ROW = 4;

// Below this, reading the files is as quick as keeping a cache of them.
const MIN_FILES = 8;
const MIN_BYTES = 256 * 1024;

/**
 * Whether any later write must change the file's ctime. A write within the same tick of the file system's clock
 * would not, so a file as young as the read is never cached. Some file systems tick in seconds.
 */
export function isSettled(ctimeMs: number, readAtMs: number): boolean {
  return ctimeMs < readAtMs - (ctimeMs % 1000 === 0 ? 2_000 : 20);
}

function isQuickToRead(files: readonly DiskFile[]): boolean {
  return files.length < MIN_FILES && files.reduce((total, file) => total + file.size, 0) < MIN_BYTES;
}

/** Remembers each file's summary with its size, times and inode, so that an unchanged file is never opened. */
export class StatCache {
  readonly #cache: Cache;
  readonly #entry: string;
  readonly #label: string;
  readonly #files: readonly DiskFile[];
  #hasSameFiles = false;

  constructor(cache: Cache, scan: string, files: readonly DiskFile[]) {
    this.#cache = cache;
    this.#entry = `stat/${sha256(scan)}`;
    this.#label = `stamps 2 ${scan}`;
    this.#files = files;
  }

  /** Fills in the summary of every file that has not changed since `save`. */
  recall(): void {
    const saved = isQuickToRead(this.#files) ? undefined : this.#cache.read<Header>(this.#entry, this.#label);
    if (saved === undefined) return;
    const { value: header, attachment } = saved;
    const numbers = new Float64Array(header.rows * NUMBERS_PER_ROW);
    const hashesAt = attachment.copy(new Uint8Array(numbers.buffer));
    const locationsAt = hashesAt + header.rows * HASH_LENGTH;
    const hashes = attachment.toString("latin1", hashesAt, locationsAt);
    const locations = attachment.subarray(locationsAt);
    // Nearly always the same files come in the same order, which spares building the map.
    this.#hasSameFiles = locations.equals(Buffer.concat(this.#locations()));
    const rows = this.#hasSameFiles ? undefined : rowsByLocation(locations);
    this.#files.forEach((file, index) => {
      const row = rows ? (rows.get(file.location) ?? -1) : index;
      const at = row * NUMBERS_PER_ROW;
      if (numbers[at] !== file.size || numbers[at + 1] !== file.mtimeMs) return;
      if (numbers[at + 2] !== file.ctimeMs || numbers[at + 3] !== file.ino) return;
      file.summary = {
        sha256: hashes.slice(row * HASH_LENGTH, (row + 1) * HASH_LENGTH),
        format: header.formats[row] ?? "",
      };
    });
  }

  /** Call once the files that `recall` did not know have been `read`. */
  save(read: readonly DiskFile[], readAtMs: number): void {
    if (this.#cache.isReadOnly || isQuickToRead(this.#hasSameFiles ? read : this.#files)) return;
    const numbers = new Float64Array(this.#files.length * NUMBERS_PER_ROW);
    const header: Header = { rows: this.#files.length, formats: {} };
    const hashes = encodeEach(this.#files, ({ size, mtimeMs, ctimeMs, ino, summary }, row) => {
      const { sha256, format } = summary as FileSummary;
      const at = row * NUMBERS_PER_ROW;
      numbers[at] = isSettled(ctimeMs, readAtMs) ? size : Number.NaN;
      numbers[at + 1] = mtimeMs;
      numbers[at + 2] = ctimeMs;
      numbers[at + 3] = ino;
      if (format) header.formats[row] = format;
      return sha256;
    });
    this.#cache.write(this.#entry, this.#label, header, [
      new Uint8Array(numbers.buffer),
      ...hashes,
      ...this.#locations(),
    ]);
  }

  #locations(): Buffer[] {
    return encodeEach(this.#files, ({ location }) => `${location}\0`);
  }
}

function rowsByLocation(column: Buffer): Map<string, number> {
  const locations = column.toString().split("\0");
  return new Map(locations.map((location, row) => [location, row]));
}
