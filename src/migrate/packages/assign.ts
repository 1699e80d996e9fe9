import { quote } from "../../system/text.ts";
import type { ConfigFile } from "../../workspace/config-file.ts";
import { readPackages } from "../../workspace/packages.ts";
import type { Config } from "../../workspace/schema.ts";
import { BY_HAND, type Note, noteAt } from "../notes.ts";
import type { Instance } from "../read/instance.ts";
import type { Use } from "../trace/tracer.ts";
import { flowYaml, toConfigEntry } from "./entry.ts";
import type { Generator } from "./generators.ts";
import { decidersOf, freeName, proposeName } from "./naming.ts";
import { type Reading, readProducer } from "./read-producer.ts";
import { Obstacle, type Recipe } from "./recipe.ts";
import { agreeOnSettings, platformOf } from "./settings.ts";

export interface ImportedPackage {
  name: string;
  uses: Use[];
  /** What to add to the config. Undefined when the config has the package already. */
  entry: object | undefined;
}

export interface Assignment {
  packages: ImportedPackage[];
  remaining: Note[];
  notes: Note[];
}

/** The uses that share one source. */
interface Group {
  uses: Use[];
  reading: Reading | Obstacle;
  recipe: Partial<Recipe>;
  name?: string | undefined;
}

/** Gives each source a package: one that the config has, or a new one. `wired` are those that Terraform reads already. */
export function assignPackages(
  uses: readonly Use[],
  generators: readonly Generator[],
  config: ConfigFile,
  wired: readonly string[],
): Assignment {
  const groups = groupBySource(uses, generators);
  const known = config.config.packages;
  const taken = new Set<string>();
  recogniseBySource(groups, config, wired, taken);

  const result: Assignment = { packages: [], remaining: [], notes: [] };
  for (const { uses, reading, recipe, name: recognised } of groups) {
    if (reading instanceof Obstacle && !recipe.sources && uses.some(({ producer }) => mayDifferByKey(producer))) {
      const fix = `list a file that sets its variables under terraform.varFiles, or ${BY_HAND}`;
      result.remaining.push({ ...reading.note, fix });
      continue;
    }
    // A package of this name that nothing deploys yet is the user's own version of this source.
    const name = recognised ?? freeName(proposeName(uses, recipe), (one) => taken.has(one) || wired.includes(one));
    taken.add(name);
    if (Object.hasOwn(known, name)) {
      result.packages.push({ name, uses, entry: undefined });
      if (!(reading instanceof Obstacle) && recognised) result.notes.push(...reading.notes);
      else result.notes.push(adoptionNote(uses[0] as Use, name, reading));
      continue;
    }
    const consumers = uses.map(({ consumer }) => consumer);
    if (reading instanceof Obstacle) {
      const draft = toConfigEntry(recipe, agreeOnSettings(consumers, undefined, []), config);
      const fix = `add this under packages, complete it, and run init again: ${name}: ${flowYaml(draft)}`;
      result.remaining.push({ ...reading.note, fix });
      continue;
    }
    result.notes.push(...reading.notes, ...inheritanceNotes(uses[0] as Use, config.config));
    const entry = toConfigEntry(recipe, agreeOnSettings(consumers, reading.files, result.notes), config);
    result.packages.push({ name, uses, entry });
  }
  return result;
}

function groupBySource(uses: readonly Use[], generators: readonly Generator[]): Group[] {
  const readings = new Map<Instance, Reading | Obstacle>();
  const groups = new Map<string, Group>();
  for (const use of uses) {
    const { producer, consumer } = use;
    const nearby = generators.filter(({ instance }) => instance.scope.root === producer.scope.root);
    const reading = readings.get(producer) ?? readProducer(producer, nearby);
    readings.set(producer, reading);
    // A block that is switched off often has nothing to point at.
    if (reading instanceof Obstacle && consumer.isOff && uses.some((other) => isLiveSibling(other, use))) continue;
    const recipe = reading instanceof Obstacle ? reading.draft : reading.recipe;
    const failure =
      reading instanceof Obstacle &&
      (recipe.sources ? reading.message : [producer.scope.root.module.dir, producer.address]);
    const key = JSON.stringify([recipe, failure, recipe.build && platformOf(consumer)]);
    const group = groups.get(key) ?? { uses: [], reading, recipe };
    groups.set(key, group).get(key)?.uses.push(use);
  }
  return [...groups.values()];
}

/** Its instances are not known, so no one package can be taken to serve them all. */
function mayDifferByKey(producer: Instance): boolean {
  return decidersOf(producer).some(({ key, block }) => key === undefined && block.attributes.has("for_each"));
}

function isLiveSibling({ consumer }: Use, { consumer: off }: Use): boolean {
  return consumer.block === off.block && !consumer.isOff;
}

/** Finds the packages of an earlier run, also where the user has renamed them or changed their other keys. */
function recogniseBySource(groups: Group[], config: ConfigFile, wired: readonly string[], taken: Set<string>): void {
  const same = (a: unknown, b: unknown): boolean => JSON.stringify(a) === JSON.stringify(b);
  const packages = readPackages(config).filter((pkg) => pkg.kind === "source");
  for (const mustBeUnedited of [true, false]) {
    for (const group of groups.filter(({ name }) => name === undefined)) {
      const { recipe, reading, uses } = group;
      const fits = packages.filter(({ name, sources, build, target }) => {
        if (taken.has(name) || !same(sources, recipe.sources)) return false;
        if (reading instanceof Obstacle && build.use === "files") return false;
        if (!mustBeUnedited) return !wired.includes(name);
        const { exclude = [], executable = [] } = config.config.packages[name] ?? {};
        const platform = JSON.stringify([[target.runtime], [target.architecture]]);
        const buildsAlike = recipe.build ? platform === platformOf((uses[0] as Use).consumer) : build.use === "files";
        return buildsAlike && same([exclude, executable], [recipe.exclude, recipe.executable]);
      });
      group.name = (fits.find(({ name }) => name === proposeName(uses, recipe)) ?? fits[0])?.name;
      if (group.name !== undefined) taken.add(group.name);
    }
  }
}

function adoptionNote({ producer }: Use, name: string, reading: Reading | Obstacle): Note {
  const why = reading instanceof Obstacle ? reading.message : "that package has another source";
  return noteAt(producer.block, undefined, `it is taken to be the config's package ${quote(name)} (${why})`);
}

function inheritanceNotes({ producer }: Use, { defaults = {} }: Config): Note[] {
  const inherited = Object.keys(defaults).filter((key) => /^(exclude|executable|keepLinks|handler)$/.test(key));
  return inherited.map((key) => noteAt(producer.block, undefined, `the package also inherits defaults.${key}`));
}
