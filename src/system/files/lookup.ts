import { realpathSync, type Stats, statSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { currentWitness } from "../context.ts";
import { ShipError } from "../errors.ts";
import { quote } from "../text.ts";
import { ancestors, displayPath, isWithin } from "./paths.ts";
import type { Fact } from "./witness.ts";

/** Undefined for anything that cannot be a path on disk: much of what is asked comes from users' code. */
function statOf(location: string): Stats | undefined {
  try {
    return statSync(location, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

function witnessed<Answer extends string>(kind: Fact["kind"], location: string, answer: Answer): Answer {
  currentWitness()?.note({ kind, location, answer });
  return answer;
}

export function typeOf(location: string): "file" | "folder" | "other" | "" {
  const stats = statOf(location);
  return witnessed("type", location, !stats ? "" : stats.isFile() ? "file" : stats.isDirectory() ? "folder" : "other");
}

export function exists(location: string): boolean {
  return typeOf(location) !== "";
}

export function isFile(location: string): boolean {
  return typeOf(location) === "file";
}

export function isFolder(location: string): boolean {
  return typeOf(location) === "folder";
}

/** Its size and mtime, or "" if it is absent. It is not noted as a read. */
export function stampOfPath(location: string): string {
  const stats = statOf(location);
  return stats ? `${stats.size} ${stats.mtimeMs}` : "";
}

/** See `stampOfPath`. */
export function writtenAt(location: string): string {
  return witnessed("time", location, stampOfPath(location));
}

/** `location` without symlinks, as far as it exists. */
export function realPathOf(location: string): string {
  const existing = [...ancestors(location)].find(statOf) ?? location;
  return witnessed("real", location, join(realpathSync.native(existing), relative(existing, location)));
}

/** The nearest file with one of `names`, in `start` or above it, within the repository. */
export function findUp(start: string, ...names: string[]): string | undefined {
  for (const folder of ancestors(start)) {
    const found = names.map((name) => join(folder, name)).find(isFile);
    if (found !== undefined || exists(join(folder, ".git"))) return found;
  }
  return undefined;
}

/** The deepest folder that holds `folder` and all of `locations`. */
export function commonFolder(folder: string, locations: Iterable<string>): string {
  let common = folder;
  for (const location of locations) {
    while (!isWithin(common, location) && dirname(common) !== common) common = dirname(common);
  }
  return common;
}

export function inputMissing(location: string, namedBy: string): ShipError {
  return new ShipError({
    code: "input-missing",
    message: `${show(location)}, which ${namedBy} names, does not exist`,
    fix: "correct the path; those under build are relative to the package's source",
  });
}

/** A location as messages name it. */
export function show(location: string): string {
  return quote(displayPath(location));
}
