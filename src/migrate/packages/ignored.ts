// What archive_file zips although git ignores it.

import { readFileSync, realpathSync } from "node:fs";
import { basename, dirname, join, parse } from "node:path";
import { isDependencyOnDisk } from "../../archive/dependency-files.ts";
import type { Source } from "../../archive/scan/scanner.ts";
import { compileKeptIgnored, isClutter } from "../../builders/ignored/rules.ts";
import { isFile, isFolder } from "../../system/files/lookup.ts";
import { isWithin, relativePath } from "../../system/files/paths.ts";
import { GitFiles } from "../../system/git/status.ts";
import { listSource } from "./contents.ts";

/** Paths from the source, with `/` at the end for a folder. */
export interface IgnoredInSource {
  needed: string[];
  others: string[];
}

const WORD = /[\p{L}\p{N}_-]+/gu;

/** Python writes a .gitignore into a virtual environment, and git then names what is in it. */
const isInEnvironment = (location: string): boolean =>
  [location, dirname(location)].some((folder) => isFile(join(folder, "pyvenv.cfg")));

/** A file or folder is needed if the handler's setting, a committed file or another needed file has its name as a word. */
export function ignoredIn(source: Source, exclude: readonly string[], handler: string): IgnoredInSource {
  if (!("from" in source) || !isFolder(source.from)) return { needed: [], others: [] };
  const folder = realpathSync.native(source.from);
  const git = new GitFiles();
  const isKept = compileKeptIgnored(exclude);
  const readers: string[] = [];
  const waiting = new Map<string, string[]>();
  for (const path of listSource({ ...source, to: "" }, exclude).files) {
    const file = join(folder, path);
    if (isDependencyOnDisk(file, path)) continue;
    const outermost = git.outermostIgnored(file);
    if (outermost === undefined) readers.push(file);
    else if (!isWithin(outermost, folder) && !isClutter(path) && !isInEnvironment(outermost)) {
      const place = relativePath(folder, outermost) + (outermost === file ? "" : "/");
      if (!isKept(path, place)) waiting.set(place, [...(waiting.get(place) ?? []), file]);
    }
  }
  // A source with nothing committed is some tool's output, and ships whole.
  if (
    waiting.size === 0 ||
    !readers.some((file) => git.statusOf(file) === "tracked" && !/^\.(git)?(keep|ignore)$/.test(basename(file)))
  ) {
    return { needed: [], others: [] };
  }

  const needed: string[] = [];
  const takeNamedIn = (text: string): void => {
    const words = new Set(text.match(WORD));
    for (const [place, files] of waiting) {
      const parts = parse(place).name.match(WORD);
      if (!parts?.every((word) => words.has(word))) continue;
      waiting.delete(place);
      needed.push(place);
      readers.push(...files);
    }
  };
  takeNamedIn(handler);
  for (const file of readers) {
    if (!/^\.\w*ignore$|\.md$/.test(basename(file))) takeNamedIn(readFileSync(file, "latin1"));
  }
  return { needed: needed.sort(), others: [...waiting.keys()].sort() };
}
