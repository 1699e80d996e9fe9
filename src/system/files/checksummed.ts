import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { writeAtomically } from "./atomic.ts";

const CHECKSUM_LENGTH = 64;

// The checksum covers the label too, so a file in another format, or moved from elsewhere, reads as absent.
function checksum(label: string, body: readonly Uint8Array[]): string {
  const hash = createHash("sha256").update(`${label}\n`);
  for (const piece of body) hash.update(piece);
  return hash.digest("hex");
}

/**
 * Writes JSON behind a checksum. `label` names its format and what it describes. Long columns belong in the
 * `attachment`, which loads many times faster than JSON.
 */
export function writeChecksummed(
  path: string,
  label: string,
  value: unknown,
  attachment: readonly Uint8Array[] = [],
): void {
  const json = `\n${JSON.stringify(value)}\n`;
  writeAtomically(path, [checksum(label, [Buffer.from(json), ...attachment]) + json, ...attachment]);
}

export interface Checksummed<T> {
  value: T;
  attachment: Buffer;
}

/** What `writeChecksummed` wrote under the same label; undefined if the file is missing, unreadable or damaged. */
export function readChecksummed<T>(path: string, label: string): Checksummed<T> | undefined {
  // Asking is several times as quick as failing.
  if (!existsSync(path)) return undefined;
  let bytes: Buffer;
  try {
    bytes = readFileSync(path);
  } catch {
    return undefined;
  }
  if (bytes.toString("latin1", 0, CHECKSUM_LENGTH) !== checksum(label, [bytes.subarray(CHECKSUM_LENGTH)]))
    return undefined;
  const jsonEnd = bytes.indexOf(0x0a, CHECKSUM_LENGTH + 1);
  return {
    value: JSON.parse(bytes.toString("utf8", CHECKSUM_LENGTH + 1, jsonEnd)) as T,
    attachment: bytes.subarray(jsonEnd + 1),
  };
}
