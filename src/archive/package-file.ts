import type { Stats } from "node:fs";
import { ShipError } from "../system/errors.ts";
import { displayPath } from "../system/files.ts";
import { quote } from "../system/text.ts";

/** What reading a file told us. */
export interface FileFacts {
  sha256: string;
  /** See `sniffFormat`. */
  format: string;
}

/** A file on disk, as it was when scanned. */
export interface DiskFile {
  location: string;
  size: number;
  /** Changes whenever the content does. */
  stamp: string;
  /** When the content or the inode last changed. */
  changedMs: number;
  /** Names the stat cache that remembers this file. Files that will not be seen again have none. */
  scan: string | undefined;
  /** Filled in once read, so that packages which share this object share the work. */
  facts: FileFacts | undefined;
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

// Mtime can be set back and size can stay, but every write moves ctime, and a replacement has another inode.
export function stampOf(stats: Stats): string {
  return `${stats.size} ${Math.round(stats.mtimeMs * 1000)} ${Math.round(stats.ctimeMs * 1000)} ${stats.ino}`;
}

export function diskFile(location: string, stats: Stats, scan?: string): DiskFile {
  const changedMs = stats.ctimeMs;
  return { location, size: stats.size, stamp: stampOf(stats), changedMs, scan, facts: undefined };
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
