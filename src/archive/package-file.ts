import type { Stats } from "node:fs";
import { ShipError } from "../system/errors.ts";
import { displayPath } from "../system/files/paths.ts";
import { quote } from "../system/text.ts";

/** What reading a file told us. */
export interface FileSummary {
  sha256: string;
  /** See `sniffFormat`. */
  format: string;
}

/** Mtime can be set back and size can stay, but every write moves ctime, and a replacement has another inode. */
export type FileStats = Pick<Stats, "size" | "mtimeMs" | "ctimeMs" | "ino">;

/** A file on disk, as it was when scanned. */
export interface DiskFile extends FileStats {
  location: string;
  /** For a copy: where it was in the checkout. For an archive's entry, its path joined to the archive's. */
  origin?: string;
  /** Names the stat cache that remembers this file. Files that will not be seen again have none. */
  scan: string | undefined;
  /** Filled in once read, so that packages which share this object share the work. */
  summary: FileSummary | undefined;
}

/** One entry of a builder's file list. */
export interface PackageFile {
  /** Inside the zip, with `/`. */
  path: string;
  kind: "file" | "link";
  executable: boolean;
  /** For a link, its target. */
  content: DiskFile | Uint8Array;
}

export function statsOf({ size, mtimeMs, ctimeMs, ino }: FileStats): FileStats {
  return { size, mtimeMs, ctimeMs, ino };
}

export function hasSameStats(a: FileStats, b: FileStats): boolean {
  return a.size === b.size && a.mtimeMs === b.mtimeMs && a.ctimeMs === b.ctimeMs && a.ino === b.ino;
}

export function diskFile(location: string, { size, mtimeMs, ctimeMs, ino }: FileStats, scan?: string): DiskFile {
  return { location, size, mtimeMs, ctimeMs, ino, scan, summary: undefined };
}

export function inlineFile(path: string, content: Uint8Array | string, executable = false): PackageFile {
  return { path, kind: "file", executable, content: typeof content === "string" ? Buffer.from(content) : content };
}

export function linkFile(path: string, target: string): PackageFile {
  return { path, kind: "link", executable: false, content: Buffer.from(target) };
}

export function sizeOf({ content }: PackageFile): number {
  return content instanceof Uint8Array ? content.length : content.size;
}

export const SOURCE_CHANGED = "source-changed";

export function sourceChanged(location: string): ShipError {
  return new ShipError({
    code: SOURCE_CHANGED,
    message: `${quote(displayPath(location))} keeps changing while it is read`,
    fix: "stop whatever writes to it, or exclude it, and build again",
  });
}
