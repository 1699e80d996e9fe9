import { lstatSync, readdirSync, readFileSync, readlinkSync, type Stats, statSync } from "node:fs";
import { dirname, sep } from "node:path";
import { ShipError } from "../../system/errors.ts";
import { displayPath } from "../../system/files/paths.ts";
import { isMissing } from "../../system/files/read.ts";
import type { IndexModes } from "../../system/git/git.ts";
import { plural, quote } from "../../system/text.ts";
import { isDependencyOnDisk } from "../dependency-files.ts";
import { type Reason, ruleFor } from "../left-out.ts";
import { diskFile, type PackageFile, sourceChanged } from "../package-file.ts";
import { literalPattern, type Matcher } from "../patterns.ts";
import { currentLog, type TreeRules } from "../reads/log.ts";

/** A symlink as found. What becomes of it depends on the rest of the package. */
export interface FoundLink {
  path: string;
  location: string;
  target: string;
}

/** A file that was left out by default, and that a handler might load. */
export interface LeftOut {
  /** Relative to the source. */
  path: string;
  location: string;
  reason: "env" | "credential";
}

/** What a folder holds. Paths are relative to the source that the exclude patterns apply to. */
export interface Listing {
  files: PackageFile[];
  links: FoundLink[];
  leftOut: LeftOut[];
  /** The files as they were last placed below a folder of a package. */
  placed?: { to: string; files: PackageFile[] };
}

export interface WalkRules {
  /** The rest as data, for the log of reads. Whoever walks without it notes what was read. */
  tree?: TreeRules;
  exclude: Matcher;
  /** For `ScanOptions.unignored`: the test for paths within a folder. */
  isIgnored?: ((folder: string) => (path: string) => boolean) | undefined;
  /** Whether files are left out by default for this reason. */
  leavesOut(reason: Reason): boolean;
  /** Whether the config asks for such a file by name. */
  isKept(path: string): boolean;
  /** Absolute paths that count as part of the default list. */
  ownFiles: ReadonlySet<string>;
  modes: IndexModes;
  /** See `DiskFile.scan`. */
  scan: string | undefined;
}

/** Stops a source that names the wrong folder before it fills memory. */
export const MAX_FILES = 200_000;

export function tooManyFiles(where: string): ShipError {
  return new ShipError({
    code: "too-many-files",
    message: `${where} holds more than the limit of ${plural(MAX_FILES, "file")}`,
    fix: "narrow the source, exclude what the function does not need, or bundle it",
  });
}

/** Lists the folder at `location`, whose own path is `path` ("" for the source itself). Follows no link. */
export function walk(location: string, path: string, rules: WalkRules): Listing {
  const listing: Listing = { files: [], links: [], leftOut: [] };
  const ownFolders = new Set([...rules.ownFiles].map((file) => dirname(file)));
  const isIgnored = rules.isIgnored?.(location);
  const start = path === "" ? "" : `${path}/`;
  const visit = (folder: string, prefix: string): void => {
    const holdsOwnFiles = ownFolders.has(folder);
    for (const entry of readFolder(folder)) {
      const entryLocation = folder + sep + entry.name;
      const entryPath = prefix + entry.name;
      const isFolder = entry.isDirectory();
      const tested = isFolder ? `${entryPath}/` : entryPath;
      if (rules.exclude(tested) || isIgnored?.(tested.slice(start.length))) continue;
      if (holdsOwnFiles && rules.ownFiles.has(entryLocation) && !rules.isKept(tested)) continue;
      const rule = ruleFor(entry.name, entryPath, isFolder);
      if (rule && rules.leavesOut(rule.reason) && !rules.isKept(tested)) {
        const { reason, inDependencies } = rule;
        const mayBeLoaded = reason === "env" || reason === "credential";
        if (inDependencies && !mayBeLoaded) continue;
        const isOwn = !isDependencyOnDisk(entryLocation, entryPath);
        if (isOwn && mayBeLoaded) listing.leftOut.push({ path: entryPath, location: entryLocation, reason });
        if (isOwn || inDependencies) continue;
      }
      if (isFolder) visit(entryLocation, `${entryPath}/`);
      else addEntry(listing, entryLocation, entryPath, rules);
    }
    if (listing.files.length > MAX_FILES) throw tooManyFiles(quote(displayPath(location)));
  };
  visit(location, start);
  return listing;
}

export function noteTree(location: string, path: string, { tree }: WalkRules, listing: Listing): Listing {
  if (tree) currentLog()?.note({ kind: "tree", location, rules: { ...tree, path }, listing });
  return listing;
}

/** A file that a source or a link names. */
export function namedFile(location: string, path: string, rules: WalkRules): PackageFile {
  const file = fileAt(location, path, statSync(location), rules);
  currentLog()?.note({ kind: "file", location, file });
  return file;
}

export function fileAt(
  location: string,
  path: string,
  stats: Stats,
  rules: Pick<WalkRules, "modes" | "scan">,
): PackageFile {
  if (!stats.isFile()) {
    const kind = stats.isSocket() ? "a socket" : stats.isFIFO() ? "a FIFO" : "a device";
    throw new ShipError({
      code: "special-file",
      message: `${quote(displayPath(location))} is ${kind}, which a zip cannot hold`,
      fix: `remove it, or add ${quote(literalPattern(path))} to exclude`,
    });
  }
  const { executable: tracked, trustsDisk } = rules.modes;
  const executable =
    (tracked.size > 0 ? tracked.get(location) : undefined) ?? (trustsDisk && (stats.mode & 0o100) !== 0);
  return { path, kind: "file", executable, content: diskFile(location, stats, rules.scan) };
}

function addEntry(listing: Listing, location: string, path: string, rules: WalkRules): void {
  const stats = lstatSync(location, { throwIfNoEntry: false });
  if (stats === undefined || stats.isDirectory()) throw vanished(location);
  if (stats.isSymbolicLink()) {
    listing.links.push({ path, location, target: readlinkSync(location).replaceAll(sep, "/") });
  } else if (rules.modes.links.size > 0 && rules.modes.links.has(location)) {
    listing.links.push({ path, location, target: readFileSync(location, "utf8") });
  } else if (stats.isFile() || !rules.isIgnored) {
    listing.files.push(fileAt(location, path, stats, rules));
  }
}

function readFolder(folder: string): { name: string; isDirectory(): boolean }[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch (error) {
    throw isMissing(error) ? vanished(folder) : error;
  }
}

function vanished(location: string): ShipError {
  // Node decodes a name that is not UTF-8 with U+FFFD, and then cannot find the file.
  if (!location.includes("\uFFFD")) return sourceChanged(location);
  return new ShipError({
    code: "bad-file-name",
    message: `the name of ${quote(displayPath(location))} is not valid UTF-8`,
    fix: "rename the file, or exclude it",
  });
}
