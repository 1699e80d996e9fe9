import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { writeAtomically } from "./atomic-files.ts";

const SEAL_LENGTH = 64;

// The seal covers the label too, so a file in another format, or moved from elsewhere, reads as absent.
function seal(label: string, body: Uint8Array): string {
  return createHash("sha256").update(`${label}\n`).update(body).digest("hex");
}

/**
 * Writes JSON behind a checksum. `label` names its format and what it describes. A long table of `numbers` follows
 * as raw doubles, which load many times faster than JSON's.
 */
export function writeSealed(path: string, label: string, value: unknown, numbers = new Float64Array()): void {
  const text = Buffer.from(`${" ".repeat(SEAL_LENGTH)}\n${JSON.stringify(value)}\n`);
  const bytes = numbers.length === 0 ? text : Buffer.concat([text, new Uint8Array(numbers.buffer)]);
  bytes.write(seal(label, bytes.subarray(SEAL_LENGTH)));
  writeAtomically(path, bytes);
}

/** Like `writeSealed`, for a cache: one that cannot be written costs time only. */
export function writeCache(...args: Parameters<typeof writeSealed>): void {
  try {
    writeSealed(...args);
  } catch {
    // The next build works it out again.
  }
}

/** What `writeSealed` wrote under the same label; undefined if the file is missing, unreadable or damaged. */
export function readSealedTable<T>(path: string, label: string): { value: T; numbers: Float64Array } | undefined {
  let bytes: Buffer;
  try {
    bytes = readFileSync(path);
  } catch {
    return undefined;
  }
  if (bytes.toString("latin1", 0, SEAL_LENGTH) !== seal(label, bytes.subarray(SEAL_LENGTH))) return undefined;
  const jsonEnd = bytes.indexOf(0x0a, SEAL_LENGTH + 1);
  return {
    value: JSON.parse(bytes.toString("utf8", SEAL_LENGTH + 1, jsonEnd)) as T,
    numbers: new Float64Array(new Uint8Array(bytes.subarray(jsonEnd + 1)).buffer),
  };
}

export function readSealed<T>(path: string, label: string): T | undefined {
  return readSealedTable<T>(path, label)?.value;
}
