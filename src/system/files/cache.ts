import { existsSync, unlinkSync } from "node:fs";
import { join } from "node:path";
import { type Checksummed, readChecksummed, writeChecksummed } from "./checksummed.ts";

/** A cache's folder. Keep each entry directly inside a subfolder of it: gc drops entries by their mtime. */
export class Cache {
  readonly folder: string;
  /** For a command that must leave the checkout as it is, such as `build --check`. */
  readonly isReadOnly: boolean;

  constructor(folder: string, { isReadOnly = false } = {}) {
    this.folder = folder;
    this.isReadOnly = isReadOnly;
  }

  /** `entry` is a path in the cache. `label` names the format, and holds all else that the value depends on. */
  read<T>(entry: string, label: string): Checksummed<T> | undefined {
    return readChecksummed<T>(join(this.folder, entry), label);
  }

  write(entry: string, label: string, value: unknown, attachment?: readonly Uint8Array[]): void {
    if (this.isReadOnly) return;
    const path = join(this.folder, entry);
    try {
      // ext4 writes a file out to the disk before it may replace another.
      if (existsSync(path)) unlinkSync(path);
      writeChecksummed(path, label, value, attachment);
    } catch {
      // A cache that cannot be written costs time only.
    }
  }

  /** The entry's value, which is found and kept if there is none. */
  async remember<T>(entry: string, label: string, find: () => Promise<T>): Promise<T> {
    const known = this.read<T>(entry, label);
    if (known) return known.value;
    const value = await find();
    this.write(entry, label, value);
    return value;
  }
}
