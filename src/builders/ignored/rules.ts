// A clean clone must give the same zip, so a file that git ignores ships only if the config says so.

import { basename } from "node:path";
import { compilePatterns, literalPattern, type Matcher } from "../../archive/patterns.ts";
import { ShipError } from "../../system/errors.ts";
import { displayPath } from "../../system/files/paths.ts";
import { listSome, quote } from "../../system/text.ts";

/** A file that git ignores, and that would ship. */
export interface IgnoredFile {
  location: string;
  /** The file, or the outermost folder above it that git ignores: from the source, with `/` at the end for a folder. */
  path: string;
}

/** Left out without a word where git ignores them. A folder of such a name that is committed may be anybody's. */
export const isClutter: Matcher = compilePatterns([
  ...["*.log", "*.log.[0-9]*", "logs/", "nohup.out", "*.pid", "*.tmp", "*.bak", "*.orig", "*.rej", "*.py[co]"],
  ...["coverage/", "htmlcov/", "coverage.xml", "coverage.json", "coverage.out", "lcov.info", "*.lcov", "junit.xml"],
  ...["test-results/", "*.prof", "*.cpuprofile", "*.tsbuildinfo", ".cache/", ".parcel-cache/", ".pytype/", ".pyre/"],
  ...[".vscode/", ".vs/", ".history/", "*.iml", "*.code-workspace", "*.sublime-*", ".project", ".settings/", "._*"],
  ...[".aws-sam/", ".serverless/", "cdk.out/", ".python-version", ".tool-versions", ".terraform.lock.hcl"],
  ...["desktop.ini", ".gradle/", ".claude/", ".cursor/"],
]);

/** Where tools put what they make. */
export const BUILD_FOLDER = /(^|\/)\.?(dist|build|out|output|target|publish|bin|obj)(\/|$)/i;

/**
 * Whether `exclude` keeps a path of which `outermost` is the part that git ignores. A `!pattern` that only undoes a
 * wider exclusion, as `"!*.py"` does after `"*"`, keeps nothing unless it names the very file or folder.
 */
export function compileKeptIgnored(exclude: readonly string[]): (path: string, outermost: string) => boolean {
  const keeping = exclude.flatMap((pattern) => (pattern.startsWith("!") ? pattern.slice(1) : []));
  const isExcluded = compilePatterns(exclude.filter((pattern) => !pattern.startsWith("!")));
  const isKept = compilePatterns(keeping);
  const names = keeping
    .filter((pattern) => !/(?<!\\)[*?[]/.test(basename(pattern)))
    .map((name) => compilePatterns([name]));
  return (path, outermost) => {
    const parent = outermost.replace(/[^/]*\/?$/, "");
    return (
      (isKept(path) === true && !isExcluded(path)) ||
      names.some((isNamed) => isNamed(path) && !(parent && isNamed(parent)))
    );
  };
}

/** `canLeaveOut` is false where the code needs the files, and `exclude` cannot take them away. */
export function ignoredFiles(files: readonly IgnoredFile[], { canLeaveOut = true } = {}): ShipError {
  const distinct = [...new Map(files.map((file) => [file.location, file])).values()];
  const patterns = [...new Set(distinct.map(({ path }) => patternOf(path)))];
  const listed = (sign: string): string => patterns.map((pattern) => quote(sign + pattern)).join(", ");
  const it = distinct.length > 1 ? "them" : "it";
  return new ShipError({
    code: "ignored-file",
    message: `it would ship ${listSome(distinct.map(({ location }) => quote(displayPath(location))))}, which git ignores`,
    detail: `A clean clone lacks ${it}, and would build another zip.`,
    fix: canLeaveOut
      ? `add ${listed("")} to exclude to leave ${it} out, or ${listed("!")} to ship ${it}`
      : `commit ${it}, or add ${listed("!")} to exclude to ship ${it}`,
  });
}

/** No pattern can lead out of the source, so a file outside it goes by its name. */
export function patternOf(path: string): string {
  if (!path.startsWith("../")) return literalPattern(path);
  return literalPattern(basename(path)).slice(1) + (path.endsWith("/") ? "/" : "");
}
