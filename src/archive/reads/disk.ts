// Builders read their inputs with these functions, those of system/files/lookup.ts and the scanner, and never with
// node:fs, which would leave the read out of the log.

import { closeSync, type Dirent, fstatSync, openSync, readdirSync, readFileSync } from "node:fs";
import { currentContext } from "../../system/context.ts";
import { isMissing } from "../../system/files/read.ts";
import { sha256 } from "../../system/hash.ts";
import { ruleFor } from "../left-out.ts";
import { isSettled } from "../manifest/stat-cache.ts";
import type { FileStats } from "../package-file.ts";
import { currentLog } from "./log.ts";

/** Stands for a file's content without reading it. Undefined for one so young that an edit could leave it the same. */
export function stampOf({ size, mtimeMs, ctimeMs, ino }: FileStats): string | undefined {
  return isSettled(ctimeMs, currentContext().startedMs) ? `${size} ${mtimeMs} ${ctimeMs} ${ino}` : undefined;
}

export function readBytes(location: string): Buffer {
  const descriptor = openSync(location, "r");
  try {
    const stats = fstatSync(descriptor);
    const bytes = readFileSync(descriptor);
    currentLog()?.note({ kind: "bytes", location, answer: sha256(bytes), stamp: stampOf(stats) });
    return bytes;
  } finally {
    closeSync(descriptor);
  }
}

/** Empty if there is no such folder. */
export function listFolder(location: string): Dirent[] {
  let entries: Dirent[] = [];
  try {
    entries = readdirSync(location, { withFileTypes: true });
  } catch (error) {
    if (!isMissing(error)) throw error;
  }
  currentLog()?.note({ kind: "names", location, answer: namesOf(entries) });
  return entries;
}

export function namesIn(folder: string): string[] {
  return listFolder(folder).map(({ name }) => name);
}

/** A row for each entry, which ends in its type. */
export function namesOf(entries: readonly Dirent[]): string {
  return entries
    .filter(({ name }) => !isLeftByTools(name))
    .map((entry) => `${entry.name}\0${entry.isDirectory() ? "/" : entry.isSymbolicLink() ? "@" : ""}`)
    .sort()
    .join("\0");
}

/** Such names come and go with each plan, test run and open editor, and no builder looks for them. */
export function isLeftByTools(name: string): boolean {
  const reason = ruleFor(name, name, false)?.reason;
  return reason === "clutter" || reason === "tool-folder" || reason === "terraform";
}
