import { existsSync, statSync } from "node:fs";
import { basename, delimiter, join } from "node:path";
import { currentEnv } from "../system/context.ts";
import { isTerragruntUnit } from "../system/files/terragrunt-unit.ts";

/** What runs when the config names no `terraform.binary`. `build` asks too, so this loads no subprocess code. */
export function defaultProgram(rootModule: string): string {
  if (isTerragruntUnit(rootModule)) return "terragrunt";
  const folders = (currentEnv().PATH ?? "").split(delimiter).filter(Boolean);
  const isFile = (path: string): boolean => existsSync(path) && statSync(path).isFile();
  const isThere = (name: string): boolean =>
    folders.some((folder) => ["", ".exe", ".cmd"].some((ending) => isFile(join(folder, name + ending))));
  return ["terraform", "tofu"].find(isThere) ?? "terraform";
}

export function isTerragrunt(program: string): boolean {
  return basename(program).startsWith("terragrunt");
}
