import { posix } from "node:path";
import type { FileChanges } from "../archive/manifest/changes.ts";
import type { Manifest } from "../archive/manifest/manifest.ts";
import { mayHoldDependencies } from "../builders/contents/find.ts";
import { type ContainedPackage, readContents } from "../store/records/contents.ts";
import type { Store } from "../store/store.ts";
import { compareText } from "../system/text.ts";
import type { Package } from "../workspace/workspace.ts";

export interface DependencyChange {
  ecosystem: ContainedPackage["ecosystem"];
  name: string;
  /** The versions that go. Empty for one that is added. */
  from: string[];
  /** The versions that come. Empty for one that is removed. */
  to: string[];
  /** In unzipped bytes. */
  sizeChange: number;
}

type Dependencies = readonly ContainedPackage[];

/** Undefined if the zip may hold some, and has no record of them. */
export async function storedDependencies(
  store: Store,
  pkg: Package,
  manifest: Manifest | undefined,
): Promise<Dependencies | undefined> {
  if (manifest === undefined) return undefined;
  const mayHoldAny = (pkg.kind === "source" && pkg.build.use === "node") || mayHoldDependencies(manifest.entries);
  return mayHoldAny ? (await readContents(store, pkg.name, manifest.digest))?.packages : [];
}

/** The dependencies whose versions differ, and the changed files that those do not account for. */
export function compareDependencies(
  before: Dependencies,
  after: Dependencies,
  files: FileChanges,
): { dependencies: DependencyChange[]; otherChanges: FileChanges } {
  const [old, current] = [byName(before), byName(after)];
  const dependencies: DependencyChange[] = [];
  const explained = new Set<string>();
  for (const key of [...new Set([...old.keys(), ...current.keys()])].sort(compareText)) {
    const [was, is] = [old.get(key) ?? [], current.get(key) ?? []];
    const [from, to] = [versionsOnlyIn(was, is), versionsOnlyIn(is, was)];
    if (from.length + to.length === 0) continue;
    const { ecosystem, name } = (is[0] ?? was[0]) as ContainedPackage;
    dependencies.push({ ecosystem, name, from, to, sizeChange: sizeOf(is) - sizeOf(was) });
    // A bundle or a binary has the function's own code too.
    for (const { isEmbedded, paths } of [...was, ...is]) if (!isEmbedded) for (const path of paths) explained.add(path);
  }
  const others = (paths: readonly string[]): string[] => paths.filter((path) => !isBelowAny(path, explained));
  const otherChanges = { added: others(files.added), modified: others(files.modified), removed: others(files.removed) };
  return { dependencies, otherChanges };
}

function byName(dependencies: Dependencies): Map<string, ContainedPackage[]> {
  const groups = new Map<string, ContainedPackage[]>();
  for (const each of dependencies) {
    const key = `${each.name} ${each.ecosystem}`;
    groups.set(key, [...(groups.get(key) ?? []), each]);
  }
  return groups;
}

function versionsOnlyIn(these: Dependencies, others: Dependencies): string[] {
  const only = these.filter(({ version }) => !others.some((other) => other.version === version));
  return [...new Set(only.map(({ version }) => version ?? "unversioned"))].sort(compareText);
}

function sizeOf(dependencies: Dependencies): number {
  return dependencies.reduce((total, { size }) => total + size, 0);
}

function isBelowAny(file: string, paths: ReadonlySet<string>): boolean {
  for (let path = file; path !== "."; path = posix.dirname(path)) if (paths.has(path)) return true;
  return false;
}
