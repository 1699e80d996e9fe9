import { dirname } from "node:path";
import { type Source, sourceMissing } from "../../archive/scan/scanner.ts";
import { ShipError } from "../../system/errors.ts";
import { exists, isFolder, realPathOf } from "../../system/files/lookup.ts";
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
  if (main === undefined) {
    throw new ShipError({
      code: "source-missing",
      message: `the ${build.use} builder needs a source that is a file or a folder`,
      fix: "add the code's path to source, or use build: files for inline content alone",
    });
  }
  if (!exists(main.from)) throw sourceMissing(main.from);
  const location = realPathOf(main.from);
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
