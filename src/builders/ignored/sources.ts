import { basename, dirname, join, sep } from "node:path";
import { ruleFor } from "../../archive/left-out.ts";
import type { PackageFile } from "../../archive/package-file.ts";
import { compilePatterns, literalPattern } from "../../archive/patterns.ts";
import { rememberWithReads } from "../../archive/reads/log.ts";
import type { Scan, Scanner, Source } from "../../archive/scan/scanner.ts";
import { exists, isFile, isFolder, realPathOf } from "../../system/files/lookup.ts";
import { isWithin, relativePath } from "../../system/files/paths.ts";
import { oncePer } from "../../system/memo.ts";
import type { SourcePackage } from "../../workspace/workspace.ts";
import type { BuildContext } from "../builder.ts";
import { allOutputs } from "../command/order.ts";
import { isKeyOrPlan } from "../secrets/kinds.ts";
import { dependencyTest } from "../secrets/output.ts";
import { compileKeptIgnored, type IgnoredFile, ignoredFiles, isClutter } from "./rules.ts";

type Scanned = Pick<SourcePackage, "sources" | "exclude" | "keepLinks">;

/** What it takes to ask git. */
export type GitContext = Pick<BuildContext, "workspace"> & { scanner: Pick<Scanner, "git" | "generation"> };

interface Folder {
  location: string;
  /** "", or its path in the package with `/` at the end. */
  to: string;
}

/** Scans the sources without the clutter that git ignores, and refuses any other ignored file that `exclude` does not keep. */
export function scanCommitted(pkg: Scanned, context: BuildContext): Scan {
  const { refused, ...scan } = scanWithoutClutter(pkg, context);
  if (refused.length > 0) throw ignoredFiles(refused);
  return scan;
}

/** `refused` are the ignored files that are still among `files`, and that `exclude` does not keep. */
export function scanWithoutClutter(
  { sources, exclude, keepLinks }: Scanned,
  context: BuildContext,
): Scan & { refused: IgnoredFile[] } {
  const { scanner } = context;
  const folders = sources.flatMap(folderOf);
  const isKept = compileKeptIgnored(exclude);
  const unwanted = folders.flatMap((folder) => localFoldersIn(folder.location, exclude, context));
  const skipped = unwanted.filter((path) => !isKept(path, path)).map(literalPattern);
  const scan = scanner.scan(sources, { exclude: [...exclude, ...skipped], keepLinks });

  const isDependency = dependencyTest(scan.files);
  const refused: IgnoredFile[] = [];
  const files = scan.files.filter((file) => {
    const ignored = isDependency(file.path) ? undefined : findIgnored(file, folders, context);
    if (ignored === undefined || isKept(ignored.pathOfFile, ignored.path)) return true;
    if (isClutter(ignored.pathOfFile)) return false;
    if (!isKeyOrPlan(file)) refused.push(ignored);
    return true;
  });
  return { ...scan, files, refused };
}

function folderOf(source: Source): Folder[] {
  if (!("from" in source) || !isFolder(source.from)) return [];
  return [{ location: realPathOf(source.from), to: source.to.replace(/(?<=[^/])$/, "/") }];
}

/** Whether the folder holds the project's own files, and is not just what a tool has made. */
export function hasTrackedFiles(folder: string, { scanner }: GitContext): boolean {
  const tracks = (): boolean =>
    scanner.git
      .trackedAround(folder)
      .some((file) => file.startsWith(folder + sep) && !/^\.(git)?(keep|ignore)$/.test(basename(file)));
  return rememberWithReads(trackedFolders(scanner.generation), folder, tracks);
}

const trackedFolders = oncePer((_generation: object) => new Map<string, unknown>());

/** The ignored virtual environments and folders of clutter, which must not be walked at all. */
function localFoldersIn(folder: string, exclude: readonly string[], context: BuildContext): string[] {
  const isExcluded = compilePatterns(exclude);
  const paths = context.scanner.git.ignoredWithin(folder).flatMap((ignored) => {
    // Python writes a .gitignore into the environment itself.
    const location = basename(ignored) === "pyvenv.cfg" ? dirname(ignored) : ignored;
    const path = `${relativePath(folder, location)}/`;
    if (location === folder || ruleFor(basename(location), path.slice(0, -1), true) || isExcluded(path)) return [];
    const isEnvironment = isFile(join(location, "pyvenv.cfg")) || isFolder(join(location, "conda-meta"));
    return isEnvironment || (isClutter(path) && isFolder(location)) ? path : [];
  });
  return paths.length > 0 && hasTrackedFiles(folder, context) ? paths : [];
}

/** Looks at the file's place in its source, and at what a link there leads to. */
function findIgnored(
  { path, kind, content }: PackageFile,
  folders: readonly Folder[],
  context: BuildContext,
): (IgnoredFile & { pathOfFile: string }) | undefined {
  const { git } = context.scanner;
  const real = content instanceof Uint8Array ? undefined : content.location;
  if (real === undefined && kind !== "link") return undefined;
  const mounted = folders.filter(({ to }) => path.startsWith(to));
  const placeIn = ({ location, to }: Folder): string => join(location, path.slice(to.length));
  const folder = mounted.find((each) => placeIn(each) === real) ?? mounted.find((each) => exists(placeIn(each)));
  if (folder === undefined) return undefined;
  const place = placeIn(folder);
  const pathOfFile = path.slice(folder.to.length);
  const own = git.outermostIgnored(place);
  const location = own ?? (real !== undefined && real !== place ? git.outermostIgnored(real) : undefined);
  if (location === undefined || isWithin(location, folder.location)) return undefined;
  const isOutput = allOutputs(context.workspace).some((output) => isWithin(output, real ?? place));
  if (isOutput || !hasTrackedFiles(folder.location, context)) return undefined;
  if (own === undefined) return { location: real ?? place, path: pathOfFile, pathOfFile };
  return { location: place, path: relativePath(folder.location, own) + (own === place ? "" : "/"), pathOfFile };
}
