// Where a module's files are, and which of them Terraform reads. `check` and `init` both go by this.

import { realpathSync } from "node:fs";
import { join, resolve } from "node:path";
import * as z from "zod/mini";
import { isFolder } from "../system/files/lookup.ts";
import { readIfExists } from "../system/files/read.ts";
import { dataFolderOf, terraformFilesIn } from "./files.ts";

export interface ModuleFile {
  path: string;
  isJson: boolean;
  isOverride: boolean;
  /** Whether only OpenTofu reads it. */
  isTofu: boolean;
  /** Whether it is one of a pair such as main.tf and main.tofu, of which each program reads its own. */
  hasTwin: boolean;
}

const installedSchema = z.object({ Modules: z.array(z.object({ Key: z.string(), Dir: z.string() })) });

/** In the order that Terraform reads them: the override files last. */
export function filesOfModule(dir: string): ModuleFile[] {
  const names = terraformFilesIn(dir);
  const files = names.map((name) => {
    const [, stem, kind, json = ""] = /^(.*)\.(tf|tofu)(\.json)?$/s.exec(name) as RegExpExecArray;
    return {
      path: join(dir, name),
      isJson: json !== "",
      isOverride: /(^|_)override$/.test(stem as string),
      isTofu: kind === "tofu",
      hasTwin: names.includes(`${stem}.${kind === "tf" ? "tofu" : "tf"}${json}`),
    };
  });
  return files.sort((a, b) => Number(a.isOverride) - Number(b.isOverride));
}

export function isLocalSource(source: string): boolean {
  return /^\.\.?([/\\]|$)/.test(source);
}

/** The folder that a module call's `source` names. Undefined if the source is remote, or the folder is missing. */
export function localModuleFolder(callerDir: string, source: string): string | undefined {
  const folder = resolve(callerDir, source);
  return isLocalSource(source) && isFolder(folder) ? realpathSync.native(folder) : undefined;
}

/** The folders of the modules that `terraform init` has installed, by call path, such as `network.subnets`. */
export function installedModuleFolders(rootModule: string): Map<string, string> {
  const bytes = readIfExists(join(dataFolderOf(rootModule), "modules/modules.json"));
  try {
    const { Modules } = installedSchema.parse(JSON.parse(String(bytes)), { jitless: true });
    return new Map(Modules.map(({ Key, Dir }) => [Key, resolve(rootModule, Dir)]));
  } catch {
    return new Map();
  }
}
