import { rcompare } from "@renovatebot/pep440";
import { fullVersion, type Platform } from "../platform.ts";
import { holds, type Selection } from "../requirements/markers.ts";
import { isInRange, nameOf } from "../requirements/specifier.ts";
import type { PoetryConstraint, PoetryDependencies, PoetryPackage, PoetryTable } from "./poetry-files.ts";
import { entryOf } from "./pyproject.ts";

type Dependent = Pick<PoetryPackage, "dependencies" | "extras">;

/** The packages that a project needs on `platform`. Poetry 1 wrote no groups or markers on them, only on the edges. */
export function walkPoetryLock(
  locked: readonly PoetryPackage[],
  poetry: PoetryTable,
  { extras, groups = [] }: Selection,
  platform: Platform,
): PoetryPackage[] {
  const ranges = new Map<string, string[]>();
  // Where markers split a package into several versions, the newest that suits all who ask for it.
  const versionOf = (name: string): PoetryPackage | undefined =>
    locked
      .filter((entry) => nameOf(entry.name) === name)
      .sort((a, b) => rcompare(a.version, b.version))
      .find(
        (entry, _index, all) =>
          all.length === 1 ||
          (isInRange(fullVersion(platform), entry["python-versions"] ?? "") &&
            (ranges.get(name) ?? []).every((range) => isInRange(entry.version, range))),
      );

  const walk = (): Set<PoetryPackage> => {
    const reached = new Set<PoetryPackage>();
    const visited = new Set<string>();
    const visit = (dependent: Dependent, active: readonly string[]): void => {
      for (const [name, constraint] of edgesOf(dependent, active, platform)) {
        ranges.set(name, [...(ranges.get(name) ?? []), constraint.version ?? ""]);
        const entry = versionOf(name);
        const key = JSON.stringify([name, entry?.version, constraint.extras]);
        if (entry === undefined || visited.has(key)) continue;
        visited.add(key);
        reached.add(entry);
        visit(entry, (constraint.extras ?? []).map(nameOf));
      }
    };
    const tables = groups.flatMap((group): (PoetryDependencies | undefined)[] => [
      entryOf(poetry.group, group)?.dependencies,
      group === "main" ? poetry.dependencies : group === "dev" ? poetry["dev-dependencies"] : undefined,
    ]);
    for (const dependencies of tables) visit({ dependencies: dependencies ?? {}, extras: poetry.extras ?? {} }, extras);
    return reached;
  };
  // A range that is met late can rule out a version that was taken early.
  let reached = walk();
  while ([...reached].some((entry) => versionOf(nameOf(entry.name)) !== entry)) reached = walk();
  return locked.filter((entry) => reached.has(entry));
}

function edgesOf(dependent: Dependent, extras: readonly string[], platform: Platform): [string, PoetryConstraint][] {
  const optional = extras.flatMap((extra) => entryOf(dependent.extras, extra) ?? []).map(nameOf);
  const applies = (name: string, constraint: PoetryConstraint): boolean =>
    (!constraint.optional || optional.includes(name)) &&
    (constraint.platform ?? "linux") === "linux" &&
    isInRange(fullVersion(platform), constraint.python ?? "") &&
    holds(constraint.markers, platform, { extras });
  return Object.entries(dependent.dependencies ?? {})
    .flatMap(([name, constraints]) =>
      [constraints]
        .flat()
        .map((each): [string, PoetryConstraint] => [nameOf(name), typeof each === "string" ? { version: each } : each]),
    )
    .filter(([name, constraint]) => name !== "python" && applies(name, constraint));
}
