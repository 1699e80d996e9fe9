import { realpathSync } from "node:fs";
import { join, relative } from "node:path";
import type { PackageFile } from "../../../archive/package-file.ts";
import { isWithin } from "../../../files/paths.ts";
import type { Installed } from "../../tools/dependency-cache.ts";
import type { Lockfile } from "../lockfiles/lockfile.ts";

export const PACKAGE_JSON = /(^|\/)node_modules\/(@[^/]+\/)?[^/]+\/package\.json$/;

/**
 * The node_modules folders of a lockfile, in the dependency cache. A "place" is where something would be after an
 * install in the checkout.
 */
export class Modules {
  readonly lockfile: Lockfile;
  /** In the cache. It stands for `top`. */
  readonly folder: string;
  readonly top: string;
  readonly files: readonly PackageFile[];
  readonly #copied: readonly string[];
  #packages: Map<string, PackageFile[]> | undefined;

  constructor({ folder, files }: Installed, place: { lockfile: Lockfile; top: string; copied: readonly string[] }) {
    this.lockfile = place.lockfile;
    this.folder = realpathSync.native(folder);
    this.top = place.top;
    this.files = files;
    this.#copied = place.copied;
  }

  /** Each package's files without those nested in it, by place. */
  get packages(): Map<string, PackageFile[]> {
    this.#packages ??= groupByPackage(this.files, this.top);
    return this.#packages;
  }

  inCache(place: string): string {
    return join(this.folder, relative(this.top, place));
  }

  /** Undefined for a location that is not in this install. */
  placeOf(location: string): string | undefined {
    return isWithin(this.folder, location) ? join(this.top, relative(this.folder, location)) : undefined;
  }

  /** Where to read the user's own code: in the checkout, or as the project's install scripts left it. */
  sourceAt(place: string): string {
    return this.#copied.some((folder) => isWithin(folder, place)) ? this.inCache(place) : place;
  }
}

function groupByPackage(files: readonly PackageFile[], top: string): Map<string, PackageFile[]> {
  const groups = new Map<string, PackageFile[]>();
  for (const file of files) {
    // A node_modules folder deeper in a package, such as dist/node_modules, is part of that package.
    const folder = /^.*?(?:(?:^|(?<=\/))node_modules\/(?:@[^/]+\/)?[^/]+\/)+/.exec(file.path)?.[0];
    if (folder === undefined) continue;
    const group = groups.get(folder) ?? [];
    groups.set(folder, group);
    group.push({ ...file, path: file.path.slice(folder.length) });
  }
  return new Map([...groups].map(([folder, group]) => [join(top, folder.slice(0, -1)), group]));
}
