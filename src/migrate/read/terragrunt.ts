// Reads a Terragrunt unit, with the files that it includes, as far as that takes no state and no environment.

import { realpathSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { findUp, isFile, isFolder } from "../../system/files/lookup.ts";
import { relativePath } from "../../system/files/paths.ts";
import { findRepositoryRoot } from "../../system/git/git.ts";
import { asText } from "../../terraform/hcl/evaluate/convert.ts";
import { bind, CONSTANTS, type Environment, evaluate } from "../../terraform/hcl/evaluate/evaluate.ts";
import type { Functions } from "../../terraform/hcl/evaluate/functions.ts";
import { Lookup, plain, symbolOf, Unknown, type Value } from "../../terraform/hcl/evaluate/values.ts";
import { blocksOf } from "../../terraform/hcl/syntax/nodes.ts";
import { type HclFile, parseHcl } from "../../terraform/hcl/syntax/parse.ts";

export const UNIT_FILE = "terragrunt.hcl";

export interface Unit {
  /** The real path of its `source`, if that is a folder on this machine. */
  localSource: string | undefined;
  /** Any other `source`, with a symbol for each part that is not known. */
  remoteSource: string | undefined;
  inputs: Map<string, Value>;
}

export async function readUnit(dir: string): Promise<Unit> {
  const own = await parseIfValid(join(dir, UNIT_FILE));
  const layers: [HclFile, Environment][] = [];
  const exposed = new Map<string, Value>();
  for (const { labels, attributes } of own ? blocksOf(own, "include") : []) {
    const node = attributes.get("path")?.value;
    const path = node && plain(evaluate(node, environmentOf(own as HclFile, dir, dir, exposed)));
    const file = typeof path === "string" ? await parseIfValid(resolve(dir, path)) : undefined;
    if (file === undefined) continue;
    const environment = environmentOf(file, dir, dirname(file.path), new Map());
    exposed.set(labels[0] ?? "", new Map([["locals", environment.lookUp("local")]]));
    if ((attributes.get("merge_strategy")?.value.text ?? '"shallow"') === '"shallow"') layers.push([file, environment]);
  }
  if (own) layers.push([own, environmentOf(own, dir, layers[0] ? dirname(layers[0][0].path) : dir, exposed)]);

  const inputs = new Map<string, Value>();
  let source: Value = null;
  for (const [file, environment] of layers) {
    const [ofSource, ofInputs] = [
      blocksOf(file, "terraform")[0]?.attributes.get("source"),
      file.attributes.get("inputs"),
    ];
    if (ofSource) source = plain(evaluate(ofSource.value, environment));
    const given = ofInputs && plain(evaluate(ofInputs.value, environment));
    for (const [name, value] of given instanceof Map ? given : []) inputs.set(name, value);
  }
  const folder = typeof source === "string" && isFolder(resolve(dir, source)) ? resolve(dir, source) : undefined;
  return {
    localSource: folder && realpathSync.native(folder),
    remoteSource: folder || source === null ? undefined : symbolOf(source),
    inputs,
  };
}

/** Terragrunt reports its own faults, and may know syntax that Terraform lacks. */
async function parseIfValid(path: string): Promise<HclFile | undefined> {
  return isFile(path) ? parseHcl(path).catch(() => undefined) : undefined;
}

/** `parent` is the folder of the included file. */
function environmentOf(file: HclFile, unit: string, parent: string, included: Map<string, Value>): Environment {
  const nodes = new Map(blocksOf(file, "locals").flatMap(({ attributes }) => [...attributes]));
  const locals = new Map<string, Value>();
  const local = new Lookup((name) => {
    const node = nodes.get(name)?.value;
    if (!locals.has(name)) {
      locals.set(name, new Unknown(`local.${name} of ${UNIT_FILE} is not known`));
      if (node) locals.set(name, evaluate(node, environment));
    }
    return locals.get(name) as Value;
  });
  const environment = bind({ ...CONSTANTS, functions: pathFunctions(unit, parent) }, { local, include: included });
  return environment;
}

function pathFunctions(unit: string, parent: string): Functions {
  const fromTop = (make: (top: string) => string) => (): Value => {
    const top = findRepositoryRoot(unit);
    return top === undefined ? new Unknown("there is no git repository") : make(top);
  };
  return {
    get_terragrunt_dir: () => unit,
    get_original_terragrunt_dir: () => unit,
    get_parent_terragrunt_dir: () => parent,
    path_relative_to_include: () => relativePath(parent, unit),
    path_relative_from_include: () => relativePath(unit, parent),
    get_repo_root: fromTop((top) => top),
    get_path_to_repo_root: fromTop((top) => relativePath(unit, top)),
    get_path_from_repo_root: fromTop((top) => relativePath(top, unit)),
    find_in_parent_folders: (name = UNIT_FILE) =>
      findUp(dirname(unit), asText(name)) ?? new Unknown(`no folder above the unit has ${asText(name)}`),
  };
}
