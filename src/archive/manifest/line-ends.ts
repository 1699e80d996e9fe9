import { readIfExists } from "../../system/files/read.ts";
import { sha256 } from "../../system/hash.ts";
import type { InspectedFile } from "./inspector.ts";
import type { ManifestEntry } from "./manifest.ts";

const LARGEST_TEXT = 4 * 1024 * 1024;

/** Whether converting the file to LF, or to CRLF, gives the content that it had before. */
export function differsOnlyInLineEnds(file: InspectedFile, before: ManifestEntry): boolean {
  if (file.size === before.size || file.size > LARGEST_TEXT || file.executable !== before.executable) return false;
  const bytes = file.content instanceof Uint8Array ? Buffer.from(file.content) : readIfExists(file.content.location);
  const converted = bytes?.toString("latin1").replace(/\r?\n/g, file.size > before.size ? "\n" : "\r\n");
  return converted !== undefined && sha256(Buffer.from(converted, "latin1")) === before.sha256;
}
