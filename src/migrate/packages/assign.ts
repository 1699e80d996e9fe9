import { dirname } from "node:path";
import { quote } from "../../system/text.ts";
import type { ConfigFile } from "../../workspace/config-file.ts";
import type { Config, PackageConfig } from "../../workspace/schema.ts";
import { BY_HAND, type Note, noteAt, type Verdict } from "../notes.ts";
import type { Generator } from "../read/generators.ts";
import type { Instance } from "../read/instance.ts";
import { isLayer } from "../read/kinds.ts";
import { isExternal, isImage, type Use } from "../trace/use.ts";
import type { Dependences } from "../trace/variables.ts";
import { type Entry, flowYaml, toConfigEntry } from "./entry.ts";
import { type Group, groupBySource, recogniseBySource } from "./groups.ts";
import { decidersOf, distinctNames, freeName, possibleNames } from "./naming.ts";
import { builderOf, Obstacle } from "./recipe.ts";
import { agreeOnSettings } from "./settings.ts";

export interface ImportedPackage {
  name: string;
  uses: Use[];
  /** The addresses that it stands for, where it has no uses to tell them. */
  from?: string[];
  /** The blocks whose work it takes over, besides archives and their S3 objects. */
  replaces: Instance[];
  /** What to add to the config. Undefined when the config has the package already. */
  entry: Entry | undefined;
  /** By their path in the zip, before any builder runs, if they are known. */
  files?: string[] | undefined;
}

export interface Assignment {
  packages: ImportedPackage[];
  verdicts: Verdict[];
  /** The blocks that a function without a package still needs. */
  needed: Instance[];
  notes: Note[];
}

export interface AssignmentInput {
  uses: readonly Use[];
  generators: readonly Generator[];
  dependences: Dependences;
  config: ConfigFile;
  /** The packages that Terraform reads already. */
  wired: readonly string[];
}

/** Gives each source a package: one that the config has, or a new one. */
export function assignPackages({ uses, generators, dependences, config, wired }: AssignmentInput): Assignment {
  const groups = groupBySource(uses, generators, dependences, dirname(config.path));
  const taken = new Set<string>();
  recogniseBySource(groups, config, wired, taken);

  const proposed = distinctNames(groups);
  const result: Assignment = { packages: [], verdicts: [], needed: [], notes: [] };
  const isExternalGroup = (group: Group): number => Number(group.uses.every(isExternal));
  for (const group of groups.toSorted((a, b) => isExternalGroup(a) - isExternalGroup(b))) {
    const { reading, recipe } = group;
    const first = group.uses[0] as Use;
    const ownOf = (name: string): PackageConfig | undefined =>
      Object.hasOwn(config.config.packages, name) ? config.config.packages[name] : undefined;
    if (reading instanceof Obstacle && !recipe.sources && group.uses.some(({ producer }) => mayDifferByKey(producer))) {
      leave(result, group, reading, `list a file that sets its variables under terraform.varFiles; or ${BY_HAND}`);
      continue;
    }
    // A package of this name that nothing deploys yet is the user's own version of this source.
    const isOtherKind = (own: PackageConfig | undefined): boolean =>
      !!own && (own.image !== undefined) !== isImage(first);
    const isTaken = (name: string): boolean => taken.has(name) || wired.includes(name) || isOtherKind(ownOf(name));
    // The name in an earlier run's advice told this source from others, which may be migrated by now.
    const isWaiting = (name: string): boolean =>
      ownOf(name) !== undefined && !isTaken(name) && ![...proposed.values()].includes(name);
    const best = proposed.get(group) as string;
    const advised = ownOf(best) && !isTaken(best) ? best : possibleNames(group).find(isWaiting);
    const name = group.name ?? advised ?? freeName(best, isTaken);
    taken.add(name);
    const own = ownOf(name);
    if (own) adopt(result, group, name, own, config.config);
    else if (reading instanceof Obstacle) {
      const entry = flowYaml(toConfigEntry(recipe, agreeOnSettings(consumersOf(group), undefined, []), config));
      const start = isExternal(first) ? "to take it over, add" : "add";
      const fix = `${start} this under packages, complete it, and run init again: ${name}: ${entry}`;
      leave(result, group, reading, reading.note.fix ?? fix);
    } else {
      result.notes.push(...reading.notes, ...inheritanceNotes(first, config.config));
      // A layer that names no platform gets that of its functions, later.
      const platform = isLayer(first.consumer) ? undefined : recipe.platform;
      const settings = agreeOnSettings(consumersOf(group), reading.files, result.notes, platform);
      const entry = toConfigEntry(recipe, settings, config);
      if (
        builderOf(recipe) === "python" &&
        !isLayer(first.consumer) &&
        (entry.runtime ?? config.config.defaults?.runtime) === undefined
      ) {
        const reason = "the python builder needs a runtime, and Terraform's files do not show it";
        const fix = `give the package ${quote(name)} the function's runtime`;
        result.notes.push({ ...noteAt(first.consumer.block, "runtime", reason, fix), stopsBuild: true });
      }
      result.packages.push({ name, uses: group.uses, replaces: group.replaces, entry, files: reading.files });
    }
  }
  return result;
}

function consumersOf({ uses }: Group): Instance[] {
  return uses.map(({ consumer }) => consumer);
}

function leave(result: Assignment, { uses, replaces }: Group, { note }: Obstacle, fix: string): void {
  result.needed.push(...replaces);
  for (const use of uses) {
    result.verdicts.push({
      consumer: use.consumer,
      status: isExternal(use) ? "external" : "remaining",
      note: { ...note, fix },
    });
  }
}

/** The config has the package: from an earlier run, or because the user wrote it. */
function adopt(result: Assignment, group: Group, name: string, own: PackageConfig, { defaults }: Config): void {
  const { uses, reading } = group;
  const { block } = (uses[0] as Use).producer;
  // A provisioner goes only if the package does some work in its place.
  const hasWork = [own.build, own.before, own.image, defaults?.build, defaults?.before].some(
    (one) => one !== undefined && one !== "files",
  );
  const isCopy = !(reading instanceof Obstacle) && group.name !== undefined && reading.recipe.build === undefined;
  const replaces = group.replaces.filter((one) => hasWork || isCopy || one.block.type === "module");
  result.packages.push({ name, uses, replaces, entry: undefined });
  if (!(reading instanceof Obstacle) && group.name) result.notes.push(...reading.notes);
  else {
    const why = reading instanceof Obstacle ? reading.message : "that package has another source";
    result.notes.push(noteAt(block, undefined, `the config's package ${quote(name)} takes its place (${why})`));
  }
  for (const { kind, producer } of uses) {
    if (kind !== "built-image" || group.replaces.includes(producer)) continue;
    const reason = "it stays, but no function takes the image that it builds any more";
    result.notes.push(noteAt(producer.block, undefined, reason, "remove the build from it"));
  }
  for (const kept of group.replaces.filter((one) => !replaces.includes(one))) {
    const reason = `it stays, since the package ${quote(name)} has no builder; but it runs only after lambda-ship build`;
    result.notes.push(
      noteAt(kept.block, undefined, reason, "move its command to the package's build or before, and remove it"),
    );
  }
}

/** The keys of its for_each are not known, and each key may have other code, so one package cannot serve it. */
function mayDifferByKey(producer: Instance): boolean {
  return decidersOf(producer).some(({ key, block }) => key === undefined && block.attributes.has("for_each"));
}

function inheritanceNotes({ producer }: Use, { defaults = {} }: Config): Note[] {
  const inherited = Object.keys(defaults).filter((key) => /^(exclude|executable|keepLinks|handler)$/.test(key));
  return inherited.map((key) => noteAt(producer.block, undefined, `the package also inherits defaults.${key}`));
}
