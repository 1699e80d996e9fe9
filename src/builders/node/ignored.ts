// A clean clone must give the same zip. Code may be generated, but other files that git ignores must not ship unasked.

import type { PackageFile } from "../../archive/package-file.ts";
import { ShipError } from "../../system/errors.ts";
import { quote } from "../../system/text.ts";
import type { SourcePackage } from "../../workspace/workspace.ts";
import type { BuildContext } from "../builder.ts";
import { ignoredFiles, patternOf } from "../ignored/rules.ts";
import { ignoredAmong, isScript, requireCommitted, uncommittedCodeAmong } from "../ignored/used.ts";
import type { NodeRead } from "./checkout.ts";
import { packageJsonIn } from "./package-json.ts";
import { entryPathsOf, scanLoaded, siblingFiles } from "./siblings.ts";

const isData = (location: string): boolean => !isScript(location) && !/[/\\]node_modules[/\\]/.test(location);

export function locationsOf(files: readonly PackageFile[]): string[] {
  return files.flatMap(({ content }) => (content instanceof Uint8Array ? [] : content.location));
}

/** `bundled` are the user's files in a bundle, and `beside` those that ship as they are. */
export function refuseIgnored(
  bundled: readonly string[],
  beside: readonly PackageFile[],
  pkg: SourcePackage,
  context: BuildContext,
): void {
  requireCommitted(bundled.filter(isData), pkg, context);
  const ignored = ignoredAmong(locationsOf(beside), pkg, context);
  if (ignored.length > 0) throw ignoredFiles(ignored);
  for (const path of new Set(uncommittedCodeAmong(bundled, pkg, context).map((file) => file.path))) {
    const line = quote(`!${patternOf(path)}`);
    context.tell(
      `bundles ${quote(path)}, which git ignores, so the release is dirty; if the commit decides it, add ${line} to exclude`,
    );
  }
}

/** For the workspace packages that ship as folders. */
export function refuseIgnoredInSiblings(reads: readonly NodeRead[], pkg: SourcePackage, context: BuildContext): void {
  const ignored = ignoredAmong(inSiblings(reads, context), pkg, context);
  if (ignored.length === 0) return;
  const { code, message, detail, fix } = ignoredFiles(ignored, { canLeaveOut: false });
  throw new ShipError({
    code,
    message,
    detail,
    fix: `list only what should ship under "files" in that package's package.json; or ${fix}`,
  });
}

/** For a record, which may be older than the rule. Only a build can tell which of the files ship. */
export function mayUseIgnored(reads: readonly NodeRead[], pkg: SourcePackage, context: BuildContext): boolean {
  const locations = reads.flatMap(([kind, location]) => {
    if (kind === "loaded") return locationsOf(scanLoaded(location, context).files).filter(isData);
    return kind === "file" && isData(location) && !/[jt]sconfig[^/\\]*$/.test(location) ? location : [];
  });
  return ignoredAmong([...locations, ...inSiblings(reads, context)], pkg, context).length > 0;
}

/** Where a package's entries lead is its build output, whatever that folder is called. */
function inSiblings(reads: readonly NodeRead[], context: BuildContext): string[] {
  const topOf = (path: string): string => path.replace(/(?<=.)[/.].*/, "");
  return [...new Set(reads.flatMap(([kind, folder]) => (kind === "sibling" ? folder : [])))].flatMap((folder) => {
    const outputs = ["index", ...entryPathsOf(packageJsonIn(folder)).map(topOf)];
    return locationsOf(siblingFiles(folder, context).filter(({ path }) => !outputs.includes(topOf(path))));
  });
}
