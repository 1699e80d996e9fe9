import { decodeManifest, type Manifest } from "../../archive/manifest/manifest.ts";
import type { Store } from "../store.ts";

export function manifestPath(name: string, digest: string): string {
  return `manifests/${name}/${digest}.json`;
}

/** Undefined if the manifest is missing or damaged. */
export async function readManifest(store: Store, name: string, digest: string): Promise<Manifest | undefined> {
  const raw = await store.readRecord(manifestPath(name, digest));
  return raw && decodeManifest(raw.bytes, digest);
}

export async function writeManifest(store: Store, name: string, { digest, bytes }: Manifest): Promise<void> {
  const path = manifestPath(name, digest);
  if (await store.writeRecord(path, bytes)) return;
  const existing = await store.readRecord(path);
  if (!existing?.bytes.equals(bytes)) await store.writeRecord(path, bytes, existing?.tag);
}
