import JSZip from "jszip";
import { createManifest, type Manifest, type ManifestEntry } from "../archive/manifest/manifest.ts";
import { sha256 } from "../system/hash.ts";

const FILE_TYPE = 0o170000;
const LINK = 0o120000;

/** Reads a lost manifest back from its zip. Undefined unless it comes to `digest`. */
export async function recoverManifest(zip: Uint8Array, digest: string): Promise<Manifest | undefined> {
  const entries: ManifestEntry[] = [];
  for (const [path, file] of Object.entries((await JSZip.loadAsync(zip)).files)) {
    const content = await file.async("nodebuffer");
    const mode = Number(file.unixPermissions);
    const kind = (mode & FILE_TYPE) === LINK ? "link" : "file";
    const executable = kind === "file" && (mode & 0o100) !== 0;
    entries.push({ path, kind, executable, sha256: sha256(content), size: content.length });
  }
  const manifest = createManifest(entries);
  return manifest.digest === digest ? manifest : undefined;
}
