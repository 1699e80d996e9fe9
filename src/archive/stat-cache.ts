import { join } from "node:path";
import { sha256 } from "../system/hash.ts";
import { readSealedTable, writeCache } from "../system/sealed-file.ts";
import type { DiskFile } from "./package-file.ts";

/** Columns, since thousands of small JSON values would cost more to load than the scan itself. */
interface Table {
  locations: string;
  /** Hex SHA-256s, end to end. */
  hashes: string;
  /** By row, for the few files that have one. */
  formats: Record<number, string>;
}

const SEPARATOR = "//";
const HASH_LENGTH = 64;
/** Size, mtime, ctime and inode. */
const NUMBERS_PER_ROW = 4;

// Below this, reading the files is as quick as keeping a cache of them.
const FEWEST_FILES = 8;
const FEWEST_BYTES = 256 * 1024;

/**
 * Whether any later write must change the file's ctime. A write within the same tick of the file system's clock
 * would not, so a file as young as the read is never cached. Some file systems tick in seconds.
 */
export function isSettled(ctimeMs: number, readAtMs: number): boolean {
  return ctimeMs < readAtMs - (ctimeMs % 1000 === 0 ? 2_000 : 20);
}

function isQuickToRead(files: readonly DiskFile[]): boolean {
  return files.length < FEWEST_FILES && files.reduce((total, file) => total + file.size, 0) < FEWEST_BYTES;
}

/** Remembers the facts of one scan's files by their stamps, so that an unchanged file is never opened. */
export class StatCache {
  readonly #path: string;
  readonly #label: string;
  readonly #files: readonly DiskFile[];
  #hasSameFiles = false;

  constructor(cacheDir: string, scan: string, files: readonly DiskFile[]) {
    this.#path = join(cacheDir, "stat", sha256(scan));
    this.#label = `stat 1 ${scan}`;
    this.#files = files;
  }

  /** Fills in the facts of every file that has not changed since `save`. */
  recall(): void {
    const saved = isQuickToRead(this.#files) ? undefined : readSealedTable<Table>(this.#path, this.#label);
    if (saved === undefined) return;
    const { locations, hashes, formats } = saved.value;
    const { numbers } = saved;
    // Nearly always the same files come in the same order, which spares building the map.
    this.#hasSameFiles = locations === this.#locations();
    const rows = this.#hasSameFiles
      ? undefined
      : new Map(locations.split(SEPARATOR).map((location, row) => [location, row]));
    this.#files.forEach((file, index) => {
      const row = rows ? (rows.get(file.location) ?? -1) : index;
      const at = row * NUMBERS_PER_ROW;
      if (numbers[at] !== file.size || numbers[at + 1] !== file.mtimeMs) return;
      if (numbers[at + 2] !== file.ctimeMs || numbers[at + 3] !== file.ino) return;
      file.facts = { sha256: hashes.slice(row * HASH_LENGTH, (row + 1) * HASH_LENGTH), format: formats[row] ?? "" };
    });
  }

  /** Call once the files that `recall` did not know have been `read`. */
  save(read: readonly DiskFile[], readAtMs: number): void {
    if (isQuickToRead(this.#hasSameFiles ? read : this.#files)) return;
    const numbers = new Float64Array(this.#files.length * NUMBERS_PER_ROW);
    const formats: Table["formats"] = {};
    const hashes = this.#files.map(({ size, mtimeMs, ctimeMs, ino, facts }, row) => {
      const at = row * NUMBERS_PER_ROW;
      numbers[at] = isSettled(ctimeMs, readAtMs) ? size : Number.NaN;
      numbers[at + 1] = mtimeMs;
      numbers[at + 2] = ctimeMs;
      numbers[at + 3] = ino;
      if (facts?.format) formats[row] = facts.format;
      return facts?.sha256;
    });
    const table: Table = { locations: this.#locations(), hashes: hashes.join(""), formats };
    writeCache(this.#path, this.#label, table, numbers);
  }

  #locations(): string {
    return this.#files.map(({ location }) => location).join(SEPARATOR);
  }
}
