import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { ancestors, relativePath } from "../system/files/paths.ts";
import { readIfExists } from "../system/files/read.ts";

const DEPENDENCY_FOLDER = /(^|\/)(node_modules|site-packages|vendor\/bundle|ruby\/gems)\//;

/** Whether `path` lies in a folder that only installers fill. */
export function isInDependencyFolder(path: string): boolean {
  return DEPENDENCY_FOLDER.test(path);
}

/** Whether a wheel's RECORD lists `path`. `pip install -t` leaves no other sign of whose a file is. */
export function isInRecord(record: string, path: string): boolean {
  return `\n${record}`.includes(`\n${path},`);
}

/** Whether the file at `location`, which is `path` in its source, came with a dependency. */
export function isDependencyOnDisk(location: string, path: string): boolean {
  if (isInDependencyFolder(path)) return true;
  // A wheel's files are in folders beside its dist-info, so the file's own folder need not be read.
  const folders = [...ancestors(dirname(location))].slice(1, path.split("/").length);
  return folders.some((folder) =>
    readdirSync(folder)
      .filter((name) => name.endsWith(".dist-info"))
      .some((name) => isInRecord(String(readIfExists(join(folder, name, "RECORD"))), relativePath(folder, location))),
  );
}
