import type { DependencyChange, FileChanges, PreviewResult } from "../../index.ts";
import { formatBytes, plural } from "../../system/text.ts";
import { type ChangeLine, summariseChanges } from "./file-changes.ts";

export type PackagePreview = PreviewResult["details"]["packages"][number];

/** Changes, and the packages that all have them. */
export interface ChangeGroup {
  members: PackagePreview[];
  lines: ChangeLine[];
}

/** One dependency or file that changes in the same way in each of `members`. */
type Change = { members: number[] } & ({ dependency: DependencyChange[] } | { kind: keyof FileChanges; path: string });

const KINDS = ["added", "modified", "removed"] as const;
const MAX_DEPENDENCY_LINES = 40;

/** Names each change once. Those that reach the most packages come first. */
export function groupChanges(packages: readonly PackagePreview[]): ChangeGroup[] {
  const groups = new Map<string, Change[]>();
  for (const change of distinctChanges(packages)) {
    const key = change.members.join();
    if (!groups.get(key)?.push(change)) groups.set(key, [change]);
  }
  return [...groups.values()]
    .map((changes) => {
      const members = (changes[0] as Change).members.map((index) => packages[index] as PackagePreview);
      return { members, lines: [...dependencyLines(changes), ...fileLines(changes, members)] };
    })
    .sort((a, b) => b.members.length - a.members.length);
}

function distinctChanges(packages: readonly PackagePreview[]): Iterable<Change> {
  const changes = new Map<string, Change>();
  const add = (identity: unknown[], index: number, first: Change): Change => {
    const key = JSON.stringify(identity);
    const change = changes.get(key) ?? first;
    changes.set(key, change);
    change.members.push(index);
    return change;
  };
  for (const [index, { status, dependencies, otherChanges, contentOf }] of packages.entries()) {
    if (status === "removed") continue;
    for (const each of dependencies) {
      const change = add([each.ecosystem, each.name, each.from, each.to], index, { members: [], dependency: [] });
      if ("dependency" in change) change.dependency.push(each);
    }
    for (const kind of KINDS)
      for (const path of otherChanges?.[kind] ?? [])
        add([kind, path, contentOf.get(path)], index, { members: [], kind, path });
  }
  return changes.values();
}

function dependencyLines(changes: readonly Change[]): ChangeLine[] {
  const lines = changes.flatMap((change) => ("dependency" in change ? describeDependency(change.dependency) : []));
  if (lines.length <= MAX_DEPENDENCY_LINES) return lines;
  const rest = plural(lines.length - MAX_DEPENDENCY_LINES, "more dependency change");
  return [...lines.slice(0, MAX_DEPENDENCY_LINES), { sign: "~", text: `and ${rest}` }];
}

/** "pydantic 2.12.1 → 2.13.4, +310 kB". Bundles take more or less of a dependency, so the size may be a range. */
function describeDependency(inEachPackage: readonly DependencyChange[]): ChangeLine {
  const [{ name, from, to }] = inEachPackage as [DependencyChange];
  const versions = [from, to].flatMap((list) => list.join(", ") || []).join(" → ");
  const sizes = inEachPackage.map(({ sizeChange }) => sizeChange);
  const range = new Set([Math.min(...sizes), Math.max(...sizes)].map((n) => `${n < 0 ? "" : "+"}${formatBytes(n)}`));
  const sign = from.length === 0 ? "+" : to.length === 0 ? "-" : "~";
  return { sign, text: `${name} ${versions}, ${[...range].join(" to ")}` };
}

function fileLines(changes: readonly Change[], [first]: readonly PackagePreview[]): ChangeLine[] {
  const files: FileChanges = { added: [], modified: [], removed: [] };
  for (const change of changes) if ("path" in change) files[change.kind].push(change.path);
  return summariseChanges(files, first?.lineEndsOnly);
}
