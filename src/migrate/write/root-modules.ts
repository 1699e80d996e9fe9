import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fromWorkingFolder, relativePath } from "../../system/files/paths.ts";
import { isTerragruntUnit } from "../../system/files/terragrunt-unit.ts";
import { terraformFilesIn } from "../../terraform/files.ts";
import type { ConfigFile } from "../../workspace/config-file.ts";
import { StackSettings } from "../../workspace/stack-settings.ts";
import type { Note } from "../notes.ts";
import { discoverRoots, rootsSharing } from "../read/discovery.ts";
import type { Layout } from "../read/layout.ts";
import type { RootModule } from "../read/roots.ts";
import { readUnit } from "../read/terragrunt.ts";
import { type ConfigDraft, realFolder } from "./config-draft.ts";
import { stackNames } from "./stacks.ts";
import { VARIABLE_FILE } from "./starter-files.ts";

/**
 * Adds to the config the folders that `--terraform` names, or else those that `layout` shows.
 * Returns every root module that the config then has.
 */
export async function settleRootModules(
  draft: ConfigDraft,
  typed: readonly string[],
  layout: Layout,
): Promise<RootModule[]> {
  const named = new Set(typed.map((path) => realFolder(fromWorkingFolder(path.replaceAll("\\", "/")), "--terraform")));
  const known = rootModulesOf(draft, named.size > 0).map(({ dir }) => dir);
  const wanted = named.size > 0 ? [...named] : foundRoots(layout, draft.root, known);
  const fresh = wanted.filter((dir) => !known.includes(dir));
  addRoots(draft, fresh, known);
  const roots = rootModulesOf(draft, false);
  const all = roots.length > 0 ? roots : fresh.map((dir) => ({ dir, varFiles: [], stack: null }));
  if (draft.isNew && all.length > 0 && all.every(({ dir }) => isTerragruntUnit(dir)))
    draft.add(["terraform", "binary"], "terragrunt");
  return Promise.all(
    all.map((root) => throughTerragrunt({ ...root, isNamed: named.has(root.dir), isNew: fresh.includes(root.dir) })),
  );
}

/** Once a config has root modules, it gains only those without which they cannot be migrated. */
function foundRoots(layout: Layout, workspace: string, known: readonly string[]): string[] {
  if (known.length === 0) return discoverRoots(layout, workspace);
  return rootsSharing(layout, workspace, known).filter((dir) => !layout.folders.get(dir)?.isAdopted);
}

function addRoots(draft: ConfigDraft, fresh: readonly string[], known: readonly string[]): void {
  const pathOf = (dir: string): string => relativePath(draft.root, dir);
  const isAlone = known.length === 0 && fresh.length === 1;
  // As a stack, the workspace would share its root module with the top level, and need a -var-file.
  const main = known.length === 0 ? fresh.find((dir) => isAlone || dir === draft.root) : undefined;
  if (main !== undefined && !(isAlone && main === draft.root)) draft.add(["terraform", "dir"], pathOf(main));
  const paths = fresh.filter((dir) => dir !== main).map(pathOf);
  const names = stackNames(paths, known.map(pathOf), Object.keys(draft.parse().config.stacks ?? {}));
  for (const [index, name] of names.entries()) draft.add(["stacks", name], { terraform: { dir: paths[index] } });
}

/** Terragrunt runs Terraform in a copy, so the local store's files can be named only by their absolute paths. */
export function unitsWithoutBucket(roots: readonly RootModule[], { config }: ConfigFile): Note[] {
  if (config.store || Object.values(config.stacks ?? {}).some((stack) => stack?.store)) return [];
  const reason =
    "a Terragrunt unit needs a bucket: with the local store, each checkout has other paths, and plans an update of every function";
  return roots
    .map(({ dir, unit }) => join(unit ?? dir, "terragrunt.hcl"))
    .filter((path) => existsSync(path))
    .map((path) => ({ path, line: 1, address: "terragrunt", reason, fix: "run init --bucket NAME --create-bucket" }));
}

/** What Terraform runs for a Terragrunt unit is the unit's source. */
async function throughTerragrunt(root: RootModule): Promise<RootModule> {
  const { localSource } = await readUnit(root.dir);
  return localSource === undefined ? root : { ...root, dir: localSource, unit: root.dir };
}

/** With `areOthersNamed`, the workspace itself counts only if lambda-ship already serves it. */
function rootModulesOf(draft: ConfigDraft, areOthersNamed: boolean): RootModule[] {
  const file = draft.parse();
  const read = (stack: string | null): RootModule => {
    const terraform = new StackSettings(file, stack).terraform();
    return { dir: realFolder(terraform.dir(), "terraform.dir"), varFiles: terraform.varFiles(), stack };
  };
  const ofStacks = Object.keys(file.config.stacks ?? {}).map(read);
  // By default the workspace is the root module, but it may hold no Terraform, or only a module for others to call.
  const names = draft.isNew ? [] : terraformFilesIn(draft.root);
  const hasVariable = names.some((name) => readFileSync(join(draft.root, name), "utf8").includes('"lambda_artifacts"'));
  const isOnlyChoice = ofStacks.length === 0 && (hasVariable || !areOthersNamed);
  const isInUse = names.some((name) => name !== VARIABLE_FILE) && (isOnlyChoice || names.includes(VARIABLE_FILE));
  if (file.config.terraform?.dir === undefined && !isInUse) return ofStacks;
  const own = read(null);
  return ofStacks.some(({ dir }) => dir === own.dir) ? ofStacks : [own, ...ofStacks];
}
