import { createManifest, type Manifest, type ManifestEntry } from "../archive/manifest/manifest.ts";
import { readZip } from "../archive/zip/reader.ts";
import { sha256 } from "../system/hash.ts";

/** Reads a lost manifest back from its zip. Undefined unless it comes to `digest`. */
export async function recoverManifest(zip: Uint8Array, digest: string): Promise<Manifest | undefined> {
  const entries: ManifestEntry[] = [];
  for (const { name: path, kind, executable, size, read } of await readZip(Buffer.from(zip))) {
    if (kind !== "folder")
      entries.push({ path, kind, executable: kind === "file" && executable, sha256: sha256(await read()), size });
  }
  const manifest = createManifest(entries);
  return manifest.digest === digest ? manifest : undefined;
}
