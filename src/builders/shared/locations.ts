import { readFileSync, realpathSync, type Stats, statSync } from "node:fs";
import { dirname, join } from "node:path";
import type { PackageFile } from "../../archive/package-file.ts";
import type { Source } from "../../archive/scanner.ts";
import { ShipError } from "../../system/errors.ts";
import { ancestors, decodeText, displayPath, isWithin } from "../../system/files.ts";
import { quote } from "../../system/text.ts";
import type { SourcePackage } from "../../workspace/workspace.ts";

/** The source that a builder works on. Paths under `build` are relative to its folder. */
export interface MainSource {
  folder: string;
  /** Set when the source is one file. */
  file: string | undefined;
  to: string;
  /** The package's other sources, which go into the zip as they are. */
  others: Source[];
}

/** The first source that goes to the root of the zip, else the first that is on disk. */
export function mainSourceOf({ sources, build }: SourcePackage): MainSource {
  const onDisk = sources.filter((source) => "from" in source);
  const main = onDisk.find(({ to }) => to === "") ?? onDisk[0];
  if (main === undefined || statOf(main.from) === undefined) {
    throw new ShipError({
      code: "source-missing",
      message: main
        ? `the source ${show(main.from)} does not exist`
        : `the ${build.use} builder needs a source that is a file or a folder`,
      fix: "correct the path, which is relative to the config file, or create the source before building",
    });
  }
  const location = realpathSync.native(main.from);
  const others = sources.filter((source) => source !== main);
  return isFolder(location)
    ? { folder: location, file: undefined, to: main.to, others }
    : { folder: dirname(location), file: location, to: main.to, others };
}

/** The main source of a builder that ships what it makes of the source, and not the source itself. */
export function compiledSourceOf(pkg: SourcePackage): MainSource {
  const source = mainSourceOf(pkg);
  if (source.to === "") return source;
  throw new ShipError({
    code: "build-options",
    message: `the ${pkg.build.use} builder works on a source without "to", and every source has one`,
    fix: 'remove "to" from the source that is to be built',
  });
}

/** Undefined for anything that cannot be a path on disk: much of what is asked comes from users' code. */
function statOf(location: string): Stats | undefined {
  try {
    return statSync(location, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

export function isFile(location: string): boolean {
  return statOf(location)?.isFile() ?? false;
}

export function isFolder(location: string): boolean {
  return statOf(location)?.isDirectory() ?? false;
}

/** The nearest file with one of `names`, in `start` or above it, within the repository. */
export function findUp(start: string, ...names: string[]): string | undefined {
  for (const folder of ancestors(start)) {
    const found = names.map((name) => join(folder, name)).find(isFile);
    if (found !== undefined || statOf(join(folder, ".git"))) return found;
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

/** With LF line ends, whatever git checked out. */
export function readText(location: string): string {
  return decodeText(readFileSync(location)).replaceAll("\r\n", "\n");
}

export function textOf({ content }: PackageFile): string {
  return decodeText(content instanceof Uint8Array ? Buffer.from(content) : readFileSync(content.location));
}

/** Reads a manifest or a lockfile, and names it if it cannot be parsed. */
export function parseFile<T>(location: string, parse: (text: string) => unknown): T {
  const text = readText(location);
  let value: unknown;
  try {
    value = parse(text);
  } catch {
    // The parser's message quotes the file, which may hold a token.
  }
  if (typeof value === "object" && value !== null) return value as T;
  throw new ShipError({
    code: "input-invalid",
    message: `${show(location)} cannot be parsed`,
    fix: "correct its syntax; an unresolved merge conflict is a common cause",
  });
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
