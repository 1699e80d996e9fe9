import { existsSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { ShipError } from "../../system/errors.ts";
import { displayPath, fromWorkingFolder, relativePath } from "../../system/files/paths.ts";
import { isTerragruntUnit } from "../../system/files/terragrunt-unit.ts";
import { listSome, shellWord } from "../../system/text.ts";
import { findTerraformFiles, terraformFilesIn } from "../../terraform/files.ts";
import { localSourceOf } from "../../terraform/terragrunt.ts";
import type { ConfigFile } from "../../workspace/config-file.ts";
import { StackSettings } from "../../workspace/stack-settings.ts";
import type { Note } from "../notes.ts";
import { freeName } from "../packages/naming.ts";
import type { RootModule } from "../read/roots.ts";
import { type ConfigDraft, realFolder } from "./config-draft.ts";
import { VARIABLE_FILE } from "./starter-files.ts";

/** Adds the folders that `--terraform` names to the config, and returns every root module that the config then has. */
export function settleRootModules(draft: ConfigDraft, typed: readonly string[]): RootModule[] {
  const named = new Set(typed.map((path) => realFolder(fromWorkingFolder(path.replaceAll("\\", "/")), "--terraform")));
  const known = rootModulesOf(draft, named.size > 0);
  const fresh = [...named].filter((dir) => !known.some((root) => root.dir === dir));
  for (const dir of fresh) {
    const path = relativePath(draft.root, dir);
    if (known.length === 0 && fresh.length === 1) {
      if (path !== ".") draft.add(["terraform", "dir"], path);
      continue;
    }
    const { stacks = {} } = draft.parse().config;
    const wanted =
      basename(dir)
        .replace(/[^\w-]+/g, "-")
        .replace(/^[_-]+/, "") || "stack";
    draft.add(["stacks", freeName(wanted, (name) => Object.hasOwn(stacks, name))], { terraform: { dir: path } });
  }
  const roots = rootModulesOf(draft, false);
  if (roots.length === 0 && named.size === 0 && draft.isNew) refuseWrongFolder(draft.root);
  const all = roots.length > 0 ? roots : [{ dir: draft.root, varFiles: [] }];
  if (draft.isNew && all.every(({ dir }) => isTerragruntUnit(dir))) draft.add(["terraform", "binary"], "terragrunt");
  return all.map((root) => throughTerragrunt({ ...root, isNamed: named.has(root.dir) }));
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
function throughTerragrunt(root: RootModule): RootModule {
  const source = localSourceOf(root.dir);
  return source === undefined ? root : { ...root, dir: source, unit: root.dir };
}

/** With `areOthersNamed`, the workspace itself counts only if lambda-ship already serves it. */
function rootModulesOf(draft: ConfigDraft, areOthersNamed: boolean): RootModule[] {
  const file = draft.parse();
  const read = (stack: string | null): RootModule => {
    const terraform = new StackSettings(file, stack).terraform();
    return { dir: realFolder(terraform.dir(), "terraform.dir"), varFiles: terraform.varFiles() };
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

/** The folders below the workspace that have a file in which `pattern` is found. */
export function foldersWith(pattern: RegExp, workspace: string): string[] {
  const files = findTerraformFiles(workspace).filter((path) => pattern.test(readFileSync(path, "utf8")));
  return [...new Set(files.map((path) => displayPath(dirname(path))))];
}

function refuseWrongFolder(workspace: string): void {
  if (terraformFilesIn(workspace).length > 0 || isTerragruntUnit(workspace)) return;
  const folders = foldersWith(
    /^\s*(provider\s+"aws"|backend\s+"|(data|resource)\s+"(archive_file|aws_lambda_function)")/m,
    workspace,
  );
  if (folders[0] === undefined) return;
  throw new ShipError({
    code: "root-module-missing",
    message: `there are no Terraform files in this folder, but there are in ${listSome(folders, 5)}`,
    fix: `name the root module: lambda-ship init --terraform ${shellWord(folders[0])}`,
  });
}
