import { decodeManifest, encodeManifest, type Manifest } from "../../archive/manifest.ts";
import type { Store } from "../store.ts";

export function manifestPath(name: string, digest: string): string {
  return `manifests/${name}/${digest}.json`;
}

/** Undefined if the manifest is missing or damaged. */
export async function readManifest(store: Store, name: string, digest: string): Promise<Manifest | undefined> {
  const raw = await store.readRecord(manifestPath(name, digest));
  return raw && decodeManifest(raw.bytes, digest);
}

export async function writeManifest(store: Store, name: string, { digest, entries }: Manifest): Promise<void> {
  const path = manifestPath(name, digest);
  const content = encodeManifest(entries);
  if (await store.writeRecord(path, content)) return;
  const existing = await store.readRecord(path);
  if (existing?.bytes.toString() !== content) await store.writeRecord(path, content, existing?.tag);
}
