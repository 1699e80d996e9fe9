import { mkdirSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import type { Plugin } from "esbuild";
import { ancestors, isWithin } from "../../system/files.ts";
import { isFolder } from "../shared/locations.ts";
import type { ImportGraph } from "./imports.ts";
import type { Modules } from "./install.ts";
import { packageNameOf } from "./package-json.ts";

/** A copy of a bundle's inputs, linked to installed packages. Neither the checkout's path nor its state is in it. */
export interface LinkedCopy {
  root: string;
  /** Where a location of the checkout is in the copy. */
  inCopy(location: string): string;
  plugins: Plugin[];
}

export function makeLinkedCopy(
  scratch: string,
  folder: string,
  graph: ImportGraph,
  installs: readonly Modules[],
): LinkedCopy {
  const root = realpathSync.native(scratch);
  // These end esbuild's search for settings before it reaches the system's temporary folder.
  for (const name of ["package.json", "tsconfig.json"]) writeFileSync(join(root, name), "{}");
  const projects = installs.flatMap(({ lockfile }) => lockfile.projects);
  const inCopy = graph.files.copyTo(join(root, "checkout"), [folder, ...projects]);

  for (const [name, sibling] of graph.siblings) link(join(root, "node_modules", name), inCopy(sibling));
  const linked = new Set<string>();
  for (const { folder: installed, top, lockfile } of installs) {
    for (const project of lockfile.projects.filter((candidate) => !linked.has(candidate))) {
      const modules = join(installed, relative(top, project), "node_modules");
      if (!isFolder(modules)) continue;
      link(join(inCopy(project), "node_modules"), modules);
      linked.add(project);
    }
  }
  const links = new Set(installs.flatMap(({ lockfile }) => [...lockfile.links.keys()].map(inCopy)));
  const names = [...graph.siblings.keys()];
  return { root, inCopy, plugins: names.length > 0 ? [siblingsInPlace(names, links, root)] : [] };
}

function link(path: string, target: string): void {
  mkdirSync(dirname(path), { recursive: true });
  symlinkSync(target, path, "junction");
}

/** A sibling must be read at its own place, where its tsconfig, its dependencies and its relative imports are. */
function siblingsInPlace(names: readonly string[], links: ReadonlySet<string>, root: string): Plugin {
  const filter = new RegExp(`^(${names.map((name) => name.replaceAll(".", "\\.")).join("|")})(/|$)`);
  // A package from the registry may have a sibling's name. Whichever the installer put nearer is meant.
  const meansSibling = (name: string, from: string): boolean => {
    const places = [...ancestors(from)].map((folder) => join(folder, "node_modules", name));
    return links.has(places.find((place) => links.has(place) || isFolder(place)) ?? "");
  };
  return {
    name: "workspace",
    setup: ({ onResolve, resolve }) =>
      onResolve({ filter }, async ({ path, kind, importer, resolveDir, pluginData }) => {
        if (pluginData) return undefined;
        const from = (folder: string): ReturnType<typeof resolve> =>
          resolve(path, { kind, importer, resolveDir: folder, pluginData: true });
        let found = await from(resolveDir);
        const isAlias = found.path !== "" && !/node_modules/.test(relative(root, found.path));
        if (!isAlias && meansSibling(packageNameOf(path), resolveDir)) found = await from(root);
        if (found.errors.length > 0 || found.external) return undefined;
        const isLinked = isWithin(join(root, "node_modules"), found.path);
        return isLinked ? { path: realpathSync.native(found.path), sideEffects: found.sideEffects } : undefined;
      }),
  };
}
