import JSZip from "jszip";
import { quote } from "../../system/text.ts";
import type { Manifest } from "../manifest/manifest.ts";
import { unixMode } from "./writer.ts";

/** Reads a zip's directory back with an independent reader. A key is for ever, so a wrong zip must not get one. */
export async function assertZipMatches(zip: Uint8Array, { entries }: Manifest): Promise<void> {
  const { files } = await JSZip.loadAsync(zip);
  const count = Object.keys(files).length;
  if (count !== entries.length) throw new Error(`the zip has ${count} entries and its manifest ${entries.length}`);
  for (const entry of entries) {
    if (files[entry.path]?.unixPermissions !== unixMode(entry)) {
      throw new Error(`the zip and its manifest differ at ${quote(entry.path)}`);
    }
  }
}
