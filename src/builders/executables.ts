import { chmodSync, closeSync, openSync, readSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { PackageFile } from "../archive/package-file.ts";

/**
 * The paths of the programs among files that an installer has just written to a scratch folder. The scanner cannot say,
 * since it ignores the disk's modes wherever the checkout does. `probeFolder` is empty, and on the same file system.
 */
export function findExecutables(files: readonly PackageFile[], probeFolder: string): string[] {
  const isProgram = keepsModes(probeFolder) ? hasExecutableBit : startsLikeProgram;
  return files.flatMap(({ path, kind, content }) =>
    kind === "file" && !(content instanceof Uint8Array) && isProgram(content.location) ? [path] : [],
  );
}

function keepsModes(folder: string): boolean {
  const probe = join(folder, "probe");
  writeFileSync(probe, "");
  const before = hasExecutableBit(probe);
  try {
    chmodSync(probe, 0o755);
  } catch {
    return false;
  }
  return !before && hasExecutableBit(probe);
}

function hasExecutableBit(location: string): boolean {
  return (statSync(location).mode & 0o100) !== 0;
}

/** On Windows the bits are lost as the installer writes, so every file that Linux could start gets them. */
function startsLikeProgram(location: string): boolean {
  const start = Buffer.alloc(4);
  const descriptor = openSync(location, "r");
  try {
    readSync(descriptor, start);
  } finally {
    closeSync(descriptor);
  }
  const text = start.toString("latin1");
  return text === "\x7fELF" || text.startsWith("#!");
}
