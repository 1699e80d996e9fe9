import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { ancestors } from "./paths.ts";

export const TERRAGRUNT_CACHE = ".terragrunt-cache";

export function isTerragruntUnit(folder: string): boolean {
  return ["terragrunt.hcl", "terragrunt.hcl.json"].some((name) => existsSync(join(folder, name)));
}

/** For a folder in a unit's cache, which may hold a copy of the whole repository, the unit. Else the folder itself. */
export function outsideTerragruntCache(folder: string): string {
  const cache = [...ancestors(folder)].findLast((above) => basename(above) === TERRAGRUNT_CACHE);
  return cache === undefined ? folder : dirname(cache);
}
