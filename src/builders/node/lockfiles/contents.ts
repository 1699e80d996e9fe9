import { ShipError } from "../../../system/errors.ts";
import { show } from "../../../system/files/lookup.ts";

/** By the name that is imported: the packages that it may be. Empty for a link, and for a peer that is not locked. */
export type Edges = Map<string, string[]>;

export interface LockedPackage {
  /** What decides its files: the version, and a checksum or an address. */
  identity: unknown;
  edges: Edges;
}

/** The root, a member of the workspace, or a folder that is linked to: the user's own code. */
export interface LockedProject {
  /** The ranges that it was locked with. */
  ranges: Map<string, string>;
  edges: Edges;
}

/** What every manager's lockfile comes to. Locations are absolute. */
export interface LockContents {
  /** By folder. */
  projects: Map<string, LockedProject>;
  /** By the lockfile's own keys. Undefined for an old format, in which any change counts for every import. */
  packages: Map<string, LockedPackage> | undefined;
  /** Where the installer would put a link, and the project that it would lead to. */
  links: Map<string, string>;
  /** What the installer copies or applies: tarballs, folders, patches, settings. */
  attachments: string[];
  /** The checksums of the tarballs among them, as in "sha512-<base64>". */
  checksums: Map<string, string>;
}

export function emptyContents(): LockContents & { packages: Map<string, LockedPackage> } {
  return { projects: new Map(), packages: new Map(), links: new Map(), attachments: [], checksums: new Map() };
}

export function addTarball(contents: LockContents, location: string, checksum: string | undefined): void {
  contents.attachments.push(location);
  if (checksum !== undefined) contents.checksums.set(location, checksum);
}

/** For a folder that is linked to, and whose dependencies the lockfile does not list. */
export function addLink(contents: LockContents, place: string, folder: string): void {
  contents.links.set(place, folder);
  if (!contents.projects.has(folder)) contents.projects.set(folder, { ranges: new Map(), edges: new Map() });
}

export function unusableLockfile(location: string, reason: string, fix: string): ShipError {
  return new ShipError({ code: "lockfile-unsupported", message: `${show(location)} ${reason}`, fix });
}
