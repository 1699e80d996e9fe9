import { basename } from "node:path";
import { referencesIn } from "../../terraform/hcl/syntax/nodes.ts";
import type { Instance } from "../read/instance.ts";
import { isArchive } from "../read/kinds.ts";
import type { Use } from "../trace/use.ts";
import { type Recipe, SOME_PATH } from "./recipe.ts";

const FILLER = "zip|zipped|archive|package|pkg|file|dir|code|source|src|lambda|function|func|fn";
const AFFIXES = new RegExp(`^((zip|archive|package)[_-])+|([_-](${FILLER}))+$`, "gi");
const SAYS_NOTHING = new RegExp(`^(${FILLER}|this|main|default|index|dist|build|aws|the|my|\\d*)$`, "i");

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

/** A name that all uses of a package share, preferring one that says more than "lambda" or "this". */
export function proposeName(uses: readonly Use[], { sources = [], archive, image }: Partial<Recipe>): string {
  const [first] = sources;
  const path = first && ("from" in first ? first.from : first.to);
  const other = archive?.replace(SOME_PATH, "") ?? (typeof image === "object" ? image.repository : undefined);
  const fromSource = basename(path ?? other ?? "").replace(/\.\w+$/, "");
  const [own = [], ...others] = uses.map(namesFor);
  const agreed = [...own.filter((name) => others.every((names) => names.includes(name))), fromSource];
  const key = decidersOf((uses[0] as Use).producer).find((one) => typeof one.key === "string")?.key;
  // A for_each key that is also the package's name lets the block say var.lambda_artifacts[each.key].
  if (typeof key === "string" && agreed.includes(key) && key === tidy(key)) return key;
  const meaningful = agreed.map((name) => tidy(name.replace(AFFIXES, ""))).find((name) => !SAYS_NOTHING.test(name));
  return meaningful ?? agreed.map(tidy).find((name) => name !== "" && name !== "this") ?? "lambda";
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

function tidy(name: string): string {
  return name
    .replace(/[^\w-]+/g, "-")
    .replace(/^[_-]+|-+$/g, "")
    .slice(0, 100);
}
