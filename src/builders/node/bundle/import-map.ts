import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isFile } from "../../../system/files/lookup.ts";
import { ancestors, relativePath } from "../../../system/files/paths.ts";
import { packageJsonIn } from "../package-json.ts";
import type { PackageMap, PackagesByFolder } from "./package-map.ts";

export interface MapExtras {
  /** The real folders of packages that a tsconfig extends. */
  configPackages: readonly string[];
  /** Folders whose code imports its own package.json's name. */
  selfImporting: readonly string[];
}

interface Entry {
  packageLocation: string;
  packageDependencies: [name: string, target: [string, string]][];
  discardFromLookup?: true;
}

/**
 * Tells esbuild, when it runs below `folder`, where each package is. The format is Yarn's Plug'n'Play manifest, which
 * esbuild reads natively: so the sources are bundled where they are, and the checkout's node_modules is never seen. A
 * plugin would be slower, and esbuild drops the tsconfig and module type of each file that a plugin resolves.
 */
export function writeImportMap(folder: string, packages: PackageMap, extras: MapExtras): void {
  const targets = new Map<string, string>();
  const importers: Entry[] = [];
  const withoutPool: string[] = [];
  const pathOf = (location: string): string => `${relativePath(folder, location).replace(/^(?!\.\.)/, "./")}/`;
  const dependenciesOf = (names: Iterable<[string, string]>): Entry["packageDependencies"] =>
    [...names].map(([name, location]) => {
      if (!targets.has(location)) targets.set(location, String(targets.size));
      return [name, ["target", targets.get(location) as string]];
    });
  // Nearly every folder sees the root's packages, so those are listed once.
  const [first] = packages.governing;
  const pool = first?.folders.get(first.lockfile.root);
  const addImporter = (location: string, place: string, among: readonly PackagesByFolder[]): void => {
    const visible = new Map<string, string>();
    const levels = [...ancestors(place)].reverse().flatMap((above) => among.flatMap((each) => each.get(above) ?? []));
    for (const level of levels) {
      if (level !== pool) for (const [name, target] of level) visible.set(name, target);
      else for (const name of visible.keys()) if (pool.has(name)) visible.delete(name);
    }
    if (!pool || !levels.includes(pool)) withoutPool.push(String(importers.length));
    importers.push({ packageLocation: pathOf(location), packageDependencies: dependenciesOf(visible) });
  };

  const own: PackagesByFolder = new Map(
    extras.selfImporting.map((project) => [project, new Map([[packageJsonIn(project).name ?? "", project]])]),
  );
  const all = [...packages.governing.map(({ folders }) => folders), own];
  for (const place of new Set(all.flatMap((folders) => [...folders.keys()]))) {
    if (!packages.split(place)) addImporter(place, place, all);
  }
  for (const { modules, folders } of packages.governing) {
    if (modules)
      for (const place of new Set([modules.top, ...folders.keys()]))
        addImporter(modules.inCache(place), place, [folders]);
  }

  const fallbackPool = dependenciesOf(pool ?? []);
  const target = (location: string): Entry => ({
    packageLocation: pathOf(location),
    packageDependencies: [],
    discardFromLookup: true,
  });
  const standIn = (location: string, id: string): string =>
    extras.configPackages.includes(location)
      ? withDefaultTsconfig(location, join(folder, "..", `config-${id}`))
      : location;
  const packageRegistryData = [
    [null, [[null, target(folder)]]],
    ["target", [...targets].map(([location, id]) => [id, target(standIn(location, id))])],
    ["importer", importers.map((entry, id) => [String(id), entry])],
  ];
  const fallback = { enableTopLevelFallback: true, fallbackPool, fallbackExclusionList: [["importer", withoutPool]] };
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, ".pnp.data.json"), JSON.stringify({ ...fallback, packageRegistryData }));
}

/** Under this map, esbuild takes `"extends": "package"` for a file, and then tries it with ".json". So that is made. */
function withDefaultTsconfig(folder: string, link: string): string {
  const tsconfig = join(folder, packageJsonIn(folder).tsconfig ?? "tsconfig.json");
  if (!isFile(tsconfig)) return folder;
  mkdirSync(join(link, ".."), { recursive: true });
  symlinkSync(folder, link, "junction");
  writeFileSync(`${link}.json`, JSON.stringify({ extends: tsconfig }));
  return link;
}
