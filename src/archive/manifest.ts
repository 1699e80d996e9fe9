import { ShipError } from "../system/errors.ts";
import { sha256 } from "../system/hash.ts";
import { quote } from "../system/text.ts";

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
  digest: string;
}

/** The canonical bytes (RFC 8785 JSON). Every key in every store depends on them: they must never change. */
export function encodeManifest(entries: readonly ManifestEntry[]): string {
  const rows = entries.map(
    ({ executable, kind, path, sha256, size }) =>
      `{"executable":${executable},"kind":"${kind}","path":${JSON.stringify(path)},"sha256":"${sha256}","size":${size}}`,
  );
  return `{"entries":[${rows.join(",")}],"format":1}`;
}

/** Sorts `entries` in place. */
export function createManifest<Entry extends ManifestEntry>(entries: Entry[]): Manifest<Entry> {
  entries.sort((a, b) => (a.path < b.path ? -1 : 1));
  refuseCollisions(entries);
  return { entries, digest: sha256(encodeManifest(entries)) };
}

/** Undefined unless `bytes` are the manifest that `digest` names. */
export function decodeManifest(bytes: Buffer, digest: string): Manifest | undefined {
  if (sha256(bytes) !== digest) return undefined;
  return { entries: (JSON.parse(bytes.toString()) as { entries: ManifestEntry[] }).entries, digest };
}

export function unzippedSize(entries: readonly ManifestEntry[]): number {
  return entries.reduce((total, entry) => total + entry.size, 0);
}

function refuseCollisions(sorted: readonly ManifestEntry[]): void {
  // Earlier paths that the current one starts with: "a", then "a.txt", then "a/b".
  const prefixes: string[] = [];
  for (const { path } of sorted) {
    while (prefixes.length > 0 && !path.startsWith(prefixes.at(-1) as string)) prefixes.pop();
    const taken = prefixes.find((prefix) => path.length === prefix.length || path[prefix.length] === "/");
    if (taken !== undefined) {
      throw new ShipError({
        code: "path-conflict",
        message: `two sources provide ${quote(taken)}${taken === path ? "" : ", as a file and as a folder"}`,
        fix: "exclude one of them, or place it elsewhere with { from, to }",
      });
    }
    prefixes.push(path);
  }
}
