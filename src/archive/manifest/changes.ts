import type { Manifest, ManifestEntry } from "./manifest.ts";

/** Sorted paths. */
export interface FileChanges {
  added: string[];
  modified: string[];
  removed: string[];
}

export function compareManifests(before: Manifest, after: Manifest): FileChanges {
  return compareEntries(before.entries, after.entries);
}

/** Both lists are sorted by path, as in a manifest. */
export function compareEntries(before: readonly ManifestEntry[], after: readonly ManifestEntry[]): FileChanges {
  const changes: FileChanges = { added: [], modified: [], removed: [] };
  let next = 0;
  for (const entry of after) {
    let old = before[next];
    for (; old !== undefined && old.path < entry.path; old = before[++next]) changes.removed.push(old.path);
    if (old?.path !== entry.path) {
      changes.added.push(entry.path);
      continue;
    }
    next++;
    if (old.sha256 !== entry.sha256 || old.executable !== entry.executable || old.kind !== entry.kind) {
      changes.modified.push(entry.path);
    }
  }
  for (const { path } of before.slice(next)) changes.removed.push(path);
  return changes;
}
