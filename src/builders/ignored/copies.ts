// A command, or a Python build back end, can read any file of its project. What it copied shows in what it made.

import { lstatSync, readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { isInDependencyFolder } from "../../archive/dependency-files.ts";
import { ruleFor } from "../../archive/left-out.ts";
import { type PackageFile, sizeOf } from "../../archive/package-file.ts";
import { compilePatterns } from "../../archive/patterns.ts";
import { bytesOf } from "../../archive/read-file.ts";
import { isFile, isFolder, stampOfPath } from "../../system/files/lookup.ts";
import { remember } from "../../system/memo.ts";
import type { SourcePackage } from "../../workspace/workspace.ts";
import type { BuildContext } from "../builder.ts";
import { isKeyOrPlan } from "../secrets/kinds.ts";
import { BUILD_FOLDER, compileKeptIgnored, type IgnoredFile, ignoredFiles, isClutter } from "./rules.ts";
import { ignoredAmong } from "./used.ts";

/** An ignored folder may hold anything, such as a data set. */
const MAX_FILES_LOOKED_AT = 5_000;
/** A copy of this file stands for a copy of the whole virtual environment. */
const MARKS_ENVIRONMENT = "pyvenv.cfg";

/**
 * Call before the tool runs in `folders`. The returned function takes out the copies of ignored clutter, and refuses
 * those of any other ignored file that the tool did not write itself.
 */
export function watchForCopies(
  folders: readonly string[],
  pkg: SourcePackage,
  context: BuildContext,
  isNamed: (location: string) => boolean = () => false,
): (made: readonly PackageFile[]) => PackageFile[] {
  const candidates: string[] = [];
  const visit = (location: string): void => {
    const name = basename(location);
    const stats = candidates.length < MAX_FILES_LOOKED_AT ? lstatSync(location, { throwIfNoEntry: false }) : undefined;
    if (stats === undefined || ruleFor(name, name, stats.isDirectory())) return;
    if (stats.isFile() && stats.size > 0) candidates.push(location);
    if (!stats.isDirectory() || isInDependencyFolder(`${name}/`) || BUILD_FOLDER.test(name)) return;
    const isEnvironment = isFile(join(location, MARKS_ENVIRONMENT));
    for (const inner of isEnvironment ? [MARKS_ENVIRONMENT] : readdirSync(location)) visit(join(location, inner));
  };
  for (const folder of folders.filter(isFolder)) context.scanner.git.ignoredWithin(folder).forEach(visit);
  const stamps = new Map(
    candidates.filter((location) => !isNamed(location)).map((location) => [location, stampOfPath(location)]),
  );

  return (made) => {
    const bySize = new Map<number, string[]>();
    for (const [location, stamp] of stamps)
      if (stamp === stampOfPath(location))
        remember(bySize, Number.parseInt(stamp, 10), (): string[] => []).push(location);
    const originalsOf = (file: PackageFile): string[] =>
      (bySize.get(sizeOf(file)) ?? []).filter(
        (location) => basename(location) === basename(file.path) && readFileSync(location).equals(bytesOf(file)),
      );
    const isKept = compileKeptIgnored(pkg.exclude);
    const isExcluded = compilePatterns(pkg.exclude);
    const refused: IgnoredFile[] = [];
    const environments = made
      .filter((file) => file.path.endsWith(`/${MARKS_ENVIRONMENT}`) && originalsOf(file).length > 0)
      .map(({ path }) => path.slice(0, -MARKS_ENVIRONMENT.length))
      .filter((folder) => !isKept(folder, folder));
    const kept = made.filter((file) => {
      if (environments.some((folder) => file.path.startsWith(folder))) return false;
      const originals = originalsOf(file);
      const [ignored] = originals.length > 0 ? ignoredAmong(originals, pkg, context) : [];
      if (ignored === undefined || isKept(file.path, file.path) || isKeyOrPlan(file)) return true;
      // `exclude` names a copy by its own path.
      if (!isClutter(file.path) && !isExcluded(file.path))
        refused.push({ location: originals[0] as string, path: file.path });
      return false;
    });
    if (refused.length > 0) throw ignoredFiles(refused);
    return kept;
  };
}
