import { dirname, join, resolve } from "node:path";
import { type ParseError, parse } from "jsonc-parser";
import { parseFile } from "../../inputs/text-files.ts";
import { type Dependent, type Ranges, rangesOf } from "../package-json.ts";
import { addTarball, type Edges, emptyContents, type LockContents } from "./contents.ts";

/** `name@version` first; then, by kind, the registry, the dependencies and a checksum. */
type Entry = [string, ...(string | Dependent)[]];

interface BunLock {
  workspaces?: Record<string, Dependent & { name?: string }>;
  /** By the names that lead to each: "debug/ms". */
  packages?: Record<string, Entry>;
  patchedDependencies?: Ranges;
}

export function readBun(location: string): LockContents {
  const root = dirname(location);
  const { workspaces = {}, packages = {}, patchedDependencies = {} } = parseFile<BunLock>(location, parseStrictly);
  const contents = emptyContents();
  const sourceOf = (key: string): string => packages[key]?.[0].replace(/^.[^@]*@/, "") ?? "";
  const memberAt = (key: string): string | undefined => /^workspace:(.*)/.exec(sourceOf(key))?.[1];
  const find = (from: string, name: string): string | undefined => {
    const parents = from.match(/(@[^/]+\/)?[^/]+/g) ?? [];
    const nested = parents.map((_, index) => [...parents.slice(0, parents.length - index), name].join("/"));
    return [...nested, name].find((key) => Object.hasOwn(packages, key));
  };
  const edgesOf = (from: string, dependent: Dependent): Edges =>
    new Map(
      rangesOf(dependent).map(([name]) => [name, [find(from, name) ?? []].flat().filter((key) => !memberAt(key))]),
    );

  for (const [path, member] of Object.entries(workspaces)) {
    const folder = resolve(root, path);
    const key = path === "" ? "" : (member.name ?? "");
    contents.projects.set(folder, { ranges: new Map(rangesOf(member)), edges: edgesOf(key, member) });
    if (memberAt(key) === path) contents.links.set(join(root, "node_modules", key), folder);
    for (const [name] of rangesOf(member)) {
      const target = memberAt(find(key, name) ?? "");
      if (target !== undefined) contents.links.set(join(folder, "node_modules", name), resolve(root, target));
    }
  }
  for (const [key, entry] of Object.entries(packages)) {
    if (memberAt(key) !== undefined) continue;
    const checksum = entry.find((item): item is string => typeof item === "string" && /^sha\d+-/.test(item));
    const dependent = entry.find((item) => typeof item === "object") ?? {};
    contents.packages.set(key, { identity: [entry[0], checksum], edges: edgesOf(key, dependent) });
    const source = sourceOf(key);
    if (!/^[^:]*\.(tgz|tar|tar\.gz)$/.test(source)) {
      if (source.startsWith("file:")) contents.attachments.push(resolve(root, source.slice("file:".length)));
      continue;
    }
    // A tarball's path starts from the member that names it.
    const owner = Object.entries(workspaces).find(([, member]) =>
      rangesOf(member).some(([, range]) => range.endsWith(source)),
    );
    addTarball(contents, resolve(root, owner?.[0] ?? "", source), checksum);
  }
  contents.attachments.push(...Object.values(patchedDependencies).map((path) => resolve(root, path)));
  return contents;
}

function parseStrictly(text: string): unknown {
  const errors: ParseError[] = [];
  const value: unknown = parse(text, errors, { allowTrailingComma: true });
  return errors.length === 0 ? value : undefined;
}
