import { dirname } from "node:path";
import { compilePatterns } from "../../archive/patterns.ts";
import { ShipError } from "../../system/errors.ts";
import { isFile, realPathOf } from "../../system/files/lookup.ts";
import { isWithin, relativePath } from "../../system/files/paths.ts";
import { oncePer } from "../../system/memo.ts";
import { quote } from "../../system/text.ts";
import { resolveTyped } from "../../workspace/paths.ts";
import type { Package, SourcePackage, Workspace } from "../../workspace/workspace.ts";

/** How a package comes to read an output: the config says so, or it lies somewhere in the folder of its command. */
type Use = "named" | "nearby";

/** Where a package reads and writes, as real paths. Any of them may not exist yet. */
interface Places {
  pkg: Package;
  output: string | undefined;
  useOf(output: string): Use | undefined;
}

const placesIn = oncePer((workspace: Workspace): Places[] => workspace.withStack(null).packages.map(placesOf));

/** The command packages whose output `pkg` takes, also where the stack leaves them out. */
export function producersOf(pkg: Package, workspace: Workspace): SourcePackage[] {
  return neighboursOf(pkg, workspace).flatMap(({ other, takes }) => (takes ? (other.pkg as SourcePackage) : []));
}

/** The outputs of other commands that share the folder of this one's, and that it does not take. */
export function outputsBeside(pkg: Package, workspace: Workspace): string[] {
  return neighboursOf(pkg, workspace).flatMap(({ other, takes }) => (takes ? [] : (other.output as string)));
}

export function allOutputs(workspace: Workspace): string[] {
  return placesIn(workspace).flatMap(({ output }) => output ?? []);
}

export function inBuildOrder(packages: readonly Package[], workspace: Workspace): Package[][] {
  const depths = new Map<Package, number>();
  const depthOf = (pkg: Package, path: readonly Package[]): number => {
    if (path.includes(pkg)) throw cycle([...path.slice(path.indexOf(pkg)), pkg]);
    const depth =
      depths.get(pkg) ??
      Math.max(-1, ...producersOf(pkg, workspace).map((other) => depthOf(other, [...path, pkg]))) + 1;
    depths.set(pkg, depth);
    return depth;
  };
  for (const pkg of packages) depthOf(pkg, []);
  const groups: Package[][] = [];
  for (const [pkg, depth] of depths) groups[depth] = [...(groups[depth] ?? []), pkg];
  return groups;
}

function neighboursOf(pkg: Package, workspace: Workspace): { other: Places; takes: boolean }[] {
  const all = placesIn(workspace);
  const own = all.find((places) => places.pkg === pkg) ?? placesOf(pkg);
  return all.flatMap((other) => {
    const use = other.output === undefined || other.output === own.output ? undefined : own.useOf(other.output);
    // Commands that share a folder each have the other's output in it.
    const isMutual = use === "nearby" && own.output !== undefined && other.useOf(own.output) !== undefined;
    return use ? { other, takes: !isMutual } : [];
  });
}

function placesOf(pkg: Package): Places {
  if (pkg.kind !== "source") {
    const archive = pkg.kind === "archive" ? realPathOf(pkg.archive) : undefined;
    return { pkg, output: undefined, useOf: (output) => (archive && isWithin(output, archive) ? "named" : undefined) };
  }
  const { build } = pkg;
  const sources = pkg.sources.flatMap((source) =>
    "from" in source ? { ...source, from: realPathOf(source.from) } : [],
  );
  const main = sources.find(({ to }) => to === "") ?? sources[0];
  if (main === undefined) return { pkg, output: undefined, useOf: () => undefined };
  const folder = isFile(main.from) ? dirname(main.from) : main.from;
  const isCommand = build.use === "command";
  const patterns = ("inputs" in build ? build.inputs : undefined) ?? (isCommand ? ["."] : []);
  const isExcluded = compilePatterns(pkg.exclude);
  const isUnwanted = compilePatterns(patterns.flatMap((pattern) => (pattern.startsWith("!") ? pattern.slice(1) : [])));

  const useOf = (output: string): Use | undefined => {
    const holds = (source: (typeof sources)[number]): boolean =>
      !(isCommand && source === main) &&
      isWithin(source.from, output) &&
      !isExcluded(`${relativePath(source.from, output)}/`);
    if (sources.some((source) => isWithin(output, source.from) || holds(source))) return "named";
    if (isWithin(folder, output) && isUnwanted(`${relativePath(folder, output)}/`)) return undefined;
    const uses = patterns.map((pattern) =>
      pattern.startsWith("!") ? undefined : useByPattern(folder, pattern, output),
    );
    return uses.includes("named") ? "named" : uses.find(Boolean);
  };
  return { pkg, output: isCommand ? realPathOf(resolveTyped(folder, build.output)) : undefined, useOf };
}

function useByPattern(folder: string, pattern: string, output: string): Use | undefined {
  const parts = pattern.replaceAll("\\", "/").split("/");
  const firstWild = parts.findIndex((part) => /[*?[]/.test(part));
  const wild = firstWild === -1 ? [] : parts.splice(firstWild);
  const start = realPathOf(resolveTyped(folder, parts.join("/")));
  if (isWithin(output, start)) return "named";
  if (!isWithin(start, output)) return undefined;
  const path = relativePath(start, output);
  const leading = wild.slice(0, path.split("/").length);
  const mayMatch =
    wild.length === 0 || leading.includes("**") || compilePatterns([`/${leading.join("/")}`])(`${path}/`);
  return mayMatch ? (isWithin(start, folder) ? "nearby" : "named") : undefined;
}

function cycle(packages: readonly Package[]): ShipError {
  const [first, ...rest] = packages.map(({ name }) => quote(name));
  return new ShipError({
    code: "package-cycle",
    message: `package ${first} takes the output of ${rest.join(", which takes that of ")}`,
    fix: 'move one of the outputs, or leave it out of the other package with exclude, or with "!" in build.inputs',
  });
}
