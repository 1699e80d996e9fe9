// Writes new packages as a person would: what they share goes into `defaults`, and a folder of them becomes a pattern.

import { codeOf } from "../../system/errors.ts";
import type { ConfigFile } from "../../workspace/config-file.ts";
import { expandPatterns } from "../../workspace/patterns.ts";
import type { Config } from "../../workspace/schema.ts";
import type { Entry } from "../packages/entry.ts";

/** Fewer packages read better one by one. */
const MIN_SHARING = 3;
const PATTERN = "{name}";

/** What a package has when it leaves a key out. */
const IMPLIED: Readonly<Record<string, string>> = { architecture: "x86_64", build: "files" };

export interface Condensed {
  defaults: Entry;
  packages: Map<string, Entry>;
}

/** `config` is the config without `entries`. One that has packages keeps its own style. */
export function condense(entries: ReadonlyMap<string, Entry>, config: ConfigFile): Condensed {
  const packages = new Map([...entries].map(([name, entry]) => [name, { ...entry }]));
  const defaults: Entry = {};
  if (Object.keys(config.config.packages).length > 0) return { defaults, packages };
  for (const key of config.config.defaults ? [] : ["runtime", "architecture", "handler", "build"]) {
    const value = takeCommonValue(
      key,
      [...packages.values()].filter((entry) => inherits(entry, key)),
    );
    if (value !== undefined) defaults[key] = value;
  }
  return { defaults, packages: withPattern(packages, config) };
}

function inherits(entry: Entry, key: string): boolean {
  if (entry.image) return key === "architecture";
  return !(key === "handler" && entry.layer) && !(key === "build" && entry.archive);
}

/** Removes the value that most of `entries` have from them, and spells out the others. */
function takeCommonValue(key: string, entries: readonly Entry[]): unknown {
  const values = entries.map((entry) => entry[key] ?? IMPLIED[key]);
  // A package cannot say that it has no runtime or no handler.
  if (values.includes(undefined)) return undefined;
  const texts = values.map((value) => JSON.stringify(value));
  const countOf = (text: string): number => texts.filter((other) => other === text).length;
  const common = texts.find((text) => countOf(text) >= MIN_SHARING && countOf(text) * 2 > texts.length);
  if (common === undefined || common === JSON.stringify(IMPLIED[key])) return undefined;
  for (const [index, entry] of entries.entries()) {
    if (texts[index] === common) delete entry[key];
    else entry[key] = values[index];
  }
  return JSON.parse(common);
}

function withPattern(packages: Map<string, Entry>, config: ConfigFile): Map<string, Entry> {
  const templates = new Map([...packages].map(([name, entry]) => [name, JSON.stringify(templateOf(name, entry))]));
  const namesWith = (template: string | undefined): string[] =>
    [...templates.keys()].filter((name) => templates.get(name) === template);
  const [best] = [...new Set(templates.values())]
    .filter(Boolean)
    .sort((a, b) => namesWith(b).length - namesWith(a).length);
  const covered = namesWith(best);
  if (best === undefined || covered.length < MIN_SHARING) return packages;

  const shorter = new Map<string, Entry>([
    [PATTERN, JSON.parse(best)],
    ...[...packages].filter(([name]) => !covered.includes(name)),
  ]);
  try {
    const candidate = { ...config, config: { ...config.config, packages: Object.fromEntries(shorter) } as Config };
    const expanded = expandPatterns(candidate).config.packages;
    // It must give these packages and no other, such as a folder of shared code beside them.
    const isExact =
      Object.keys(expanded).length === packages.size &&
      covered.every((name) => JSON.stringify(expanded[name]) === JSON.stringify(packages.get(name)));
    return isExact ? shorter : packages;
  } catch (error) {
    if (codeOf(error) === "config-invalid") return packages;
    throw error;
  }
}

function templateOf(name: string, entry: Entry): Entry | undefined {
  const key = entry.archive ? "archive" : "source";
  const path = entry[key];
  const template =
    typeof path === "string" && path.replace(new RegExp(`(?<=^|/)${name}(?=$|/|\\.\\w+$)`, "g"), PATTERN);
  if (!template || template === path) return undefined;
  const { handler } = entry;
  const isNamedAfterFile = typeof handler === "string" && handler.startsWith(`${name}.`);
  return { ...entry, [key]: template, ...(isNamedAfterFile && { handler: PATTERN + handler.slice(name.length) }) };
}
