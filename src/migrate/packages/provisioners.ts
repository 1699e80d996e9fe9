// `build` runs before Terraform, so what a provisioner puts into a zip must become the package's own work.

import { basename, resolve } from "node:path";
import { isWithin } from "../../system/files/paths.ts";
import { Unknown } from "../../terraform/hcl/evaluate/values.ts";
import { noteAt } from "../notes.ts";
import { describe, type Generator, onlyRunsScripts, type Script, scriptsOf } from "../read/generators.ts";
import type { Instance } from "../read/instance.ts";
import { isArchive, isLayer } from "../read/kinds.ts";
import { inheritedPrerequisitesOf, prerequisitesOf } from "../read/prerequisites.ts";
import type { Use } from "../trace/use.ts";
import { commandFor } from "./command-recipe.ts";
import { isInstaller } from "./dependencies.ts";
import { type Draft, Obstacle, type Recipe, SOME_COMMAND } from "./recipe.ts";
import { type Effect, effectsOf } from "./script-effects.ts";
import { recipeForEffects } from "./script-recipe.ts";
import { stepsOf } from "./shell.ts";

const BUILDS =
  /\b(esbuild|tsc|webpack|yarn|mvn|gradlew?|cargo|dotnet)\b|\b(npm|pnpm)\b[^&;\n]*\s(ci|install|i|build)\b|\b(pip[\d.]*|poetry|pipenv|uv|bundle)\b[^&;\n]*\s(install|export|sync)\b|\bgo\b[^&;\n]*\sbuild\b/;
const MAY_MAKE_ZIP = /\b(make|zip)\b|build|packag|bundle|layer/i;
const REACHES_OUT = /(^|[\s;&|(])(aws|terraform|kubectl|gcloud|az|ssh|scp) |docker push/;

/** Gives `draft` the builder that replaces the provisioners which fill its source or make its zip. */
export function takeOverProvisioners(use: Use, draft: Draft, generators: readonly Generator[]): Draft {
  const { producer } = use;
  const { recipe } = draft;
  const { makers, unclear } = recipe.archive
    ? makersOfZip(use, recipe.archive, generators)
    : makersOfSource(producer, recipe, generators);
  const fallback = recipe.archive ? { build: SOME_COMMAND } : { ...recipe, build: SOME_COMMAND };
  if (unclear && !unclear.script) {
    const fix = "have the function read those values from its environment, remove that block, and run init again";
    throw new Obstacle(producer, undefined, `${describe(unclear.instance)} writes a file into its source`, recipe, {
      fix,
    });
  }
  if (unclear) {
    const reason = `${describe(unclear.instance)} runs a command that may change its code, which init cannot tell`;
    throw new Obstacle(producer, "depends_on", reason, fallback);
  }
  const replaces = inRunOrder(makers);
  const [first] = replaces;
  if (first === undefined) return draft;

  const refuse = (why: string, removable = replaces): Obstacle =>
    new Obstacle(producer, "depends_on", `${describe(first)} builds its code, but ${why}`, fallback, {
      replaces: removable,
    });
  const scripts = replaces.flatMap(scriptsOf);
  if (!replaces.every(onlyRunsScripts) || scripts.some(({ text }) => REACHES_OUT.test(text))) {
    throw refuse("does other work too: keep only that work in it", []);
  }
  const [source, another] = recipe.sources;
  const target =
    recipe.archive ?? (source && "from" in source && source.to === "" && !another ? source.from : undefined);
  const effects = effectsOf(scripts.flatMap(stepsOf));
  const names = replaces.map(({ block }) => block.address).join(" and ");
  const removal = noteAt(first.block, undefined, `it is removed, since the package now does the work of ${names}`);
  // The community module installs by itself, so a provisioner beside it may only repeat that.
  const folders = recipe.sources.flatMap((one) => ("from" in one ? one.from : []));
  const installs = (effect: Effect): boolean => "into" in effect && effect.into === folders[0];
  if (recipe.build && isInstaller(recipe.build) && effects?.length && effects.every(installs))
    return { recipe, replaces, notes: [...draft.notes, removal] };
  if (target === undefined) throw refuse("the zip has other sources too");
  if (recipe.build) throw refuse("the module then installs or builds more");

  const hasEnv = scripts.some(
    ({ invocation }) => !(invocation instanceof Unknown) && Object.keys(invocation.env).length > 0,
  );
  const made =
    effects && (!hasEnv || scripts.every(setsOnlyGoTarget)) && recipeForEffects(effects, target, isLayer(use.consumer));
  const base = { exclude: recipe.exclude, executable: recipe.executable };
  if (made) return { recipe: { ...base, ...made }, replaces, notes: [...draft.notes, removal] };
  const { folder } = scripts[0] as Script;
  const build = commandFor(scripts, target, producer.scope.root.module.dir, refuse);
  const reason = `the package runs the command of ${names} on every build`;
  const note = noteAt(
    first.block,
    undefined,
    reason,
    "list the files that it reads under build.inputs, and the variables under build.env, and it runs only when they change",
  );
  return { recipe: { ...base, sources: [{ from: folder, to: "" }], build }, replaces, notes: [...draft.notes, note] };
}

interface Makers {
  makers: Instance[];
  /** One that may have to do with the zip. */
  unclear: Generator | undefined;
}

function makersOfSource(producer: Instance, recipe: Recipe, generators: readonly Generator[]): Makers {
  const sources = recipe.sources.flatMap((source) => ("from" in source ? source.from : []));
  const awaited = withEarlierScripts(prerequisitesOf(producer, /^source/));
  const inherited = inheritedPrerequisitesOf(producer);
  // Every word of every command would be a path inside a source that holds the root module.
  const holdsRoot = sources.some((source) => isWithin(source, producer.scope.root.module.dir));
  const makers: Instance[] = [];
  let unclear: Generator | undefined;
  for (const generator of sources.length > 0 ? generators : []) {
    const { instance, script } = generator;
    const namesSource = mayWrite(generator).some((path) => sources.some((source) => isWithin(source, path)));
    const isAwaited = awaited.includes(instance) || inherited.includes(instance);
    // Another archive's zip may lie in the source by accident.
    if (!script) unclear ??= namesSource && (isAwaited || !isArchive(instance.block)) ? generator : undefined;
    else if (awaited.includes(instance) || (namesSource && BUILDS.test(script.text) && (isAwaited || !holdsRoot)))
      makers.push(instance);
    else if (isAwaited || (namesSource && (!holdsRoot || BUILDS.test(script.text)))) unclear ??= generator;
  }
  return { makers, unclear };
}

/** A layer is often installed from a list in a function's folder, which leaves that folder as it is. */
function mayWrite({ script, paths }: Generator): string[] {
  if (!script || /\b(export|freeze|compile|cd)\b|(?<!--implementation[ =])\bcp\b|>/.test(script.text)) return paths;
  const lists = [...script.text.matchAll(/\s(?:-r|--requirement)[ =]["']?([^\s"']+\.txt)/g)];
  return paths.filter((path) => !lists.some(([, list = ""]) => resolve(script.folder, list) === path));
}

function makersOfZip({ consumer, producer }: Use, zip: string, generators: readonly Generator[]): Makers {
  const awaited = withEarlierScripts([consumer, producer].flatMap((one) => prerequisitesOf(one, /^(source|filename)/)));
  const inherited = inheritedPrerequisitesOf(producer);
  const names = ({ paths }: Generator): boolean => paths.some((path) => basename(path) === basename(zip));
  const scripted = generators.filter(
    ({ script }) => script && (!REACHES_OUT.test(script.text) || BUILDS.test(script.text)),
  );
  const makers = scripted.filter((generator) => {
    const text = generator.script?.text ?? "";
    if (awaited.includes(generator.instance)) return names(generator) || BUILDS.test(text) || MAY_MAKE_ZIP.test(text);
    return generator.paths.includes(zip) || (names(generator) && inherited.includes(generator.instance));
  });
  const others = scripted.filter(
    ({ instance, script }) =>
      // A module often waits for all of another. If that did make the zip, `build` stops for the lack of it.
      awaited.includes(instance) || (inherited.includes(instance) && /\bzip\b|\.sh\b/.test(script?.text ?? "")),
  );
  return { makers: makers.map(({ instance }) => instance), unclear: makers.length > 0 ? undefined : others[0] };
}

/** A script may wait for another, as a build waits for an install. */
function withEarlierScripts(instances: readonly Instance[]): Instance[] {
  const found = new Set(instances);
  for (const instance of found) {
    if (!onlyRunsScripts(instance) && instance.block.kind !== "null_data_source") continue;
    for (const earlier of prerequisitesOf(instance, /^inputs$/)) found.add(earlier);
  }
  return [...found];
}

function inRunOrder(makers: readonly Instance[]): Instance[] {
  const depthOf = (instance: Instance): number => withEarlierScripts([instance]).length;
  // One that its count turns off builds nothing today.
  return [...new Set(makers)].filter(({ isOff }) => !isOff).sort((a, b) => depthOf(a) - depthOf(b));
}

function setsOnlyGoTarget({ invocation }: Script): boolean {
  const entries = invocation instanceof Unknown ? [] : Object.entries(invocation.env);
  return entries.every(([name, value]) => /^(GOOS=linux|GOARCH=\w+|CGO_ENABLED=0)$/.test(`${name}=${value}`));
}
