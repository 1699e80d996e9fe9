// A key that is added to a migrated function's for_each has no package, and no archive shows its source any more.
// The packages of the other keys do.

import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { quote } from "../../system/text.ts";
import { plain, type Value } from "../../terraform/hcl/evaluate/values.ts";
import type { ConfigFile } from "../../workspace/config-file.ts";
import { NAME_PATTERN } from "../../workspace/schema.ts";
import { noteAt, type Verdict } from "../notes.ts";
import type { Instance } from "../read/instance.ts";
import { lacksPackage } from "../trace/wired.ts";
import type { ImportedPackage } from "./assign.ts";
import { type Entry, flowYaml, toConfigEntry } from "./entry.ts";
import { freeName, tidy } from "./naming.ts";
import { agreeOnSettings } from "./settings.ts";

/** A row that a `locals` table of packages lacks. */
export interface TableRow {
  keyed: Instance;
  table: string;
  name: string;
}

export interface NewKeys {
  packages: ImportedPackage[];
  rows: TableRow[];
  verdicts: Verdict[];
  /** `wired`, with the new packages, and without the functions that have a verdict. */
  wired: [Instance, string[]][];
}

const BY_KEY = /var\.lambda_artifacts\[(?:each\.key|local\.([\w-]+)\[each\.key\])\]/;

export function packagesForNewKeys(
  wired: readonly [Instance, string[]][],
  config: ConfigFile,
  taken: readonly string[],
): NewKeys {
  const result: NewKeys = { packages: [], rows: [], verdicts: [], wired: [] };
  const known = config.config.packages;
  for (const [consumer, names] of wired) {
    if (names.length > 0 || !lacksPackage(consumer)) {
      result.wired.push([consumer, names]);
      continue;
    }
    const keyed = keyedAbove(consumer);
    const [lookUp, table] = (keyed?.scope.call ? null : BY_KEY.exec(keyed?.block.node.text ?? "")) ?? [];
    const siblings = wired.flatMap(([other, [name, second]]) => {
      const sibling = other.block === consumer.block && keyedAbove(other);
      const entry = name && !second && known[name];
      return sibling && sibling.block === keyed?.block && entry ? { sibling, entry: entry as Entry } : [];
    });
    const isTaken = (name: string): boolean => Object.hasOwn(known, name) || taken.includes(name);
    const name = table ? freeName(tidy(`${keyed?.key}`), isTaken) : `${keyed?.key}`;
    const isFree =
      (keyed?.scope.call ? false : lookUp !== undefined) && NAME_PATTERN.test(name) && !Object.hasOwn(known, name);
    const entry = keyed && isFree ? likeSiblings(keyed, siblings, dirname(config.path)) : undefined;
    if (keyed && entry) {
      const { source, ...settings } = toConfigEntry({}, agreeOnSettings([consumer], undefined, []), config);
      const { runtime, architecture, handler, region, functions, ...rest } = entry;
      const { build, ...own } = settings;
      if (!result.packages.some((one) => one.name === name))
        result.packages.push({ name, uses: [], replaces: [], entry: { ...rest, ...own }, from: [consumer.address] });
      if (table) result.rows.push({ keyed, table, name });
      result.wired.push([consumer, [name]]);
      continue;
    }
    const example = flowYaml(toConfigEntry({}, agreeOnSettings([consumer], undefined, []), config));
    const fix =
      isFree && !table
        ? `add this under packages, complete it, and run init again: ${name}: ${example}`
        : `add a package, and name it where var.lambda_artifacts is read${table ? `, in local.${table}` : ""}`;
    const what = keyed ? `for the key ${quote(`${keyed.key}`)}` : "of the name that it reads";
    const note = noteAt(
      (keyed ?? consumer).block,
      undefined,
      `the config has no package ${what}, so a plan fails`,
      fix,
    );
    result.verdicts.push({ consumer, status: "remaining", note });
  }
  return result;
}

/** The instance itself, or the nearest module call above it, that has a for_each. */
function keyedAbove(instance: Instance | undefined): Instance | undefined {
  return instance && (typeof instance.key === "string" ? instance : keyedAbove(instance.scope.call));
}

/** The entry that all siblings have, if theirs differ only by their key or by one text in their value. */
function likeSiblings(
  keyed: Instance,
  siblings: readonly { sibling: Instance; entry: Entry }[],
  workspace: string,
): Entry | undefined {
  const own = textsOf(keyed);
  const guesses = [...own].flatMap(([place, text]): Entry[] => {
    const entries = siblings.map(({ sibling, entry }) => retarget(entry, textsOf(sibling).get(place), text));
    const shapes = entries.map((one) => one && JSON.stringify([one.source, one.archive, one.build, one.before]));
    return entries[0] && new Set(shapes).size === 1 ? [entries[0]] : [];
  });
  const exist = guesses.filter(({ source, archive }) =>
    pathsOf(source ?? archive).every((path) => existsSync(resolve(workspace, path))),
  );
  return new Set(exist.map(({ source, archive }) => JSON.stringify(source ?? archive))).size === 1
    ? exist[0]
    : undefined;
}

/** Its key and the texts in its value, by their place. A path is taken without its leading dots. */
function textsOf({ environment }: Instance): Map<string, string> {
  const texts = new Map<string, string>();
  const visit = (place: string, given: Value): void => {
    const value = plain(given);
    if (typeof value === "string") texts.set(place, value.replace(/^(\.\.?\/)+|\/$/g, ""));
    for (const [key, member] of value instanceof Map ? value : []) visit(`${place}.${key}`, member);
  };
  visit("each", environment.lookUp("each"));
  return texts;
}

/** Undefined if the entry's source does not have `old` as a part of its path. */
function retarget(entry: Entry, old: string | undefined, text: string): Entry | undefined {
  if (!old) return undefined;
  const word = new RegExp(`(?<![\\w-])${old.replace(/[^\w/]/g, "\\$&")}(?![\\w-])`, "g");
  const replace = (part: unknown): unknown =>
    part &&
    JSON.parse(JSON.stringify(part), (key, value) =>
      typeof value === "string" && key !== "use" ? value.replace(word, () => text) : value,
    );
  const changed: Entry = { ...entry };
  for (const key of ["source", "archive", "before"]) if (key in entry) changed[key] = replace(entry[key]);
  if (typeof entry.build === "object") changed.build = replace(entry.build);
  return JSON.stringify(changed) === JSON.stringify(entry) ? undefined : changed;
}

function pathsOf(source: unknown): string[] {
  return [source]
    .flat()
    .flatMap((item) => (typeof item === "string" ? item : ((item as { from?: string })?.from ?? [])));
}
