// A cherry-pick or a squash has other commits than the original, so changes are compared by their lines.

import { join } from "node:path";
import { git } from "./git.ts";

interface FileChanges {
  /** With their + or -. */
  lines: Set<string>;
  /** The contents that the file got. */
  blobs: Set<string>;
}

const AS_PATCH = [
  "-p",
  "-U0",
  "--full-index",
  "--no-prefix",
  "--no-renames",
  "--no-color",
  "--no-ext-diff",
  "--no-textconv",
];

/**
 * The files in which `commit` has changes that the checkout at `top` never got. Undefined if the clone lacks the
 * history to tell.
 */
export async function findMissingChanges(top: string, commit: string): Promise<string[] | undefined> {
  const base = (await git(top, "merge-base", "HEAD", commit))?.trim();
  if (base === undefined) return undefined;
  const patch = (command: string, ...args: string[]): Promise<string | undefined> =>
    git(top, "-c", "core.quotePath=false", command, ...AS_PATCH, ...args, "--");
  const [theirs, ours] = await Promise.all([patch("diff", base, commit), patch("diff", base)]);
  if (theirs === undefined || ours === undefined) return undefined;
  const missing = missingFrom(ours, changesIn(theirs));
  // A later commit may have edited those lines again.
  const history = missing.size > 0 ? await patch("log", "--format=", `${base}..HEAD`) : "";
  return [...missingFrom(`${ours}\n${history}`, missing).keys()].map((path) => join(top, path));
}

function missingFrom(patch: string, wanted: ReadonlyMap<string, FileChanges>): Map<string, FileChanges> {
  const made = changesIn(patch);
  const isMade = ([path, { lines, blobs }]: [string, FileChanges]): boolean =>
    [...blobs].every((blob) => made.get(path)?.blobs.has(blob)) ||
    (lines.size > 0 && [...lines].every((line) => made.get(path)?.lines.has(line)));
  return new Map([...wanted].filter((file) => !isMade(file)));
}

function changesIn(patch: string): Map<string, FileChanges> {
  const files = new Map<string, FileChanges>();
  for (const section of `\n${patch}`.split("\ndiff --git ").slice(1)) {
    const [header = "", ...rest] = section.split("\n");
    // The header names the file twice.
    const path = header.slice(0, header.length / 2).replace(/^"|"$/g, "");
    const file = files.get(path) ?? { lines: new Set(), blobs: new Set() };
    files.set(path, file);
    const blob = /\nindex \w+\.\.(\w+)/.exec(section)?.[1];
    if (blob) file.blobs.add(blob);
    const firstHunk = rest.findIndex((line) => line.startsWith("@@"));
    for (const line of firstHunk === -1 ? [] : rest.slice(firstHunk))
      if (/^[-+]/.test(line)) file.lines.add(line.trimEnd());
  }
  return files;
}
