import { lstatSync, readFileSync, realpathSync, statSync } from "node:fs";
import { dirname, isAbsolute, join, posix, resolve } from "node:path";
import { codeOf } from "../../system/errors.ts";
import { exists, realPathOf } from "../../system/files/lookup.ts";
import { isWithin } from "../../system/files/paths.ts";
import { isMissing } from "../../system/files/read.ts";
import type { IndexModes } from "../../system/git/git.ts";
import { linkFile, type PackageFile } from "../package-file.ts";
import type { Matcher } from "../patterns.ts";
import { badLink, refuseSecretTarget } from "./bad-links.ts";
import {
  type FoundLink,
  type LeftOut,
  type Listing,
  MAX_FILES,
  namedFile,
  noteTree,
  tooManyFiles,
  type WalkRules,
  walk,
} from "./walk.ts";

/** A folder or file on disk, and where it sits in the package. */
export interface Mount {
  location: string;
  /** "" for the root of the zip. */
  to: string;
  rules: WalkRules;
}

interface OpenLink extends FoundLink {
  mount: Mount;
  /** The real folders that links were followed into on the way here. */
  followed: readonly string[];
}

export interface LinkPolicy {
  keepLinks: Matcher;
  /** A link may be replaced by a target within one of these folders. */
  boundaries: readonly string[];
  /** Replaces every link that does not loop, even one whose target is in the package. */
  followsAll: boolean;
}

const MAX_HOPS = 40;

function pathIn(mount: Pick<Mount, "to">, path: string): string {
  return mount.to === "" ? path : `${mount.to}/${path}`;
}

/** The listing's files by their paths in the package. Packages that put one folder in one place share the result. */
function filesAt({ to }: Mount, listing: Listing): readonly PackageFile[] {
  if (to === "") return listing.files;
  if (listing.placed?.to !== to) {
    listing.placed = { to, files: listing.files.map((file) => ({ ...file, path: pathIn({ to }, file.path) })) };
  }
  return listing.placed.files;
}

/** Collects a package's files, then decides for each symlink whether it stays, is replaced, or is an error. */
export class LinkResolver {
  readonly leftOut: LeftOut[] = [];
  readonly #files: PackageFile[] = [];
  readonly #policy: LinkPolicy;
  readonly #mounts: Mount[] = [];
  readonly #open = new Map<string, OpenLink>();
  /** Package path of each link that stays, and of what it leads to. */
  readonly #kept = new Map<string, string>();
  readonly #present = new Set<string>(["."]);
  #indexed = 0;

  constructor(policy: LinkPolicy) {
    this.#policy = policy;
  }

  addFile(file: PackageFile, mount?: Mount): void {
    this.#files.push(file);
    if (mount) this.#mounts.push(mount);
  }

  addFolder(mount: Mount, listing: Listing): void {
    this.#mounts.push(mount);
    this.#addListing(mount, listing, []);
  }

  resolve(): PackageFile[] {
    // Iteration also visits the links that replacing another one adds.
    for (const path of this.#open.keys()) this.#decide(path);
    return this.#files;
  }

  #addListing(mount: Mount, listing: Listing, followed: readonly string[]): void {
    for (const file of filesAt(mount, listing)) this.#files.push(file);
    this.leftOut.push(...listing.leftOut);
    for (const link of listing.links) {
      const path = pathIn(mount, link.path);
      // A second link for one path becomes a second entry, which the manifest refuses.
      if (this.#open.has(path)) this.#files.push(linkFile(path, link.target));
      else this.#open.set(path, { ...link, mount, followed });
    }
    if (this.#files.length + this.#open.size > MAX_FILES) throw tooManyFiles("the source");
  }

  #decide(path: string): void {
    const link = this.#open.get(path);
    if (link === undefined) return;
    this.#open.delete(path);
    if (this.#policy.keepLinks(path) || this.#policy.keepLinks(`${path}/`)) {
      this.#files.push(linkFile(path, link.target));
      return;
    }
    try {
      this.#follow(link, path);
    } catch (error) {
      if (!link.mount.rules.isIgnored || codeOf(error) !== "bad-symlink") throw error;
      this.#files.push(linkFile(path, link.target));
    }
  }

  #follow(link: OpenLink, path: string): void {
    const { exclude, modes } = link.mount.rules;
    // `node_modules/` names a folder, and a link to one is meant as well.
    if (exclude(`${link.path}/`)) return;
    const real = realTarget(link, path, modes);
    const landing = isAbsolute(link.target) ? undefined : this.#land(posix.join(posix.dirname(path), link.target));
    const mayStay = !this.#policy.followsAll || loops(link, real);
    if (landing !== undefined && mayStay && this.#comesFrom(landing, real)) {
      this.#kept.set(path, landing);
      this.#files.push(linkFile(path, link.target));
    } else {
      this.#replace(link, path, real);
    }
  }

  /** Where `wanted` leads once the package is unzipped, if anywhere. */
  #land(wanted: string): string | undefined {
    let at = ".";
    for (const name of wanted.split("/")) {
      at = posix.join(at, name);
      this.#decide(at);
      at = this.#kept.get(at) ?? at;
    }
    for (; this.#indexed < this.#files.length; this.#indexed++) {
      let path = (this.#files[this.#indexed] as PackageFile).path;
      for (; !this.#present.has(path); path = posix.dirname(path)) this.#present.add(path);
    }
    return this.#present.has(at) ? at : undefined;
  }

  /** Whether the package's `path` is the file or folder at `real`, not a namesake from another source. */
  #comesFrom(path: string, real: string): boolean {
    return this.#mounts.some(({ location, to }) => {
      const below = posix.relative(to || ".", path);
      return !below.startsWith("..") && realPathOrNothing(join(location, below)) === real;
    });
  }

  #replace(link: OpenLink, path: string, real: string): void {
    const { mount, followed } = link;
    if (![...this.#policy.boundaries, mount.location].some((folder) => isWithin(folder, real))) {
      throw badLink(link, path, "leaves the repository");
    }
    const stats = statSync(real);
    refuseSecretTarget(link, mount.rules, real, stats.isDirectory());
    if (!stats.isDirectory()) {
      this.#files.push(namedFile(real, path, mount.rules));
      return;
    }
    if (loops(link, real)) throw badLink(link, path, "loops");
    const listing = noteTree(real, link.path, mount.rules, walk(real, link.path, mount.rules));
    this.#addListing(mount, listing, [...followed, real]);
  }
}

function loops({ followed, location }: OpenLink, real: string): boolean {
  return followed.includes(real) || isWithin(real, location);
}

function realTarget(link: FoundLink, path: string, modes: IndexModes): string {
  try {
    // Asked this way, the log has where the link leads, or that it dangles.
    let real = exists(link.location) ? realPathOf(link.location) : realpathSync.native(link.location);
    for (let hops = 0; modes.links.has(real) && lstatSync(real).isFile(); hops++) {
      if (hops === MAX_HOPS) throw badLink(link, path, "loops");
      real = realpathSync.native(resolve(dirname(real), readFileSync(real, "utf8")));
    }
    return real;
  } catch (error) {
    if (codeOf(error) === "ELOOP") throw badLink(link, path, "loops");
    throw isMissing(error) ? badLink(link, path, "points at nothing") : error;
  }
}

function realPathOrNothing(location: string): string | undefined {
  try {
    return realpathSync.native(location);
  } catch {
    return undefined;
  }
}
