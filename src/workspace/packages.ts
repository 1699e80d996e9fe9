import { dirname, posix } from "node:path";
import type { Source } from "../archive/scan/scanner.ts";
import { respelled, type Target } from "../aws/lambda/runtimes.ts";
import { ShipError } from "../system/errors.ts";
import { compareText, listSome, quote, suggest } from "../system/text.ts";
import { wildcardMatcher } from "../system/wildcard.ts";
import { toBuildOptions } from "./builders/options.ts";
import type { ConfigFile } from "./config-file.ts";
import { readImage } from "./images.ts";
import { readLayers } from "./layers.ts";
import { readMaxSize } from "./max-size.ts";
import { resolveTyped } from "./paths.ts";
import type { PackageConfig } from "./schema.ts";
import type { KeyPath } from "./schema-issues.ts";
import { expandVariables } from "./variables.ts";
import type { Package, Workspace } from "./workspace.ts";

const ORIGINS = ["source", "archive", "image"] as const;
const NOT_FOR = {
  source: [],
  archive: ["build"],
  image: ["build", "layer", "layers", "region", "maxSize", "exclude", "executable", "keepLinks", "foreignBinaries"],
} as const;

export function readPackages(file: ConfigFile): Package[] {
  return Object.entries(file.config.packages)
    .sort(([a], [b]) => compareText(a, b))
    .map(([name, config]) => readPackage(name, config, file));
}

/**
 * The packages that `patterns` choose: `*` is a wildcard, and `!name` leaves out what the others chose, or what is
 * there if there are no others. Each pattern must match some package.
 */
export function matchPackages(
  packages: readonly Package[],
  patterns: readonly string[],
  unmatched: (pattern: string, fix: string) => ShipError,
): Package[] {
  const names = packages.map(({ name }) => name);
  for (const pattern of patterns) {
    const wanted = pattern.replace(/^!/, "");
    if (!names.some(wildcardMatcher([wanted]))) throw unmatched(pattern, suggest(wanted, names));
  }
  const included = patterns.filter((pattern) => !pattern.startsWith("!"));
  const excluded = patterns.filter((pattern) => pattern.startsWith("!")).map((pattern) => pattern.slice(1));
  const isIncluded = wildcardMatcher(included.length === 0 && excluded.length > 0 ? ["*"] : included);
  const isExcluded = wildcardMatcher(excluded);
  return packages.filter(({ name }) => isIncluded(name) && !isExcluded(name));
}

/** The packages that `--only` names, or all of them. */
export function selectPackages({ packages }: Workspace, only: readonly string[] | undefined): readonly Package[] {
  if (only === undefined) return packages;
  return matchPackages(
    packages,
    only,
    (pattern, fix) => new ShipError({ code: "package-unknown", message: `there is no package ${quote(pattern)}`, fix }),
  );
}

/** For a command that takes one package. */
export function selectPackage(workspace: Workspace, name: string): Package {
  const packages = selectPackages(workspace, [name]);
  if (packages.length === 1) return packages[0] as Package;
  const message = `${quote(name)} matches ${listSome(packages.map((pkg) => quote(pkg.name)))}`;
  throw new ShipError({ code: "usage", message, fix: "name one package" });
}

function readPackage(name: string, config: PackageConfig, file: ConfigFile): Package {
  const path = ["packages", name];
  const { defaults = {} } = file.config;
  refuseMixedOrigins(name, config, file);

  const layer = config.layer ?? false;
  if (layer && config.traffic) {
    const message = `package ${quote(name)} is a layer, and has no alias`;
    throw file.errorAt({ path: [...path, "traffic"], message, fix: "give traffic to the functions that use it" });
  }
  const inheritsFunctionSettings = config.image === undefined;
  const target: Target = {
    runtime: config.runtime ?? (inheritsFunctionSettings ? defaults.runtime : undefined),
    architecture: config.architecture ?? defaults.architecture ?? "x86_64",
    handler: layer ? undefined : (config.handler ?? (inheritsFunctionSettings ? defaults.handler : undefined)),
    layer,
  };
  const meant = target.runtime && respelled(target.runtime);
  if (meant) {
    const at = config.runtime ? [...path, "runtime"] : ["defaults", "runtime"];
    throw file.errorAt({
      path: at,
      message: `Lambda has no runtime ${quote(target.runtime as string)}`,
      fix: `write ${meant}`,
    });
  }
  const base = {
    name,
    target,
    allow: [...(defaults.allow ?? []), ...(config.allow ?? [])],
    before: config.before ?? defaults.before,
    layers: readLayers(name, config, file),
    testEnv: () => ({ ...readTestEnv(defaults, ["defaults"], file), ...readTestEnv(config, path, file) }),
  };
  if (config.image !== undefined)
    return { kind: "image", ...base, ...readImage(config.image, file, [...path, "image"]) };

  const list = (key: "exclude" | "executable" | "keepLinks" | "foreignBinaries"): string[] =>
    [...(defaults[key] ?? []), ...(config[key] ?? [])].map(anchorPattern);
  const common = {
    ...base,
    region: config.region ?? defaults.region,
    exclude: list("exclude"),
    executable: list("executable"),
    keepLinks: list("keepLinks"),
    foreignBinaries: list("foreignBinaries"),
    maxSize: readMaxSize(name, config, file),
  };
  if (config.archive !== undefined) {
    return { kind: "archive", ...common, archive: resolveTyped(dirname(file.path), config.archive) };
  }
  const sources = [config.source ?? []].flat().map((item, index) => readSource(item, file, [...path, "source", index]));
  return { kind: "source", ...common, sources, build: toBuildOptions(config.build ?? defaults.build) };
}

function readTestEnv(
  { testEnv = {} }: Pick<PackageConfig, "testEnv">,
  path: KeyPath,
  file: ConfigFile,
): Record<string, string> {
  const expand = (name: string, value: unknown): string =>
    expandVariables(String(value), file, [...path, "testEnv", name]);
  return Object.fromEntries(Object.entries(testEnv).map(([name, value]) => [name, expand(name, value)]));
}

function refuseMixedOrigins(name: string, config: PackageConfig, file: ConfigFile): void {
  const [origin, second] = ORIGINS.filter((key) => config[key] !== undefined);
  if (origin === undefined) {
    const message = `package ${quote(name)} has nothing to ship`;
    throw file.errorAt({ path: ["packages", name], message, fix: "give it one of source, archive and image" });
  }
  const misplaced = second ?? NOT_FOR[origin].find((key) => config[key] !== undefined);
  if (misplaced !== undefined) {
    const message = `package ${quote(name)} cannot have both ${origin} and ${misplaced}`;
    throw file.errorAt({ path: ["packages", name, misplaced], message, fix: "remove one of them" });
  }
}

/** In gitignore syntax `./tests` matches nothing; people who type it mean `/tests`. */
function anchorPattern(pattern: string): string {
  return pattern.replace(/^(!?)\.[/\\]/, "$1/");
}

type SourceItem = string | { from: string; to?: string | undefined } | { content: string; to: string };

function readSource(item: SourceItem, file: ConfigFile, path: KeyPath): Source {
  const root = dirname(file.path);
  if (typeof item === "string") return { from: resolveTyped(root, item), to: "" };

  const to = posix.normalize((item.to ?? ".").replaceAll("\\", "/")).replace(/^\.(\/|$)/, "");
  const needsName = "content" in item && /(^|\/)$/.test(to);
  if (needsName || /^(\/|[A-Za-z]:|\.\.(\/|$))|\0/.test(to)) {
    throw file.errorAt({
      path: [...path, "to"],
      message: `${quote(item.to ?? "")} is not the path of a ${needsName ? "file" : "place"} inside the zip`,
      fix: 'use a relative path without "..", such as lib/settings.json',
    });
  }
  return "content" in item ? { content: item.content, to } : { from: resolveTyped(root, item.from), to };
}
