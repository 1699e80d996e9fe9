import { basename, dirname, isAbsolute, resolve } from "node:path";
import { ancestors, isWithin } from "../../system/files/paths.ts";
import { findRepositoryRoot } from "../../system/git/git.ts";
import { symbolOf } from "../../terraform/hcl/evaluate/values.ts";
import { referencesIn } from "../../terraform/hcl/syntax/nodes.ts";
import type { Instance } from "../read/instance.ts";
import { isArchive } from "../read/kinds.ts";
import type { Use } from "../trace/use.ts";
import { type Recipe, SOME_PATH } from "./recipe.ts";
import { packageRegionOf } from "./settings.ts";

const FILLER = "zip|zipped|archive|package|pkg|file|dir|code|source|src|lambda|function|func|fn";
const AFFIXES = new RegExp(`^((zip|archive|package|lambda)[_-])+|([_-](${FILLER}))+$`, "gi");
const SAYS_NOTHING = new RegExp(
  `^(${FILLER}|this|main|default|index|dist|build|aws|the|my|test|out|bin|target|lambdas|functions|handler|lambda_function|\\d*)$`,
  "i",
);
const ENVIRONMENT = /^(dev|development|test|qa|uat|stage|staging|prod|production|local)$/;

const NAMES_CODE = /^(source(?!_code_hash)|excludes|filename|s3_key|image_uri|(local|s3)_existing_package)/;

/** Whether a producer gives the same code however its module is called and whichever instance it is. */
export function hasFixedSource({ block }: Instance): boolean {
  const parts = [
    ...[...block.attributes.values()].filter(({ name }) => NAMES_CODE.test(name)),
    ...block.blocks.filter(({ type }) => isArchive(block) || type === "provisioner" || type === "build"),
  ];
  return parts.every(({ node }) => referencesIn(node).every(({ names }) => names[0] === "path" || names.length === 1));
}

/** The producer, and the module calls above it that may decide its source. */
export function decidersOf(producer: Instance): Instance[] {
  const calls: Instance[] = [];
  for (let call = producer.scope.call; call; call = call.scope.call) calls.push(call);
  return hasFixedSource(producer) ? [] : [producer, ...calls];
}

/** What needs a name. */
interface Nameless {
  uses: readonly Use[];
  recipe: Partial<Recipe>;
}

/** The names that a package could have, best first: those that say more than "lambda" or "this", then longer ones. */
export function possibleNames({ uses, recipe: { sources = [], archive, image, build } }: Nameless): string[] {
  const [first] = sources;
  const { producer, consumer } = uses[0] as Use;
  const made =
    typeof build === "object" && build.use === "command" && first && "from" in first && build.output !== SOME_PATH;
  const path = made ? resolve(first.from, build.output) : first && ("from" in first ? first.from : first.to);
  const other = archive?.replace(SOME_PATH, "") ?? (typeof image === "object" ? image.repository : undefined);
  const rootModule = producer.scope.root.module.dir;
  const location = path ?? other ?? "";
  const top = findRepositoryRoot(rootModule);
  const isInProject = (folder: string): boolean => top === undefined || (folder !== top && isWithin(top, folder));
  // The folders above the root module are the checkout's, and differ between machines.
  const folders = [...ancestors(dirname(location))].filter(
    (one) => isAbsolute(location) && !isWithin(one, rootModule) && isInProject(one),
  );
  const [own = [], ...others] = uses.map(namesFor);
  const shared = own.filter((name) => others.every((names) => names.includes(name)));
  const [, functionName] = /^"([\w-]+)"$/.exec(consumer.block.attributes.get("function_name")?.value.text ?? "") ?? [];
  const agreed = [
    ...shared,
    basename(location).replace(/\.\w+$/, ""),
    ...folders.slice(0, 2).map((one) => basename(one)),
    uses.length === 1 && functionName ? functionName : "",
  ];
  const key = decidersOf(producer).find((one) => typeof one.key === "string")?.key;
  // A for_each key that is also the package's name lets the block say var.lambda_artifacts[each.key].
  const keys = typeof key === "string" && agreed.includes(key) && key === tidy(key) ? [key] : [];
  const meaningful = agreed.map((name) => tidy(name.replace(AFFIXES, ""))).filter((name) => !SAYS_NOTHING.test(name));
  const plain = [...new Set([...keys, ...meaningful])];
  const best = plain[0] ?? agreed.map(tidy).find((name) => name !== "" && name !== "this") ?? "lambda";
  const places = [...ancestors(rootModule)]
    .filter(isInProject)
    .slice(0, 3)
    .map((one) => tidy(basename(one)));
  const longer = [...plain.slice(1), ...places].flatMap((word) => (word === best ? [] : `${best}-${word}`));
  const platform = ["runtime", "architectures"].map((name) => tidy(symbolOf(consumer.given(name) ?? "")));
  const last = [packageRegionOf(consumer), ...platform].flatMap((word) => (word ? `${best}-${word}` : []));
  return [...new Set([best, ...plain, ...longer, ...last])].map((name) => name.slice(0, 120));
}

/** For each package, its best name that none of the others could have for as good a reason. */
export function distinctNames<T extends Nameless>(all: readonly T[]): Map<T, string> {
  const lists = new Map(all.map((one) => [one, possibleNames(one)]));
  const names = new Map<T, string>();
  for (const [one, list] of lists) {
    const others = [...lists].flatMap(([other, theirs]) => (other === one ? [] : [theirs]));
    const rivals = others.filter(([best]) => best === list[0]);
    const isOwn = (name: string): boolean =>
      !rivals.some((theirs) => theirs.includes(name)) && !others.some(([best]) => best === name);
    // What an environment's folder is called says too little on its own.
    const fit = list.filter((name) => name === list[0] || !ENVIRONMENT.test(name));
    const isUnique = (name: string): boolean => !others.some((theirs) => theirs.includes(name));
    names.set(one, (rivals.length > 0 && (fit.find(isUnique) ?? fit.find(isOwn))) || (list[0] as string));
  }
  return names;
}

export function freeName(wanted: string, isTaken: (name: string) => boolean): string {
  let name = wanted;
  for (let count = 2; isTaken(name); count++) name = `${wanted}-${count}`;
  return name;
}

function namesFor({ kind, producer, consumer }: Use): string[] {
  const deciders = decidersOf(producer);
  const keys = deciders.flatMap(({ key }) => (typeof key === "string" ? key.replace(/\.\w+$/, "") : []));
  // Instances of a counted block share their label, so only their sources can name them.
  if (deciders.some(({ key, scope, block }) => typeof key === "number" && scope.instancesOf(block).length > 1))
    return keys;
  const calls = deciders.slice(1).map(({ block }) => block.name);
  const labels = [kind === "zipped" ? producer : undefined, consumer, producer.scope.call];
  return [...keys, ...calls, ...labels.flatMap((one) => one?.block.name ?? [])];
}

export function tidy(name: string): string {
  return name
    .replace(/[^\w-]+/g, "-")
    .replace(/^[_-]+|-+$/g, "")
    .slice(0, 100);
}
