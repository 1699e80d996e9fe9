// What the last build of each stack read and made, kept in this checkout only. The guard checks it, and the next
// build skips the builders whose reads it finds untouched.

import { existsSync, readdirSync } from "node:fs";
import { isAbsolute, join, relative, resolve, sep } from "node:path";
import type { Read } from "../../archive/reads/saved.ts";
import type { Layout } from "../../archive/scan/scanner.ts";
import type { Artifact } from "../../store/artifact.ts";
import type { Variables } from "../../system/context.ts";
import { Cache } from "../../system/files/cache.ts";
import { writeChecksummed } from "../../system/files/checksummed.ts";
import { relativePath } from "../../system/files/paths.ts";
import { sha256 } from "../../system/hash.ts";
import { remember } from "../../system/memo.ts";
import { toEntry } from "../../terraform/tfvars/entry.ts";
import type { Config } from "../../workspace/schema.ts";
import type { Package, Workspace } from "../../workspace/workspace.ts";
import type { SavedInputs } from "./saved-inputs.ts";

const LABEL = "last build 1";

/** It holds the settings as the build expanded them, since the shell of a plan may have other variables. */
export interface LastBuild extends Layout {
  /** The config's path, or the config that a script passed. */
  config: string | Config;
  stack: string | null;
  rootModule: string;
  tfvars: string;
  terraformWorkspace: string | undefined;
  env: Variables;
  packages: Map<string, BuiltPackage>;
}

export interface BuiltPackage extends SavedInputs {
  /** See `identityOf`. Undefined for a package of another stack, whose output one of this stack's takes. */
  artifact: string | undefined;
  /** See `definitionOf`. */
  definition: string;
  /** Whether `pull` chose the artifact. The inputs are then those of that moment. */
  isPulled?: boolean | undefined;
}

/** Packages share most reads, so each is written once, and named by its place in the list. */
type Stored = Omit<LastBuild, "packages"> & {
  reads: Read[];
  packages: [string, Omit<BuiltPackage, "reads"> & { reads: number[] }][];
};

export function identityOf(artifact: Artifact, rootModule: string): string {
  return JSON.stringify(toEntry(artifact, rootModule));
}

/** A hash of what the config says of a package and of where it is stored, before variables are expanded. */
export function definitionOf(pkg: Package, { config, stack, root }: Workspace): string {
  const { bucket, prefix } = { ...config.store, ...(stack !== null && config.stacks?.[stack]?.store) };
  const registry = stack === null ? [] : (config.stacks?.[stack]?.registry ?? []);
  const settings =
    pkg.kind === "image"
      ? [config.packages[pkg.name]?.image, pkg.target].concat(registry)
      : [{ ...pkg, allow: [] }, bucket, prefix];
  const isLocation = (key: string, value: unknown): value is string =>
    (key === "from" || key === "archive") && typeof value === "string" && isAbsolute(value);
  return sha256(JSON.stringify(settings, (key, value) => (isLocation(key, value) ? relativePath(root, value) : value)));
}

export function lastBuildsFolderOf({ stateDir }: Workspace): string {
  return join(stateDir, "builds");
}

export function readLastBuild(workspace: Workspace): LastBuild | undefined {
  return read(lastBuildsFolderOf(workspace), nameOf(workspace));
}

export function readLastBuilds(folder: string): LastBuild[] {
  return (existsSync(folder) ? readdirSync(folder).sort() : []).flatMap((name) => read(folder, name) ?? []);
}

export function writeLastBuild(workspace: Workspace, build: LastBuild): void {
  const reads: Read[] = [];
  const [byObject, byText] = [new Map<Read, number>(), new Map<string, number>()];
  const placeOf = (read: Read): number =>
    remember(byObject, read, () =>
      // A tree's answer is long, and packages that share one share the object.
      read.kind === "tree" ? reads.push(read) - 1 : remember(byText, JSON.stringify(read), () => reads.push(read) - 1),
    );
  const packages = [...build.packages].map(([name, built]): Stored["packages"][number] => [
    name,
    { ...built, reads: built.reads.map(placeOf) },
  ]);
  writeChecksummed(join(lastBuildsFolderOf(workspace), nameOf(workspace)), LABEL, { ...build, reads, packages });
}

function read(folder: string, name: string): LastBuild | undefined {
  const found = new Cache(folder).read<Stored>(name, LABEL)?.value;
  if (found === undefined) return undefined;
  const { reads, packages, ...build } = relocated(found, resolve(folder, "../.."));
  const withReads = packages.map(([name, built]): [string, BuiltPackage] => [
    name,
    { ...built, reads: built.reads.map((place) => reads[place] as Read) },
  ]);
  return { ...build, packages: new Map(withReads) };
}

/** For a checkout that was renamed or copied, whose workspace is now at `root`. */
function relocated(stored: Stored, root: string): Stored {
  if (stored.root === root) return stored;
  const [from, to] = [stored.top, resolve(root, relative(stored.root, stored.top))];
  const move = (_key: string, value: unknown): unknown =>
    typeof value === "string" && (value + sep).startsWith(from + sep) ? to + value.slice(from.length) : value;
  return { ...JSON.parse(JSON.stringify(stored), move), root };
}

function nameOf({ stack }: Workspace): string {
  // No stack's name starts with an underscore.
  return stack ?? "_";
}
