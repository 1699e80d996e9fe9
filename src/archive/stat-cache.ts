import { join } from "node:path";
import { sha256 } from "../system/hash.ts";
import { readSealed, writeSealed } from "../system/sealed-file.ts";
import type { DiskFile } from "./package-file.ts";

/** Four strings a file: location, stamp, SHA-256, format. */
type Rows = string[];
const ROW = 4;

// Below this, reading the files is as quick as reading a cache of them.
const FEWEST_FILES = 8;
const FEWEST_BYTES = 256 * 1024;

/**
 * Whether any later write must change the file's ctime. A write within the same tick of the file system's clock
 * would not, so a file as young as the read is never cached. Some file systems tick in seconds.
 */
export function isSettled(changedMs: number, readAtMs: number): boolean {
  return changedMs < readAtMs - (changedMs % 1000 === 0 ? 2_000 : 20);
}

/** Remembers the facts of one scan's files by their stamps, so that an unchanged file is never opened. */
export class StatCache {
  readonly #path: string;
  readonly #label: string;
  readonly #files: readonly DiskFile[];
  readonly #isWorthwhile: boolean;

  constructor(cacheDir: string, scan: string, files: readonly DiskFile[]) {
    this.#path = join(cacheDir, "stat", sha256(scan));
    this.#label = `stat 1 ${scan}`;
    this.#files = files;
    this.#isWorthwhile =
      files.length >= FEWEST_FILES || files.reduce((total, file) => total + file.size, 0) >= FEWEST_BYTES;
  }

  /** Fills in the facts of every file that has not changed since `save`. */
  recall(): void {
    const rows = this.#isWorthwhile ? readSealed<Rows>(this.#path, this.#label) : undefined;
    if (rows === undefined) return;
    let rowByLocation: Map<string, number> | undefined;
    let next = 0;
    for (const file of this.#files) {
      // Files nearly always come in the order they were saved in, which spares building the map.
      let row: number | undefined = next;
      if (rows[next] !== file.location) {
        rowByLocation ??= indexRows(rows);
        row = rowByLocation.get(file.location);
        if (row === undefined) continue;
      }
      next = row + ROW;
      if (rows[row + 1] === file.stamp)
        file.facts = { sha256: rows[row + 2] as string, format: rows[row + 3] as string };
    }
  }

  save(readAtMs: number): void {
    if (!this.#isWorthwhile) return;
    const rows: Rows = [];
    for (const { location, stamp, changedMs, facts } of this.#files) {
      if (facts && isSettled(changedMs, readAtMs)) rows.push(location, stamp, facts.sha256, facts.format);
    }
    try {
      writeSealed(this.#path, this.#label, rows);
    } catch {
      // A cache that cannot be written costs time only.
    }
  }
}

function indexRows(rows: Rows): Map<string, number> {
  const index = new Map<string, number>();
  for (let row = 0; row < rows.length; row += ROW) index.set(rows[row] as string, row);
  return index;
}
