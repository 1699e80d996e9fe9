// For builders that ship what they make of files, and not the files.

import { basename } from "node:path";
import { isDependencyOnDisk } from "../../archive/dependency-files.ts";
import { isWithin, relativePath } from "../../system/files/paths.ts";
import type { SourcePackage } from "../../workspace/workspace.ts";
import type { BuildContext } from "../builder.ts";
import { allOutputs } from "../command/order.ts";
import { mainSourceOf } from "../inputs/main-source.ts";
import { BUILD_FOLDER, compileKeptIgnored, type IgnoredFile, ignoredFiles } from "./rules.ts";
import { type GitContext, hasTrackedFiles } from "./sources.ts";

/** Those of `locations` that git ignores, and that are neither kept by `exclude`, a dependency's, nor a tool's output. */
export function ignoredAmong(locations: Iterable<string>, pkg: SourcePackage, context: GitContext): IgnoredFile[] {
  const { folder } = mainSourceOf(pkg);
  const isKept = compileKeptIgnored(pkg.exclude);
  const outputs = [context.workspace.stateDir, ...allOutputs(context.workspace)];
  const found = [...locations].flatMap((file) => {
    const location = context.scanner.git.outermostIgnored(file);
    if (location === undefined || isWithin(location, folder) || outputs.some((output) => isWithin(output, file)))
      return [];
    const [pathOfFile, path] = [
      relativePath(folder, file),
      relativePath(folder, location) + (location === file ? "" : "/"),
    ];
    // The folders above the ignored one say nothing: the project may lie in one called "build".
    const below = `${basename(location)}/${relativePath(location, file)}`;
    const isMade = location !== file && (BUILD_FOLDER.test(below) || /^vendor\//.test(below));
    return isMade || isKept(pathOfFile, path) || isDependencyOnDisk(file, pathOfFile.replace(/^(\.\.\/)+/, ""))
      ? []
      : { location: file, path };
  });
  return found.length > 0 && hasTrackedFiles(folder, context) ? found : [];
}

/** For the files that a compiler or a bundler has to read. */
export function requireCommitted(locations: Iterable<string>, pkg: SourcePackage, context: BuildContext): void {
  const ignored = ignoredAmong(locations, pkg, context);
  if (ignored.length > 0) throw ignoredFiles(ignored, { canLeaveOut: false });
}

export const isScript = (location: string): boolean => /\.[cm]?[jt]sx?$/.test(location);

/** A bundle may import ignored code, but the commit then does not describe it, unless a `before` line makes that code. */
export function uncommittedCodeAmong(
  locations: readonly string[],
  pkg: SourcePackage,
  context: GitContext,
): IgnoredFile[] {
  const isOwnCode = (location: string): boolean => isScript(location) && !basename(location).startsWith(".");
  return pkg.before === undefined ? ignoredAmong(locations.filter(isOwnCode), pkg, context) : [];
}
