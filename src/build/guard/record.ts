// What the last build of each stack saw, kept in this checkout only.

import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { Artifact } from "../../store/artifact.ts";
import { readChecksummed, writeChecksummed } from "../../system/files/checksummed.ts";
import { sha256 } from "../../system/hash.ts";
import { toEntry } from "../../terraform/tfvars/entry.ts";
import { guardFolderOf } from "../../terraform/tfvars/guard-file.ts";
import type { Config } from "../../workspace/schema.ts";
import type { Package, Workspace } from "../../workspace/workspace.ts";
import type { InputSettings, Inputs } from "./inputs.ts";

const LABEL = "guard 1";

/** It holds the settings as the build expanded them, since the shell of a plan may have other variables. */
export interface BuildRecord extends InputSettings {
  root: string;
  /** The config's path, or the config that a script passed. */
  config: string | Config;
  stack: string | null;
  rootModule: string;
  output: string;
  terraformWorkspace: string | undefined;
  packages: Record<string, BuiltPackage>;
}

export interface BuiltPackage {
  /** See `identityOf`. */
  artifact: string;
  /** See `definitionOf`. */
  definition: string;
  /** Undefined if they are not known. */
  inputs: Inputs | undefined;
}

export function identityOf(artifact: Artifact, rootModule: string): string {
  return JSON.stringify(toEntry(artifact, rootModule));
}

/** A hash of what the config says of a package and of where it is stored, before variables are expanded. */
export function definitionOf(pkg: Package, { config, stack }: Workspace): string {
  const { bucket, prefix } = { ...config.store, ...(stack !== null && config.stacks?.[stack]?.store) };
  const registry = stack === null ? [] : (config.stacks?.[stack]?.registry ?? []);
  const settings =
    pkg.kind === "image"
      ? [config.packages[pkg.name]?.image, pkg.target].concat(registry)
      : [{ ...pkg, allow: [] }, bucket, prefix];
  return sha256(JSON.stringify(settings));
}

export function readRecord(workspace: Workspace): BuildRecord | undefined {
  return readChecksummed<BuildRecord>(pathOf(workspace), LABEL)?.value;
}

export function readRecords(folder: string): BuildRecord[] {
  const names = existsSync(folder) ? readdirSync(folder).sort() : [];
  return names.flatMap((name) => readChecksummed<BuildRecord>(join(folder, name), LABEL)?.value ?? []);
}

export function writeRecord(workspace: Workspace, record: BuildRecord): void {
  if (JSON.stringify(record) !== JSON.stringify(readRecord(workspace)))
    writeChecksummed(pathOf(workspace), LABEL, record);
}

function pathOf(workspace: Workspace): string {
  // No stack's name starts with an underscore.
  return join(guardFolderOf(workspace), workspace.stack ?? "_");
}
