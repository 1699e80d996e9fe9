import { dirname, resolve } from "node:path";
import { isFile } from "../shared/locations.ts";
import { parseFile } from "../shared/text-files.ts";
import { parseJson } from "./package-json.ts";

/** What a tsconfig.json, with those that it extends, says about where imports lead. */
export interface Tsconfig {
  /** The configs on disk that were read. */
  files: string[];
  /** The packages that it extends. */
  packages: string[];
  baseUrl: string | undefined;
  paths: { from: string; patterns: Record<string, string[]> } | undefined;
}

interface Json {
  extends?: string | string[];
  compilerOptions?: { baseUrl?: string; paths?: Record<string, string[]> };
}

const STRING = /("(?:\\.|[^"\\])*")/.source;
const COMMENT = new RegExp(`${STRING}|//.*|/\\*[\\s\\S]*?\\*/`, "g");
const TRAILING_COMMA = new RegExp(`${STRING}|,(?=\\s*[}\\]])`, "g");

export function readTsconfig(location: string): Tsconfig {
  const config: Tsconfig = { files: [], packages: [], baseUrl: undefined, paths: undefined };
  const expand = (path: string): string => path.replace("${configDir}", () => dirname(location));
  const visit = (file: string): void => {
    if (config.files.includes(file)) return;
    config.files.push(file);
    const json = parseFile<Json>(file, (text) =>
      parseJson(text.replace(COMMENT, "$1").replace(TRAILING_COMMA, "$1").trim() || "{}"),
    );
    for (const base of [json.extends ?? []].flat()) {
      const path = resolve(dirname(file), base);
      const found = base.startsWith(".") && !base.includes("node_modules") && [path, `${path}.json`].find(isFile);
      if (found) visit(found);
      else config.packages.push(base);
    }
    const { baseUrl, paths } = json.compilerOptions ?? {};
    if (baseUrl !== undefined) config.baseUrl = resolve(dirname(file), expand(baseUrl));
    if (paths !== undefined) {
      const patterns = Object.entries(paths).map(([key, targets]) => [key, stringsIn(targets).map(expand)]);
      config.paths = { from: dirname(file), patterns: Object.fromEntries(patterns) };
    }
  };
  visit(location);
  return config;
}

/** Where `specifier` may lead, without an extension. */
export function aliasTargets({ baseUrl, paths }: Tsconfig, specifier: string): string[] {
  const mapped = paths ? mapSpecifier(paths.patterns, specifier).map((to) => resolve(baseUrl ?? paths.from, to)) : [];
  return baseUrl === undefined ? mapped : [...mapped, resolve(baseUrl, specifier)];
}

/** Every target, under any condition, that a map such as tsconfig's `paths` or package.json's `imports` gives. */
export function mapSpecifier(map: unknown, specifier: string): string[] {
  return Object.entries(map ?? {}).flatMap(([pattern, targets]) => {
    const [prefix = "", suffix] = pattern.split("*");
    const fits =
      suffix === undefined ? specifier === prefix : specifier.startsWith(prefix) && specifier.endsWith(suffix);
    const wild = specifier.slice(prefix.length, specifier.length - (suffix?.length ?? 0));
    return fits ? stringsIn(targets).map((target) => target.replaceAll("*", () => wild)) : [];
  });
}

function stringsIn(value: unknown): string[] {
  return typeof value === "string" ? [value] : Object.values(value ?? {}).flatMap(stringsIn);
}
