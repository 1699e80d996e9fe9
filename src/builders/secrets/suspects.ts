import { statSync } from "node:fs";
import { basename, dirname, posix } from "node:path";
import { PRIVATE_KEY } from "../../archive/file-format.ts";
import { type DiskFile, type PackageFile, sizeOf } from "../../archive/package-file.ts";
import { compilePatterns, literalPattern } from "../../archive/patterns.ts";
import { bytesOf } from "../../archive/read-file.ts";
import { ShipError } from "../../system/errors.ts";
import { exists } from "../../system/files/lookup.ts";
import { ancestors, isWithin, relativePath } from "../../system/files/paths.ts";
import { readIfExists } from "../../system/files/read.ts";
import { listSome, quote } from "../../system/text.ts";
import type { ZipPackage } from "../../workspace/workspace.ts";
import type { BuildContext } from "../builder.ts";
import { holdsToken } from "./dependency-lists.ts";
import { blankIndexTokens } from "./index-tokens.ts";
import { HOLDS_DEPENDENCIES, type Suspect } from "./kinds.ts";
import { dependencyTest } from "./output.ts";

/** Drops saved plans and state, blanks index tokens, and refuses a private key that git does not track. */
export function judge(
  files: readonly PackageFile[],
  suspects: readonly Suspect[],
  pkg: ZipPackage,
  context: BuildContext,
): PackageFile[] {
  const result: (PackageFile | undefined)[] = [...files];
  // Layers and workspace packages put the project's own files below node_modules, so where a file came from counts.
  const fromWorkspace = (file: PackageFile): string => relativePath(context.workspace.root, originOf(file));
  const records = files.filter(({ path, content }) => path.endsWith("/RECORD") && !(content instanceof Uint8Array));
  const isDependency = dependencyTest(records.map((file) => ({ ...file, path: fromWorkspace(file) })));
  const keys: PackageFile[] = [];
  for (const [index, kind] of suspects) {
    const file = files[index] as PackageFile;
    if (kind === "token") {
      result[index] = blankIndexTokens(file, holdsToken);
      continue;
    }
    const origin = originOf(file);
    if (isWithin(context.cache.folder, origin) || isDependency(fromWorkspace(file)) || isAskedFor(file, pkg)) continue;
    const inCheckout = [...ancestors(origin)].find(exists) ?? origin;
    const status = context.scanner.git.statusOf(inCheckout);
    if (kind === PRIVATE_KEY) {
      const isMixed = HOLDS_DEPENDENCIES.test(file.path) || HOLDS_DEPENDENCIES.test(inCheckout);
      // Outside a repository nothing says whether a key is the project's own.
      const isUncommitted =
        status === "ignored" ||
        (status === "unknown" && context.scanner.git.trackedAround(dirname(inCheckout)).length > 0);
      if (isUncommitted && !isMixed && !isCopyOfTracked(file, context)) keys.push(file);
      continue;
    }
    result[index] = undefined;
    if (status !== "tracked") continue;
    const pattern = quote(`!${patternFor(file, pkg)}`);
    context.warn(
      "plan-left-out",
      `left out ${quote(file.path)}, a Terraform plan or state; add ${pattern} to exclude if the handler needs it`,
    );
  }
  if (keys.length > 0 && !context.allows("private-key")) throw privateKeys(keys, pkg);
  return result.filter((file) => file !== undefined);
}

function originOf({ content }: PackageFile): string {
  const { origin, location } = content as DiskFile;
  return origin ?? location;
}

/** Whether the config names this very file: as a source, or in a `!pattern` whose last part has no wildcard. */
function isAskedFor(file: PackageFile, pkg: ZipPackage): boolean {
  if (pkg.kind === "source" && pkg.sources.some((source) => "from" in source && source.from === originOf(file)))
    return true;
  const names = pkg.exclude.filter((pattern) => pattern.startsWith("!")).map((pattern) => basename(pattern.slice(1)));
  return compilePatterns(names.filter((name) => !/(?<!\\)[*?[]/.test(name)))(basename(file.path)) === true;
}

/** Build output is ignored as a whole, and may hold a copy of a key that is committed. */
function isCopyOfTracked(file: PackageFile, { scanner, workspace }: BuildContext): boolean {
  return scanner.git.trackedAround(workspace.root).some((location) => {
    const stats = statSync(location, { throwIfNoEntry: false });
    return stats?.isFile() && stats.size === sizeOf(file) && readIfExists(location)?.equals(bytesOf(file));
  });
}

/** `exclude` is relative to the source, and the file's path is that in the zip. */
function patternFor(file: PackageFile, pkg: ZipPackage): string {
  const { origin, location } = file.content as DiskFile;
  const folders = pkg.kind === "source" ? pkg.sources.flatMap((source) => ("from" in source ? source.from : [])) : [];
  const folder = origin === undefined ? folders.find((from) => isWithin(from, location)) : undefined;
  return folder ? literalPattern(relativePath(folder, location)) : `**${literalPattern(posix.basename(file.path))}`;
}

function privateKeys(keys: readonly PackageFile[], pkg: ZipPackage): ShipError {
  const patterns = (sign: string): string => keys.map((key) => quote(sign + patternFor(key, pkg))).join(", ");
  return new ShipError({
    code: "private-key",
    message: `it would ship a private key that is not committed: ${listSome(keys.map(({ path }) => quote(path)))}`,
    detail: "Everyone who can read the store or the function would get it.",
    fix: `add ${patterns("")} to exclude, or ${patterns("!")} if it is meant to ship`,
  });
}
