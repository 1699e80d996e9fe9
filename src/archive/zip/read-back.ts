import { quote } from "../../system/text.ts";
import type { ManifestEntry } from "../manifest/manifest.ts";
import { unixMode } from "./writer.ts";

/**
 * Reads a zip's directory back with an independent reader. A key is for ever, so a wrong zip must not get one. `zip` is
 * its bytes, or the descriptor of a file that is too large to load.
 */
export async function assertZipMatches(zip: Uint8Array | number, entries: readonly ManifestEntry[]): Promise<void> {
  const modes = await (typeof zip === "number" ? modesInFile(zip) : modesInBytes(zip));
  if (modes.size !== entries.length)
    throw new Error(`the zip has ${modes.size} entries and its manifest ${entries.length}`);
  const wrong = entries.find((entry) => modes.get(entry.path) !== unixMode(entry));
  if (wrong) throw new Error(`the zip and its manifest differ at ${quote(wrong.path)}`);
}

async function modesInBytes(zip: Uint8Array): Promise<Map<string, unknown>> {
  const { files } = await (await import("jszip")).default.loadAsync(zip);
  return new Map(Object.entries(files).map(([path, file]) => [path, file.unixPermissions]));
}

async function modesInFile(descriptor: number): Promise<Map<string, unknown>> {
  const zip = await (await import("yauzl")).fromFdPromise(descriptor, { autoClose: false, decodeStrings: false });
  const modes = new Map<string, number>();
  for await (const entry of zip.eachEntry())
    modes.set(entry.fileNameRaw.toString(), entry.externalFileAttributes >>> 16);
  return modes;
}
