// A file appears whole or not at all: it is made under a temporary name beside its place.
import { randomUUID } from "node:crypto";
import {
  closeSync,
  constants,
  copyFileSync,
  existsSync,
  fsyncSync,
  linkSync,
  mkdirSync,
  openSync,
  renameSync,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { codeOf } from "../errors.ts";

type Piece = Uint8Array | string;

const LONGEST_RENAME_DELAY_MS = 3_000;

/** A free name beside `path`, in a folder that exists. Packages leave out names of this form. */
export function temporaryPathBeside(path: string): string {
  mkdirSync(dirname(path), { recursive: true });
  return join(dirname(path), `.lambda-ship.${randomUUID()}.tmp`);
}

/** Readers see the old file or the whole new one. `durable` extends that across a power cut. */
export function writeAtomically(
  path: string,
  data: Piece | readonly Piece[],
  { durable = false, mode = 0o666 } = {},
): void {
  withTemporary(path, (temporary) => {
    const descriptor = openSync(temporary, "wx", mode);
    try {
      for (const piece of [data].flat()) writeFileSync(descriptor, piece);
      if (durable) fsyncSync(descriptor);
    } finally {
      closeSync(descriptor);
    }
    renameOver(temporary, path);
  });
}

/** False if the file exists. */
export function createAtomically(path: string, data: Uint8Array): boolean {
  try {
    withTemporary(path, (temporary) => {
      writeFileSync(temporary, data);
      linkOrCopy(temporary, path);
    });
    return true;
  } catch (error) {
    if (codeOf(error) === "EEXIST" && existsSync(path)) return false;
    throw error;
  }
}

/** Puts the file `from` at `to` as well, without a copy where the file system allows it. */
export function linkAtomically(from: string, to: string): void {
  withTemporary(to, (temporary) => {
    linkOrCopy(from, temporary);
    renameOver(temporary, to);
  });
}

/** On Windows a rename fails while a virus scanner, an indexer or another reader has either file open. */
export function renameOver(from: string, to: string): void {
  for (let delayMs = 10; ; delayMs *= 2) {
    try {
      renameSync(from, to);
      return;
    } catch (error) {
      const isHeldOpen = process.platform === "win32" && ["EPERM", "EACCES", "EBUSY"].includes(codeOf(error) ?? "");
      if (!isHeldOpen || delayMs > LONGEST_RENAME_DELAY_MS) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, delayMs);
    }
  }
}

function withTemporary(path: string, work: (temporary: string) => void): void {
  const temporary = temporaryPathBeside(path);
  try {
    work(temporary);
  } finally {
    if (existsSync(temporary)) unlinkSync(temporary);
  }
}

/** Fails with EEXIST if `to` exists. */
function linkOrCopy(from: string, to: string): void {
  try {
    linkSync(from, to);
  } catch {
    copyFileSync(from, to, constants.COPYFILE_EXCL);
  }
}
