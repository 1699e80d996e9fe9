import { readFileSync } from "node:fs";
import { basename, dirname } from "node:path";
import { displayPath, fromWorkingFolder, relativePath } from "../../files/paths.ts";
import { ShipError } from "../../system/errors.ts";
import { listSome, shellWord } from "../../system/text.ts";
import { findTerraformFiles, terraformFilesIn } from "../../terraform/files.ts";
import { localSourceOf } from "../../terraform/terragrunt.ts";
import { StackSettings } from "../../workspace/stack-settings.ts";
import { freeName } from "../packages/naming.ts";
import type { RootModule } from "../read/roots.ts";
import { type ConfigDraft, realFolder } from "./config-draft.ts";
import { VARIABLE_FILE } from "./starter-files.ts";

/** Adds the folders that `--terraform` names to the config, and returns every root module that the config then has. */
export function settleRootModules(draft: ConfigDraft, typed: readonly string[]): RootModule[] {
  const named = new Set(typed.map((path) => realFolder(fromWorkingFolder(path.replaceAll("\\", "/")), "--terraform")));
  const known = rootModulesOf(draft);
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
  const roots = rootModulesOf(draft);
  if (roots.length > 0) return roots.map(throughTerragrunt);
  if (named.size === 0 && draft.isNew) refuseWrongFolder(draft.root);
  return [throughTerragrunt({ dir: draft.root, varFiles: [] })];
}

/** What Terraform runs for a Terragrunt unit is the unit's source. */
function throughTerragrunt(root: RootModule): RootModule {
  const source = localSourceOf(root.dir);
  return source === undefined ? root : { ...root, dir: source, unit: root.dir };
}

function rootModulesOf(draft: ConfigDraft): RootModule[] {
  const file = draft.parse();
  const read = (stack: string | null): RootModule => {
    const terraform = new StackSettings(file, stack).terraform();
    return { dir: realFolder(terraform.dir(), "terraform.dir"), varFiles: terraform.varFiles() };
  };
  const ofStacks = Object.keys(file.config.stacks ?? {}).map(read);
  // The workspace is the root module by default, but that says little unless it is in use as one.
  const names = draft.isNew ? [] : terraformFilesIn(draft.root);
  const isInUse =
    names.some((name) => name !== VARIABLE_FILE) && (ofStacks.length === 0 || names.includes(VARIABLE_FILE));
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
  if (terraformFilesIn(workspace).length > 0) return;
  const folders = foldersWith(/^\s*(provider\s+"aws"|backend\s+"|(data|resource)\s+"archive_file")/m, workspace);
  if (folders[0] === undefined) return;
  throw new ShipError({
    code: "root-module-missing",
    message: `there are no Terraform files in this folder, but there are in ${listSome(folders, 5)}`,
    fix: `name the root module: lambda-ship init --terraform ${shellWord(folders[0])}`,
  });
}
