// A package whose name has {placeholders} stands for one package for each file or folder that its path matches.

import { readdirSync } from "node:fs";
import { dirname, join, posix } from "node:path";
import { exists, isFolder } from "../system/files/lookup.ts";
import { relativePath } from "../system/files/paths.ts";
import { compareText, quote } from "../system/text.ts";
import type { ConfigFile } from "./config-file.ts";
import { resolveTyped } from "./paths.ts";
import { NAME_PATTERN, type PackageConfig } from "./schema.ts";

const PLACEHOLDER = /(?<!\$)\{([A-Za-z]\w*)\}/g;

/** What lies beside functions and is not one: hidden and private names, dependencies, tests and type declarations. */
const NOT_A_FUNCTION = /^[._]|^node_modules$|\.(test|spec|d)\.\w+$|^(test_.*|conftest)\.py$|_test\.(py|go)$/;

interface Match {
  path: string;
  values: Readonly<Record<string, string>>;
}

/** The same config with each pattern replaced by its packages. An error about one points at its pattern's line. */
export function expandPatterns(file: ConfigFile): ConfigFile {
  const entries = Object.entries(file.config.packages);
  const patterns = entries.filter(([key]) => hasPlaceholders(key));
  if (patterns.length === 0) return file;

  const packages = new Map(entries.filter(([key]) => !hasPlaceholders(key)));
  const matched = new Map<string, { key: string; path: string }>();
  for (const [key, config] of patterns) {
    for (const { name, path, values } of matchPattern(key, config, file)) {
      const earlier = matched.get(name);
      if (earlier) {
        throw file.errorAt({
          path: ["packages", key],
          message: `both ${quote(earlier.path)} and ${quote(path)} give the package name ${quote(name)}`,
          fix: `rename one, put another placeholder in the name, or write out the package ${quote(name)}`,
        });
      }
      if (packages.has(name)) continue;
      matched.set(name, { key, path });
      packages.set(name, fillIn(config, values));
    }
  }
  return {
    ...file,
    config: { ...file.config, packages: Object.fromEntries(packages) },
    errorAt: (issue, code) => {
      const pattern = issue.path[0] === "packages" && matched.get(String(issue.path[1]));
      return file.errorAt(pattern ? { ...issue, path: issue.path.with(1, pattern.key) } : issue, code);
    },
  };
}

function hasPlaceholders(text: string): boolean {
  return text.search(PLACEHOLDER) !== -1;
}

function matchPattern(key: string, config: PackageConfig, file: ConfigFile): (Match & { name: string })[] {
  const refuse = (message: string, fix: string): Error => file.errorAt({ path: ["packages", key], message, fix });
  const template = pathsOf(config).find(hasPlaceholders) ?? "";
  const lacking = key.match(PLACEHOLDER)?.find((placeholder) => !template.includes(placeholder));
  if (lacking) {
    throw refuse(
      `${quote(key)} has the placeholder ${lacking}, but its source does not`,
      `put it in the path, as in source: "functions/${lacking}"`,
    );
  }
  const root = dirname(file.path);
  const matches = findMatches(root, template);
  if (matches.length === 0) {
    throw refuse(`${quote(template)} matches nothing`, "correct the path, which starts at the config's folder");
  }
  return matches.map(({ path: location, values }) => {
    const path = relativePath(root, location);
    const name = fillIn(key, values).replaceAll(".", "-");
    // The values also go into commands, so each must be harmless to a shell.
    if (NAME_PATTERN.test(name) && Object.values(values).every((value) => /^\w[\w.-]*$/.test(value))) {
      return { name, path, values };
    }
    throw refuse(
      `${quote(path)} matches ${quote(key)}, but cannot name a package`,
      'rename it with letters, digits, "-" and "_", or put "_" in front to leave it out',
    );
  });
}

function pathsOf({ source = [], archive, image }: PackageConfig): string[] {
  const context = typeof image === "object" ? image.context : undefined;
  const sources = [source].flat().map((item) => (typeof item === "string" ? item : "from" in item ? item.from : ""));
  return [...sources, archive ?? "", context ?? ""];
}

function findMatches(root: string, template: string): Match[] {
  const segments = posix.normalize(template.replaceAll("\\", "/")).replace(/\/$/, "").split("/");
  const first = segments.findIndex(hasPlaceholders);
  const start: Match = { path: resolveTyped(root, segments.slice(0, first).join("/")), values: {} };
  const matches = segments.slice(first).reduce((found, segment) => found.flatMap((one) => step(one, segment)), [start]);
  // `functions/{name}` means folders, and not a README beside them. Git leaves empty ones behind after a checkout.
  return template.match(/\}[/\\]?$/) ? matches.filter(({ path }) => holdsCode(path)) : matches;
}

function step({ path, values }: Match, segment: string): Match[] {
  const known = fillIn(segment, values);
  if (!isFolder(path)) return [];
  if (!hasPlaceholders(known)) return exists(join(path, known)) ? [{ path: join(path, known), values }] : [];
  // Splitting on a group alternates between literal text and the names of placeholders.
  const parts = known.split(PLACEHOLDER).map((part, index, all) => {
    if (index % 2 === 0) return part.replace(/[^\w]/g, "\\$&");
    return all.findIndex((other, at) => at % 2 === 1 && other === part) < index ? `\\k<${part}>` : `(?<${part}>.+?)`;
  });
  const expression = new RegExp(`^${parts.join("")}$`, "s");
  return readdirSync(path)
    .sort(compareText)
    .flatMap((name) => {
      const groups = NOT_A_FUNCTION.test(name) ? undefined : expression.exec(name)?.groups;
      return groups ? { path: join(path, name), values: { ...values, ...groups } } : [];
    });
}

function holdsCode(path: string): boolean {
  return isFolder(path) && readdirSync(path).some((name) => !/^(\..*|__pycache__|node_modules)$/.test(name));
}

/** Fills in every text of `data`, except the `content` of an inline file, where braces belong to its own language. */
function fillIn<T>(data: T, values: Match["values"]): T {
  return JSON.parse(JSON.stringify(data), (key, value) =>
    typeof value === "string" && key !== "content"
      ? value.replace(PLACEHOLDER, (whole, name: string) => (Object.hasOwn(values, name) ? `${values[name]}` : whole))
      : value,
  );
}
