import { parse as parseToml } from "smol-toml";
import type { PackageFile } from "../../archive/package-file.ts";
import { bytesOf } from "../../archive/read-file.ts";
import { redactUrls, URL_CREDENTIALS } from "../../system/secrets.ts";
import { textOf } from "../inputs/text-files.ts";

const LISTS_DEPENDENCIES =
  /(^|\/)(package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|(yarn|uv|poetry)\.lock|pyproject\.toml|requirements[^/]*\.txt)$/;

/** These two files also hold the project's own settings. Only the keys that match say where code comes from. */
const INDEX_KEYS = {
  "package.json":
    /^(\w*[dD]ependencies|overrides|resolutions|pnpm|workspaces|catalogs?|publishConfig|repository|_\w+)\./,
  "pyproject.toml":
    /^(build-system|dependency-groups|project\.(optional-)?dependencies|tool\.(uv|poetry|pdm|hatch|rye|pixi|pip-tools))\./,
};

/** The same file, unless it lists dependencies and has credentials in the URL of one, or of an index. */
export function withoutTokens(file: PackageFile): PackageFile {
  return file.kind === "file" && LISTS_DEPENDENCIES.test(file.path) ? blankIndexTokens(file) : file;
}

/** Leaves a setting such as `config.dsn` in package.json alone: code reads it, so an edit to it is a change. */
export function blankIndexTokens(file: PackageFile, isToken = (_url: string) => true): PackageFile {
  if (!bytesOf(file).includes("@")) return file;
  const text = textOf(file);
  if (redactUrls(text) === text) return file;
  const ofIndexes = indexValuesOf(file.path, text)?.flatMap((value) => value.match(URL_CREDENTIALS) ?? []);
  const safe = text.replace(URL_CREDENTIALS, (found, at: number) => {
    const withScheme = text.slice(Math.max(0, at - "https://".length), at) + found;
    return isToken(withScheme) && (ofIndexes?.includes(found) ?? true) ? "***@" : found;
  });
  return safe === text ? file : { ...file, content: Buffer.from(safe) };
}

/** Undefined where all of the file is about dependencies, or it cannot be parsed. */
function indexValuesOf(path: string, text: string): string[] | undefined {
  const name = path.slice(path.lastIndexOf("/") + 1);
  if (name !== "package.json" && name !== "pyproject.toml") return undefined;
  const valuesIn = (value: unknown, keys: string): string[] => {
    if (typeof value === "string") return INDEX_KEYS[name].test(keys) ? [value] : [];
    return Object.entries(value ?? {}).flatMap(([key, inner]) => valuesIn(inner, `${keys}${key}.`));
  };
  try {
    return valuesIn(name === "package.json" ? JSON.parse(text) : parseToml(text), "");
  } catch {
    return undefined;
  }
}
