import { join, posix } from "node:path";
import type { PackageFile } from "../../archive/package-file.ts";
import { compilePatterns } from "../../archive/patterns.ts";
import type { Scan } from "../../archive/scan/scanner.ts";
import { ShipError } from "../../system/errors.ts";
import { isFolder, show } from "../../system/files/lookup.ts";
import { quote } from "../../system/text.ts";
import type { BuildContext } from "../builder.ts";
import { scanWithoutClutter } from "../ignored/sources.ts";
import { LOCAL_STATE } from "../inputs/input-files.ts";
import { withoutTokens } from "../secrets/index-tokens.ts";
import type { NodeCheckout } from "./checkout.ts";
import { LOCKFILE_NAMES } from "./lockfiles/lockfile.ts";
import { type PackageJson, packageJsonIn } from "./package-json.ts";
import { ignoredWithin } from "./source-data.ts";

/** What package managers and tools keep in a project. */
export const NOT_SHIPPED = [
  ...LOCAL_STATE,
  ...LOCKFILE_NAMES,
  "pnpm-*.yaml",
  "bunfig.toml",
  ".yarn/",
  ".yarnrc",
  ".pnp.*",
];

const ALWAYS_PUBLISHED = /^(package\.json|(readme|licen[cs]e)[^/]*)$/i;
export const NOT_COMPILED =
  /(^|\/)(tests?|__tests__|__mocks__)\/|\.(test|spec|stories)\.[^/]+$|^[^/]*(\.config\.|rc\.)[^/]+$/;

/** A workspace package as a dependency: what its `files` lists, as if it were published. */
export function siblingFiles(folder: string, context: BuildContext): PackageFile[] {
  const packageJson = packageJsonIn(folder);
  const { files } = scanWithoutClutter(
    { sources: [{ from: folder, to: "" }], exclude: [...NOT_SHIPPED, "/coverage/"], keepLinks: [] },
    context,
  );
  const patterns = (packageJson.files ?? []).map((pattern) => pattern.replace(/^(!?)(\.?\/)?/, "$1/"));
  // Unlike in gitignore syntax, "!" takes a file out of a folder that is listed.
  const isIn = compilePatterns(patterns.filter((pattern) => !pattern.startsWith("!")));
  const isOut = compilePatterns(
    patterns.filter((pattern) => pattern.startsWith("!")).map((pattern) => pattern.slice(1)),
  );
  const isListed = (path: string): boolean => isIn(path) === true && !isOut(path);
  // Some packages are used from their sources in the workspace, and list only what is published.
  const keepsAll =
    patterns.length === 0 || entryPathsOf(packageJson).some((path) => path.includes("/") && !isListed(path));
  const named = [...entryPathsOf(packageJson), ...stringsIn(packageJson.bin).map((path) => posix.normalize(path))];
  return files
    .filter(({ path }) => keepsAll || isListed(path) || ALWAYS_PUBLISHED.test(path) || named.includes(path))
    .map(withoutTokens);
}

/** A file or folder of the user's that bundled code reaches by its path. */
export function scanLoaded(location: string, context: BuildContext): Scan {
  return scanWithoutClutter({ sources: [{ from: location, to: "" }], exclude: NOT_SHIPPED, keepLinks: [] }, context);
}

/** The files of code that its package.json names, from its folder. */
export function entryPathsOf({ main, exports }: PackageJson): string[] {
  const withoutTools = (value: unknown): unknown =>
    typeof value === "object" && value !== null
      ? Object.entries(value).flatMap(([key, item]) =>
          /^(\.|\d|node$|import$|require$|default$)/.test(key) ? [withoutTools(item)] : [],
        )
      : value;
  return stringsIn(withoutTools(exports ?? main))
    .map((path) => posix.normalize(path))
    .filter((path) => !ALWAYS_PUBLISHED.test(path));
}

/** Which of the files and folders at the top of a workspace package git ignores: its build output. */
export function outputsAmong(folder: string, names: readonly string[], { repository, git }: NodeCheckout): string[] {
  const isListed = ignoredWithin(folder, repository);
  // Most workspaces can do without starting git, but only git knows whether they were committed all the same.
  return names.filter(
    (name) =>
      isListed(isFolder(join(folder, name)) ? `${name}/` : name) &&
      git.outermostIgnored(join(folder, name)) !== undefined,
  );
}

export function siblingUnbuilt(name: string, folder: string): ShipError {
  return new ShipError({
    code: "sibling-unbuilt",
    message: `the workspace package in ${show(folder)} lacks the file that ${quote(name)} leads to`,
    fix: BUILD_IT,
  });
}

export const BUILD_IT =
  'build it first with before: "npm run build"; or, to bundle its sources, list the condition of its exports that leads to them in build.conditions';

function stringsIn(value: unknown): string[] {
  return typeof value === "string" ? [value] : Object.values(value ?? {}).flatMap(stringsIn);
}
