import { dirname, join, sep } from "node:path";
import type { PackageFile } from "../../../archive/package-file.ts";
import { ancestors, isWithin } from "../../../system/files/paths.ts";
import { remember } from "../../../system/memo.ts";
import type { BuildContext } from "../../builder.ts";
import type { NodeModules } from "../install/modules.ts";
import { originalsOf } from "../instances.ts";
import type { NodeLockfile } from "../lockfiles/lockfile.ts";
import { idsNamed } from "../lockfiles/signature.ts";
import { type PackageJson, packageJsonIn } from "../package-json.ts";

/** A lockfile that governs some of a bundle's files. It is installed only once a package is imported from it. */
export interface Governing {
  lockfile: NodeLockfile;
  modules: NodeModules | undefined;
}

/** By the folder that would hold a node_modules folder: the real location of each package in it. */
export type PackagesByFolder = Map<string, Map<string, string>>;

export interface InstalledPackage {
  /** Of its folder, by which it is imported. */
  name: string;
  place: string;
  location: string;
  install: NodeModules;
  packageJson: PackageJson;
  files: readonly PackageFile[];
  /** Whether it has native code, or the recipe for it. */
  hasAddon: boolean;
}

/** What the node_modules folders of the checkout would hold after a clean install, and where that really is. */
export class PackageMap {
  readonly governing: readonly (Governing & { folders: PackagesByFolder })[];
  readonly installs: readonly NodeModules[];
  readonly #byPlace = new Map<string, InstalledPackage>();
  readonly #byFolder = new Map<string, InstalledPackage | undefined>();

  readonly #workspace: string;

  private constructor(governing: readonly (Governing & { folders: PackagesByFolder })[], workspace: string) {
    this.#workspace = workspace;
    this.governing = governing;
    this.installs = governing.flatMap(({ modules }) => modules ?? []);
  }

  static async of(governing: readonly Governing[], context: BuildContext): Promise<PackageMap> {
    return new PackageMap(
      await Promise.all(governing.map(async (each) => ({ ...each, folders: await foldersOf(each, context) }))),
      context.workspace.root,
    );
  }

  get lockfiles(): NodeLockfile[] {
    return this.governing.map(({ lockfile }) => lockfile);
  }

  /** Whether a lockfile decides what is imported from `place`, so that its node_modules is not read. */
  covers(place: string): boolean {
    return this.lockfiles.some(({ projects }) => [...ancestors(place)].some((above) => projects.has(above)));
  }

  /** Like `splitAtPackage`, but a node_modules folder that the checkout itself lies in does not count. */
  split(path: string): ReturnType<typeof splitAtPackage> {
    const found = splitAtPackage(path);
    return found && isWithin(join(found.folder, "node_modules", found.name), this.#workspace) ? undefined : found;
  }

  installWith(location: string): NodeModules | undefined {
    return this.installs.find(({ folder }) => location.startsWith(folder + sep) || location === folder);
  }

  packageAt(place: string): InstalledPackage | undefined {
    const install = this.installs.find(({ packages }) => packages.has(place));
    if (install === undefined || this.#byPlace.has(place)) return this.#byPlace.get(place);
    const files = install.filesAt(place) ?? [];
    const location = install.inCache(place);
    const hasAddon = files.some(({ path }) => path.endsWith(".node") || path === "binding.gyp");
    const name = splitAtPackage(place)?.name ?? "";
    this.#byPlace.set(place, { name, place, location, install, packageJson: packageJsonIn(location), files, hasAddon });
    return this.#byPlace.get(place);
  }

  /** The package that holds the file at a real location. */
  packageWith(location: string): InstalledPackage | undefined {
    const folder = dirname(location);
    return remember(this.#byFolder, folder, () => {
      const place = this.installWith(folder)?.placeOf(folder);
      return place === undefined ? undefined : (this.packageAt(place) ?? this.packageWith(folder));
    });
  }

  /**
   * esbuild reads the cache for itself, and would take an optional import that was deleted for absent. So after a pass
   * every package that has one of `names` is checked; without `names`, every package.
   */
  async requireIntact(names?: ReadonlySet<string>): Promise<void> {
    for (const install of this.installs) await install.requireIntact(placesNamed(install, names));
  }

  /** Leaves less for `requireIntact` to do. */
  async checkAhead(names: ReadonlySet<string>): Promise<void> {
    for (const install of this.installs) {
      for (const place of placesNamed(install, names)) install.filesAt(place);
      await install.requireIntact();
    }
  }

  /** Where a real location would be after an install in the checkout. */
  placeOf(location: string): string {
    return this.installWith(location)?.placeOf(location) ?? location;
  }

  /** The real location for a path through a node_modules folder of the checkout; null if a clean install has none. */
  follow(place: string): string | null {
    const { folder, name, rest } = this.split(place) ?? {};
    if (folder === undefined || name === undefined || this.installWith(place) || !this.covers(folder)) return place;
    const found = this.governing.map(({ folders }) => folders.get(folder)?.get(name)).find(Boolean);
    return found === undefined ? null : found + rest;
  }
}

/** At the last node_modules folder in a path. */
export function splitAtPackage(path: string): { folder: string; name: string; rest: string } | undefined {
  const [, folder, name, rest = ""] = /^(.*)[/\\]node_modules[/\\]((?:@[^/\\]+[/\\])?[^/\\]+)(.*)$/s.exec(path) ?? [];
  return folder === undefined || name === undefined ? undefined : { folder, name: name.replace("\\", "/"), rest };
}

function placesNamed({ packages }: NodeModules, names: ReadonlySet<string> | undefined): string[] {
  return [...packages.keys()].filter((place) => names?.has(splitAtPackage(place)?.name ?? "") ?? true);
}

async function foldersOf({ lockfile, modules }: Governing, context: BuildContext): Promise<PackagesByFolder> {
  const folders: PackagesByFolder = new Map([...lockfile.projects.keys()].map((folder) => [folder, new Map()]));
  const add = (place: string, location: string): void => {
    const { folder = "", name = "" } = splitAtPackage(place) ?? {};
    folders.set(folder, (folders.get(folder) ?? new Map()).set(name, location));
  };
  for (const [place, folder] of lockfile.links) add(place, modules?.sourceAt(folder) ?? folder);
  if (modules === undefined) return folders;
  const places = modules.importable;
  const byName = new Map<string, string[]>();
  if (lockfile.manager !== "npm" && lockfile.manager !== "bun")
    for (const place of places) remember(byName, splitAtPackage(place)?.name ?? "", (): string[] => []).push(place);
  const repeated = [...byName].filter(([name, copies]) => copies.length > idsNamed(lockfile, name).length);
  const found = await Promise.all(repeated.map(([name, copies]) => originalsOf(name, copies, modules, context)));
  const originals = new Map(found.flat());
  for (const place of places) add(place, modules.inCache(originals.get(place) ?? place));
  return folders;
}
