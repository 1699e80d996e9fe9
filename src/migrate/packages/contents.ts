import { lstatSync, readdirSync, realpathSync, type Stats, statSync } from "node:fs";
import { basename, join, posix } from "node:path";
import { isDependencyOnDisk } from "../../archive/dependency-files.ts";
import { ruleFor } from "../../archive/left-out.ts";
import { compileKept, compilePatterns } from "../../archive/patterns.ts";
import type { Source } from "../../archive/scan/scanner.ts";

/** What one source holds today, with links followed as `archive_file` follows them. */
export interface Contents {
  /** By their path in the zip. */
  files: string[];
  /** What the default exclude list leaves out. These and the next are relative to the source. */
  leftOut: string[];
  /** Those of them that are `.env` files of the project. */
  envFiles: string[];
  linkedFolders: string[];
  hasExecutables: boolean;
}

export function listSource(source: Source, exclude: readonly string[]): Contents {
  const contents: Contents = { files: [], leftOut: [], envFiles: [], linkedFolders: [], hasExecutables: false };
  if ("content" in source) return { ...contents, files: [source.to] };
  const isExcluded = compilePatterns(exclude);
  const isKept = compileKept(exclude);
  const add = (path: string, stats: Stats): void => {
    contents.files.push(path);
    contents.hasExecutables ||= (stats.mode & 0o100) !== 0;
  };
  const visit = (folder: string, prefix: string, above: readonly string[]): void => {
    for (const name of readdirSync(folder)) {
      const [location, path] = [join(folder, name), prefix + name];
      const stats = statIfReachable(location);
      if (stats === undefined || isExcluded(stats.isDirectory() ? `${path}/` : path)) continue;
      const rule = isKept(stats.isDirectory() ? `${path}/` : path)
        ? undefined
        : ruleFor(name, path, stats.isDirectory());
      const isOwn = rule !== undefined && !isDependencyOnDisk(location, path);
      if (isOwn && rule.reason === "env") contents.envFiles.push(path);
      if (isOwn || rule?.inDependencies) contents.leftOut.push(path);
      else if (!stats.isDirectory()) add(posix.join(source.to, path), stats);
      else {
        if (lstatSync(location).isSymbolicLink()) contents.linkedFolders.push(path);
        const real = realpathSync.native(location);
        if (!above.includes(real)) visit(location, `${path}/`, [...above, real]);
      }
    }
  };
  const stats = statIfReachable(source.from);
  if (stats?.isDirectory()) visit(source.from, "", [realpathSync.native(source.from)]);
  else if (stats) add(/(^|\/)$/.test(source.to) ? source.to + basename(source.from) : source.to, stats);
  return contents;
}

/** A link that dangles or loops is for `build` to explain. */
function statIfReachable(location: string): Stats | undefined {
  try {
    return statSync(location);
  } catch {
    return undefined;
  }
}
