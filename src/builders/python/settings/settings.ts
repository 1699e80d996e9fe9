import { homeFolder } from "../../../system/context.ts";
import { inputMissing, isFile } from "../../../system/files/lookup.ts";
import type { InstallerInputs } from "../inputs.ts";
import { IS_REMOTE, locationOf, readRequirements } from "../requirements/file.ts";
import { fileUrlOf, type Index } from "../requirements/requirement.ts";

export interface ConfiguredIndex extends Index {
  /** uv asks an explicit index only for the packages that a lockfile ties to it. */
  role: "default" | "extra" | "explicit";
}

/** The part of an installer's config files and variables that decides what it installs. First comes what wins. */
export interface Settings {
  indexes: ConfiguredIndex[];
  /** Files of constraints and the like, by setting. A location, or a URL. */
  lists: [name: string, place: string][];
  others: [name: string, value: unknown][];
}

const INDEX_SETTINGS: Record<string, Omit<ConfiguredIndex, "url">> = {
  "index-url": { role: "default" },
  "pypi-url": { role: "default" },
  "default-index": { role: "default" },
  index: { role: "extra" },
  "extra-index-url": { role: "extra" },
  "find-links": { role: "extra", flat: true },
};
const LIST_SETTINGS = new Set(["constraint", "build-constraint", "override", "exclude", "requirement"]);

export function noSettings(): Settings {
  return { indexes: [], lists: [], others: [] };
}

/** Files one setting under its kind. A path in it is relative to `base`. */
export function addSetting(settings: Settings, name: string, value: unknown, base: string): void {
  const words = Array.isArray(value) ? value.map(String) : (String(value).match(/\S+/g) ?? []);
  const index = INDEX_SETTINGS[name];
  if (index) settings.indexes.push(...words.map((word) => ({ ...index, url: urlOf(word, base) })));
  else if (!LIST_SETTINGS.has(name)) settings.others.push([name, value]);
  else for (const word of words) settings.lists.push([name, IS_REMOTE.test(word) ? word : locationOf(word, base)]);
}

/** A URL as it is, and a path as a `file:` URL. */
export function urlOf(place: string, base: string): string {
  return IS_REMOTE.test(place) ? place : fileUrlOf(locationOf(place.replace(/^~(?=\/)/, homeFolder()), base));
}

export function hasSettings({ indexes, lists, others }: Settings): boolean {
  return indexes.length + lists.length + others.length > 0;
}

export function defaultIndexOf({ indexes }: Settings): ConfiguredIndex | undefined {
  return indexes.find(({ role }) => role === "default");
}

export function addSettingsTo(inputs: InstallerInputs, { indexes, lists, others }: Settings, folder: string): void {
  inputs.addValue([indexes.map(({ role, flat }) => [role, flat]), lists.map(([name]) => name), others]);
  if (/\bfile:/.test(JSON.stringify(others))) inputs.gaps.push("a setting of the installer names a local path");
  for (const index of indexes) inputs.addIndex(index);
  for (const [name, place] of lists) {
    inputs.addValue(name);
    if (IS_REMOTE.test(place)) inputs.gaps.push(`the installer's setting "${name}" names a URL`);
    else if (!isFile(place)) throw inputMissing(place, `the installer's setting "${name}"`);
    else for (const line of readRequirements(place, [folder]).lines) inputs.addRequirement(line);
  }
}
