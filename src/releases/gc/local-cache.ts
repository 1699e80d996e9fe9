import { existsSync, lstatSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";

export interface CacheTrim {
  /** Bytes that stay. */
  kept: number;
  /** Bytes that go. */
  dropped: number;
}

/** Drops cache entries from before `sinceMs`, then the oldest ones until the rest fit in `maxBytes`. */
export function trimCache(cacheDir: string, sinceMs: number, maxBytes: number, deletes: boolean): CacheTrim {
  const entries = childrenOf(cacheDir)
    .flatMap(childrenOf)
    .map((path) => ({ path, size: sizeOf(path), modifiedMs: lstatSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0 }))
    .sort((a, b) => b.modifiedMs - a.modifiedMs);
  const trim = { kept: 0, dropped: 0 };
  for (const { path, size, modifiedMs } of entries) {
    if (modifiedMs > sinceMs && trim.kept + size <= maxBytes) {
      trim.kept += size;
      continue;
    }
    trim.dropped += size;
    if (deletes) rmSync(path, { recursive: true, force: true });
  }
  return trim;
}

function childrenOf(folder: string): string[] {
  return existsSync(folder) && lstatSync(folder).isDirectory()
    ? readdirSync(folder).map((name) => join(folder, name))
    : [];
}

function sizeOf(path: string): number {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  return stats?.isDirectory()
    ? childrenOf(path).reduce((total, child) => total + sizeOf(child), 0)
    : (stats?.size ?? 0);
}
