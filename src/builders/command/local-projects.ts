import { basename, dirname, join, sep } from "node:path";
import { parse as parseToml } from "smol-toml";
import { ShipError } from "../../system/errors.ts";
import { exists, isFile, show } from "../../system/files/lookup.ts";
import { ancestors, isWithin, relativePath } from "../../system/files/paths.ts";
import { quote } from "../../system/text.ts";
import { resolveTyped } from "../../workspace/paths.ts";
import { readText } from "../inputs/text-files.ts";

type Table = { [key: string]: Table | undefined };

/** By the name of a project file: the paths of the other projects on disk that it builds on. */
const REFERENCES: readonly [name: RegExp, pathsIn: (text: string, folder: string) => unknown[]][] = [
  [/^Cargo\.toml$/, cratesIn],
  [
    /\.(cs|fs|vb)proj$/,
    (text) => captures(text.replace(/<!--.*?-->/gs, ""), /<ProjectReference\s[^>]*?Include="([^"$]+)"/g),
  ],
  [/^go\.mod$/, (text) => captures(text, /^[^/\n][^\n]*=>\s*(\.\.?\/\S*)/gm)],
  [
    /^package\.json$/,
    (text) => captures(Object.values(JSON.parse(text).dependencies ?? {}).join("\n"), /^(?:file|link|portal):(.+)/gm),
  ],
  [/^pyproject\.toml$/, pythonProjectsIn],
];

/** Refuses `inputs` that leave out a project on disk which the one in `folder` builds on, such as a path crate. */
export function requireLocalProjects(folder: string, inputs: readonly string[]): void {
  // The members of a Cargo workspace or a .NET solution are built together, wherever they are.
  const isBuilt = (location: string): boolean => dirname(location) === folder || /(Cargo\.toml|proj)$/.test(location);
  const projectFiles = new Set(inputs.filter(isBuilt));
  const unlisted = new Map<string, string>();
  for (const file of projectFiles) {
    for (const target of referencesOf(file)) {
      const isProjectFile = isFile(target) && /proj$/.test(target);
      const project = isProjectFile ? dirname(target) : target;
      const next = isProjectFile ? target : join(project, basename(file));
      if (isFile(next)) projectFiles.add(next);
      const isListed = inputs.some((input) => input === project || (input.startsWith(project + sep) && input !== next));
      if (!isListed && !unlisted.has(project)) unlisted.set(project, file);
    }
  }
  const [first] = unlisted;
  if (first === undefined) return;
  const paths = [...unlisted.keys()].map((project) => quote(relativePath(folder, project))).join(", ");
  throw new ShipError({
    code: "input-unlisted",
    message: `${show(first[1])} builds on ${paths}, which build.inputs leaves out, so an edit there would not be noticed`,
    fix: `add ${paths} to build.inputs, or the parts that the build reads`,
  });
}

function referencesOf(file: string): string[] {
  const [, pathsIn] = REFERENCES.find(([name]) => name.test(basename(file))) ?? [];
  try {
    return (pathsIn?.(readText(file), dirname(file)) ?? [])
      .filter((path) => typeof path === "string")
      .map((path) => resolveTyped(dirname(file), path))
      .filter((target) => exists(target) && !isWithin(target, file));
  } catch {
    // The command's own tool explains a broken file better.
    return [];
  }
}

function cratesIn(text: string, folder: string): unknown[] {
  const manifest = parseToml(text) as Table;
  const tables = [manifest, ...Object.values(manifest.target ?? {})]
    .flatMap((part) => [part?.dependencies, part?.["build-dependencies"]])
    .concat(Object.values(manifest.patch ?? {}));
  return tables
    .flatMap((table) => Object.entries(table ?? {}))
    .map(([name, crate]) => (crate?.workspace ? inheritedCrate(name, folder) : crate?.path));
}

function inheritedCrate(name: string, member: string): string | undefined {
  for (const folder of ancestors(member)) {
    const file = join(folder, "Cargo.toml");
    const workspace = isFile(file) ? (parseToml(readText(file)) as Table).workspace : undefined;
    if (workspace === undefined) continue;
    const path: unknown = workspace.dependencies?.[name]?.path;
    return typeof path === "string" ? join(folder, path) : undefined;
  }
  return undefined;
}

function pythonProjectsIn(text: string): unknown[] {
  const { tool } = parseToml(text) as Table;
  return Object.values({ ...tool?.poetry?.dependencies, ...tool?.uv?.sources }).map((source) => source?.path);
}

function captures(text: string, pattern: RegExp): unknown[] {
  return [...text.matchAll(pattern)].map(([, path]) => path);
}
