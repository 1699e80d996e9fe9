import { statSync } from "node:fs";
import { join } from "node:path";
import { parse } from "smol-toml";
import { stampOf } from "../../../archive/reads/disk.ts";
import { rememberWithReads } from "../../../archive/reads/log.ts";
import { currentContext } from "../../../system/context.ts";
import { ShipError } from "../../../system/errors.ts";
import { isFile, show } from "../../../system/files/lookup.ts";
import { oncePer } from "../../../system/memo.ts";
import type { Resources } from "../../../system/resources.ts";
import { quote, suggest } from "../../../system/text.ts";
import { parseFile } from "../../inputs/text-files.ts";
import type { Platform } from "../platform.ts";
import { holds } from "../requirements/markers.ts";
import { type Declared, nameOf, parseDeclared } from "../requirements/specifier.ts";

/** `Tool` is the table of the manager that reads it. */
export interface Pyproject<Tool = unknown> {
  project?: {
    name?: string;
    dynamic?: string[];
    "requires-python"?: string;
    dependencies?: string[];
    "optional-dependencies"?: Record<string, string[]>;
  };
  "dependency-groups"?: Record<string, (string | { "include-group": string })[]>;
  tool?: Tool;
}

/** The members of a workspace share a lockfile, which is parsed once for as long as it is untouched. */
const parsedIn = oncePer((_engine: Resources) => new Map<string, Map<string, unknown>>());

/** Empty if there is no such file. Nobody may change the result. */
export function readToml<T>(file: string): Partial<T> {
  if (!isFile(file)) return {};
  const stamp = stampOf(statSync(file));
  if (stamp === undefined) return parseFile<T>(file, parse);
  const parsed = parsedIn(currentContext().resources);
  const byStamp = parsed.get(file)?.has(stamp) ? (parsed.get(file) as Map<string, unknown>) : new Map();
  parsed.set(file, byStamp);
  return rememberWithReads(byStamp, stamp, () => parseFile<T>(file, parse));
}

export function readPyproject<Tool>(folder: string): Pyproject<Tool> {
  return readToml<Pyproject<Tool>>(join(folder, "pyproject.toml"));
}

/** The normalized names that `build.extras` or `build.groups` chooses among those that `file` has. */
export function choose(
  option: "extras" | "groups",
  chosen: readonly string[] = [],
  known: string[],
  file: string,
): string[] {
  const unknown = chosen.find((name) => !known.map(nameOf).includes(nameOf(name)));
  if (unknown === undefined) return chosen.map(nameOf);
  throw new ShipError({
    code: "build-options",
    message: `${show(file)} has no ${option.slice(0, -1)} ${quote(unknown)}`,
    fix: known.length > 0 ? suggest(unknown, known) : `remove build.${option}`,
  });
}

export function extrasOf({ project }: Pyproject): string[] {
  return Object.keys(project?.["optional-dependencies"] ?? {});
}

/** The entry of a table whose keys may not be normalized. */
export function entryOf<T>(table: Record<string, T> | undefined, name: string): T | undefined {
  return Object.entries(table ?? {}).find(([key]) => nameOf(key) === name)?.[1];
}

/** `extras`, and those that they include by naming the project itself, as in `all = ["api[a,b]"]`. */
export function expandExtras({ project }: Pyproject, extras: readonly string[]): string[] {
  const all = new Set(extras);
  for (const extra of all) {
    for (const declared of (entryOf(project?.["optional-dependencies"], extra) ?? []).map(parseDeclared)) {
      if (declared.name === nameOf(project?.name ?? "")) for (const included of declared.extras) all.add(included);
    }
  }
  return [...all];
}

/** What `[project]` asks for on `platform`, with `extras`. */
export function declaredIn(pyproject: Pyproject, extras: readonly string[], platform: Platform): Declared[] {
  const { project } = pyproject;
  const all = expandExtras(pyproject, extras);
  return [project?.dependencies, ...all.map((extra) => entryOf(project?.["optional-dependencies"], extra))]
    .flatMap((lines) => (lines ?? []).map(parseDeclared))
    .filter(({ name, marker }) => name !== nameOf(project?.name ?? "") && holds(marker, platform, { extras: all }));
}

/** `groups`, and those that they include. */
export function expandGroups(pyproject: Pyproject, groups: readonly string[]): string[] {
  const all = new Set(groups);
  for (const group of all) {
    for (const item of entryOf(pyproject["dependency-groups"], group) ?? []) {
      if (typeof item !== "string") all.add(nameOf(item["include-group"]));
    }
  }
  return [...all];
}
