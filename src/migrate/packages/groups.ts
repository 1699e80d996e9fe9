import { isDeepStrictEqual } from "node:util";
import { symbolOf } from "../../terraform/hcl/evaluate/values.ts";
import { toBuildOptions } from "../../workspace/builders/options.ts";
import type { ConfigFile } from "../../workspace/config-file.ts";
import { readPackages } from "../../workspace/packages.ts";
import type { Package } from "../../workspace/workspace.ts";
import type { Generator } from "../read/generators.ts";
import type { Instance } from "../read/instance.ts";
import { isExternal, type Use } from "../trace/use.ts";
import type { Dependences } from "../trace/variables.ts";
import { withCompiledHandler } from "./compiled.ts";
import { withInstaller } from "./dependencies.ts";
import { draftPackage } from "./draft.ts";
import { toConfigEntry } from "./entry.ts";
import { possibleNames } from "./naming.ts";
import { checkOnDisk, type Reading } from "./on-disk.ts";
import { besidePipeline } from "./pipelines.ts";
import { Obstacle, orObstacle, type Recipe, runsCommand, SOME_COMMAND } from "./recipe.ts";
import { packageRegionOf, platformOf } from "./settings.ts";

/** The uses that share one source. */
export interface Group {
  uses: Use[];
  reading: Reading | Obstacle;
  recipe: Partial<Recipe>;
  replaces: Instance[];
  /** The config's package of the same source. */
  name?: string | undefined;
}

export function groupBySource(
  uses: readonly Use[],
  generators: readonly Generator[],
  dependences: Dependences,
  workspace: string,
): Group[] {
  const readings = new Map<Instance, Reading | Obstacle>();
  const groups = new Map<string, Group>();
  for (const use of uses) {
    const { producer, consumer } = use;
    const reading = (use.kind === "zipped" && readings.get(producer)) || read(use, generators, dependences, workspace);
    readings.set(producer, reading);
    // A block that is turned off often has nothing to point at.
    if (reading instanceof Obstacle && consumer.isOff && uses.some((other) => isLiveSibling(other, use))) continue;
    const recipe = reading instanceof Obstacle ? reading.known : reading.recipe;
    const place = [
      producer.scope.root.module.dir,
      isExternal(use) ? producer.block.address + symbolOf(producer.argument(use.argument) ?? null) : producer.address,
    ];
    const failure = reading instanceof Obstacle && (recipe.sources ? reading.message : place);
    const platform = (recipe.build || recipe.image) && platformOf(consumer);
    const key = JSON.stringify([recipe, failure, platform, !recipe.image && packageRegionOf(consumer)]);
    const group = groups.get(key) ?? { uses: [], reading, recipe, replaces: [] };
    group.uses.push(use);
    group.replaces.push(...reading.replaces);
    groups.set(key, group);
  }
  return [...groups.values()];
}

function read(
  use: Use,
  generators: readonly Generator[],
  dependences: Dependences,
  workspace: string,
): Reading | Obstacle {
  const drafted = draftPackage(use, generators);
  const draft = drafted instanceof Obstacle ? drafted : orObstacle(() => withInstaller(drafted, use));
  if (draft instanceof Obstacle) return draft;
  const { recipe, replaces } = draft;
  const secret = dependences.get(use)?.inputs.find(({ mayBeSecret }) => mayBeSecret);
  if (secret && (runsCommand(recipe) || recipe.image?.args)) {
    const known = recipe.image ? { image: { ...recipe.image, args: {} } } : { ...recipe, build: SOME_COMMAND };
    const reason = `it is built with the value of ${secret.expression}, which init does not copy, since it may be a secret`;
    return new Obstacle(use.producer, undefined, reason, known, { replaces });
  }
  const shared = dependences.get(use)?.inputs.find(({ alsoDecides }) => alsoDecides);
  if (shared) {
    const { expression, variable, alsoDecides } = shared;
    const reason = `its code depends on ${expression}, which also decides ${alsoDecides}, so a pipeline may set another value than the default`;
    const fix = `if it is always the default, set ${variable.name} in terraform.tfvars and run init again; otherwise add a package for each value, and have the function read var.lambda_artifacts["NAME-\${${expression}}"]`;
    return new Obstacle(use.producer, undefined, reason, {}, { fix });
  }
  return [withCompiledHandler, besidePipeline].reduce(
    (reading, check) => (reading instanceof Obstacle ? reading : check(reading, use, workspace)),
    checkOnDisk(use, draft, workspace),
  );
}

function isLiveSibling({ consumer }: Use, { consumer: off }: Use): boolean {
  return consumer.block === off.block && !consumer.isOff;
}

/** Finds the packages of an earlier run, also where the user has renamed them or changed their other keys. */
export function recogniseBySource(
  groups: Group[],
  config: ConfigFile,
  wired: readonly string[],
  taken: Set<string>,
): void {
  const packages = readPackages(config);
  for (const mustBeUnedited of [true, false]) {
    for (const group of groups.filter(({ name }) => name === undefined)) {
      const fits = packages.filter(
        (pkg) =>
          !taken.has(pkg.name) &&
          !config.config.packages[pkg.name]?.functions &&
          hasSameSource(pkg, group, config) &&
          (mustBeUnedited ? isUnedited(pkg, group, config) : !wired.includes(pkg.name)),
      );
      group.name = (fits.find(({ name }) => name === possibleNames(group)[0]) ?? fits[0])?.name;
      if (group.name !== undefined) taken.add(group.name);
    }
  }
}

function hasSameSource(pkg: Package, { recipe, reading }: Group, config: ConfigFile): boolean {
  if (pkg.kind === "archive") return pkg.archive === recipe.archive;
  if (pkg.kind === "image") {
    return isDeepStrictEqual(config.config.packages[pkg.name]?.image, toConfigEntry(recipe, {}, config).image);
  }
  const lacksBuilder = reading instanceof Obstacle && recipe.build !== undefined && pkg.build.use === "files";
  // Commands that run in one folder differ by what they make.
  const wanted = toBuildOptions(recipe.build);
  const makesOther =
    !(reading instanceof Obstacle) &&
    wanted.use === "command" &&
    pkg.build.use === "command" &&
    wanted.output !== pkg.build.output;
  return isDeepStrictEqual(pkg.sources, recipe.sources) && !lacksBuilder && !makesOther;
}

function isUnedited(pkg: Package, { recipe, uses, reading }: Group, { config }: ConfigFile): boolean {
  if (pkg.kind !== "image" && pkg.region !== packageRegionOf((uses[0] as Use).consumer)) return false;
  if (pkg.kind !== "source") return true;
  const { exclude = [], executable = [] } = config.packages[pkg.name] ?? {};
  const platform = JSON.stringify([[pkg.target.runtime], [pkg.target.architecture]]);
  const buildsAlike = recipe.build ? platform === platformOf((uses[0] as Use).consumer) : pkg.build.use === "files";
  return (
    !(reading instanceof Obstacle) &&
    buildsAlike &&
    isDeepStrictEqual([exclude, executable], [recipe.exclude, recipe.executable])
  );
}
