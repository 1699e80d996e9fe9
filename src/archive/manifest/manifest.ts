import { ShipError } from "../../system/errors.ts";
import { sha256 } from "../../system/hash.ts";
import { quote } from "../../system/text.ts";

export interface ManifestEntry {
  path: string;
  kind: "file" | "link";
  executable: boolean;
  sha256: string;
  size: number;
}

export interface Manifest<Entry extends ManifestEntry = ManifestEntry> {
  /** Sorted by path. */
  entries: readonly Entry[];
  /** The canonical bytes. */
  bytes: Buffer;
  digest: string;
}

/** Sorts `entries` in place. */
export function createManifest<Entry extends ManifestEntry>(entries: Entry[]): Manifest<Entry> {
  entries.sort((a, b) => (a.path < b.path ? -1 : 1));
  refuseCollisions(entries);
  const bytes = encodeManifest(entries);
  return { entries, bytes, digest: sha256(bytes) };
}

/** Undefined unless `bytes` are the manifest that `digest` names. */
export function decodeManifest(bytes: Buffer, digest: string): Manifest | undefined {
  if (sha256(bytes) !== digest) return undefined;
  return { bytes, digest, entries: (JSON.parse(bytes.toString()) as { entries: ManifestEntry[] }).entries };
}

/** The canonical bytes (RFC 8785 JSON). Every key in every store depends on them: they must never change. */
function encodeManifest(sorted: readonly ManifestEntry[]): Buffer {
  const entries = sorted.map(({ executable, kind, path, sha256, size }) => ({
    executable: kind === "file" && executable,
    kind,
    path,
    sha256,
    size,
  }));
  return Buffer.from(JSON.stringify({ entries, format: 1 }));
}

export function unzippedSize(entries: readonly { size: number }[]): number {
  return entries.reduce((total, entry) => total + entry.size, 0);
}

function refuseCollisions(sorted: readonly ManifestEntry[]): void {
  sorted.forEach(({ path: taken }, index) => {
    // Paths that start with this one follow it directly: "a", "a.txt", "a/b".
    for (let next = index + 1; next < sorted.length; next++) {
      const { path } = sorted[next] as ManifestEntry;
      const following = path[taken.length] ?? "/";
      if (following > "/" || !path.startsWith(taken)) return;
      if (following !== "/") continue;
      throw new ShipError({
        code: "path-conflict",
        message: `two sources provide ${quote(taken)}${taken === path ? "" : ", as a file and as a folder"}`,
        fix: "give one source a folder of its own with { from, to }, or list only the files that you need of it; exclude would leave out both",
      });
    }
  });
}
