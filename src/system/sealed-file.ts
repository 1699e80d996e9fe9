import { readFileSync } from "node:fs";
import { writeAtomically } from "./files.ts";
import { sha256 } from "./hash.ts";

const SEAL_LENGTH = 64;

// The seal covers the label too, so a file in another format, or moved from elsewhere, reads as absent.
function seal(label: string, json: string): string {
  return sha256(`${label}\n${json}`);
}

/** Writes JSON behind a checksum. `label` names its format and what it describes. */
export function writeSealed(path: string, label: string, value: unknown): void {
  const json = JSON.stringify(value);
  writeAtomically(path, `${seal(label, json)}\n${json}`);
}

/** What `writeSealed` wrote under the same label; undefined if the file is missing, unreadable or damaged. */
export function readSealed<T>(path: string, label: string): T | undefined {
  let text: string;
  try {
    text = readFileSync(path, "utf8");
  } catch {
    return undefined;
  }
  const json = text.slice(SEAL_LENGTH + 1);
  return text.slice(0, SEAL_LENGTH) === seal(label, json) ? (JSON.parse(json) as T) : undefined;
}
