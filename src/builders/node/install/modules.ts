import { realpathSync } from "node:fs";
import { join } from "node:path";
import type { PackageFile } from "../../../archive/package-file.ts";
import { isWithin, wayBetween } from "../../../system/files/paths.ts";
import type { NodeLockfile } from "../lockfiles/lockfile.ts";
import type { PackageFolders } from "./package-folders.ts";

/**
 * The node_modules folders of a lockfile, in the dependency cache. A "place" is where something would be after an
 * install in the checkout.
 */
export class NodeModules {
  readonly lockfile: NodeLockfile;
  /** In the cache. It stands for `top`. */
  readonly folder: string;
  readonly top: string;
  /** The path in `folder` of each package, by place. */
  readonly packages: ReadonlyMap<string, string>;
  readonly #folders: PackageFolders;
  readonly #copied: readonly string[];

  constructor(folders: PackageFolders, place: { lockfile: NodeLockfile; top: string; copied: readonly string[] }) {
    this.lockfile = place.lockfile;
    this.folder = realpathSync.native(folders.folder);
    this.top = place.top;
    this.packages = new Map(folders.paths.map((path) => [join(place.top, path.slice(0, -1)), path]));
    this.#folders = folders;
    this.#copied = place.copied;
  }

  /** The places that an import can lead to, with those deep inside a package. */
  get importable(): string[] {
    return this.#folders.importable.map((path) => join(this.top, path));
  }

  /** Undefined if no package is installed there. Call `requireIntact` before trusting what was made of them. */
  filesAt(place: string): PackageFile[] | undefined {
    const path = this.packages.get(place);
    return path === undefined ? undefined : this.#folders.filesOf(path);
  }

  /** Fails as an edit would, unless the packages whose files were asked for, and those at `read`, are as installed. */
  requireIntact(read: Iterable<string> = []): Promise<void> {
    for (const place of read) this.#folders.lookAgainAt(this.packages.get(place) as string);
    return this.#folders.requireIntact();
  }

  inCache(place: string): string {
    return join(this.folder, wayBetween(this.top, place));
  }

  /** Undefined for a location that is not in this install. */
  placeOf(location: string): string | undefined {
    return isWithin(this.folder, location) ? join(this.top, wayBetween(this.folder, location)) : undefined;
  }

  /** Where to read the user's own code: in the checkout, or as the project's install scripts left it. */
  sourceAt(place: string): string {
    return this.#copied.some((folder) => isWithin(folder, place)) ? this.inCache(place) : place;
  }
}
