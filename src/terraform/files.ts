import { type Dirent, readdirSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { currentEnv } from "../system/context.ts";
import { isFolder } from "../system/files/lookup.ts";
import { compareText } from "../system/text.ts";

const TERRAFORM_FILE = /^[^.#].*\.(tf|tofu)(\.json)?$/;
const MAX_FOLDERS = 20_000;

/** The names of a module's files, in the order that Terraform reads them. None if `dir` is not a folder. */
export function terraformFilesIn(dir: string): string[] {
  return (isFolder(dir) ? readdirSync(dir) : [])
    .filter((name) => TERRAFORM_FILE.test(name) && statSync(join(dir, name), { throwIfNoEntry: false })?.isFile())
    .sort(compareText);
}

/** Where `terraform init` keeps modules and the selected workspace. */
export function dataFolderOf(rootModule: string): string {
  return resolve(rootModule, currentEnv().TF_DATA_DIR || ".terraform");
}

/** Every Terraform and Terragrunt file below `top`, outside hidden folders and node_modules. */
export function findTerraformFiles(top: string): string[] {
  const files: string[] = [];
  const folders = [top];
  for (const folder of folders) {
    for (const entry of readIfAllowed(folder)) {
      const path = join(folder, entry.name);
      if (entry.name.startsWith(".") || entry.name === "node_modules") continue;
      if (entry.isDirectory() && folders.length < MAX_FOLDERS) folders.push(path);
      else if (entry.isFile() && (TERRAFORM_FILE.test(entry.name) || entry.name === "terragrunt.hcl")) files.push(path);
    }
  }
  return files;
}

function readIfAllowed(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}
