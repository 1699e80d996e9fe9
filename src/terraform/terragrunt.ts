// Terragrunt runs Terraform in a copy of a unit's source module, with the unit's own files laid over it.

import { existsSync, readdirSync, realpathSync } from "node:fs";
import { join, resolve } from "node:path";
import { readIfExists } from "../system/files/read.ts";
import { isTerragruntUnit, TERRAGRUNT_CACHE } from "../system/files/terragrunt-unit.ts";
import { findRepositoryRoot } from "../system/git/git.ts";

const SOURCE = /^[ \t]*terraform\s*\{[\s\S]*?(?<=^[ \t]*|\{[ \t]*)source\s*=\s*"(.*)"/m;

function sourceOf(unit: string): string | undefined {
  return SOURCE.exec(readIfExists(join(unit, "terragrunt.hcl"))?.toString() ?? "")?.[1];
}

/** The module that a unit names as its source, if the unit spells out a folder on this machine. */
export function localSourceOf(unit: string): string | undefined {
  const source = sourceOf(unit)
    ?.replace("${get_terragrunt_dir()}", ".")
    .replace("${get_repo_root()}", () => findRepositoryRoot(unit) ?? "");
  if (source === undefined || !existsSync(resolve(unit, source))) return undefined;
  return realpathSync.native(resolve(unit, source));
}

/** Where Terraform has run for a unit, as far as that shows without asking Terragrunt. */
export function cachedModulesOf(unit: string): string[] {
  if (!isTerragruntUnit(unit)) return [];
  const subfolder = /(?<!:)\/\/([^?]*)/.exec(sourceOf(unit) ?? "")?.[1] ?? "";
  const foldersIn = (folder: string): string[] =>
    (existsSync(folder) ? readdirSync(folder, { withFileTypes: true }) : [])
      .filter((entry) => entry.isDirectory())
      .map(({ name }) => join(folder, name));
  return foldersIn(join(unit, TERRAGRUNT_CACHE))
    .flatMap(foldersIn)
    .map((copy) => join(copy, subfolder));
}
