import { realpathSync, statSync } from "node:fs";
import { basename, posix } from "node:path";
import { ShipError } from "../../system/errors.ts";
import { displayPath } from "../../system/files/paths.ts";
import { isMissing } from "../../system/files/read.ts";
import { findRepositoryRoot, type IndexModes, readIndexModes } from "../../system/git/git.ts";
import { GitFiles } from "../../system/git/status.ts";
import { quote } from "../../system/text.ts";
import type { Reason } from "../left-out.ts";
import { inlineFile, type PackageFile } from "../package-file.ts";
import { compileKept, compilePatterns } from "../patterns.ts";
import { LinkResolver } from "./links.ts";
import { Listings } from "./listings.ts";
import { fileAt, type LeftOut, type WalkRules } from "./walk.ts";

export type Source =
  /** A folder's contents go under `to`. A file becomes `to`, or keeps its name if `to` is "" or ends in `/`. */
  { from: string; to: string } | { content: string; to: string };

export interface ScanOptions {
  exclude?: readonly string[];
  keepLinks?: readonly string[];
  /** Turns the default exclude list off. */
  noDefaults?: boolean;
  /** For what a command reads and does not ship: `.env` files, keys and `varFiles` count. */
  withSecrets?: boolean;
  /** Lists what is behind each link, in its place. */
  followLinks?: boolean;
  /** For a folder that will not be scanned again: nothing about it is remembered. */
  temporary?: boolean;
}

export interface Scan {
  files: PackageFile[];
  leftOut: LeftOut[];
}

/** Turns sources into file lists. */
export class Scanner {
  readonly git = new GitFiles();
  readonly #boundary: string;
  #ownFiles: readonly string[];
  readonly #varFiles: readonly string[];
  readonly #modes: IndexModes;
  #listings = new Listings();

  private constructor(boundary: string, ownFiles: readonly string[], varFiles: readonly string[], modes: IndexModes) {
    this.#boundary = boundary;
    this.#ownFiles = ownFiles;
    this.#varFiles = varFiles;
    this.#modes = modes;
  }

  /** `root` is the workspace's real path. No package should hold `ownFiles` (the config and outputs) or `varFiles`. */
  static async create(root: string, ownFiles: readonly string[], varFiles: readonly string[] = []): Promise<Scanner> {
    const repository = findRepositoryRoot(root);
    return new Scanner(repository ?? root, ownFiles, varFiles, await readIndexModes(repository));
  }

  /** The files may be shared with other packages: copy one to change it. */
  scan(sources: readonly Source[], options: ScanOptions = {}): Scan {
    const { exclude = [], keepLinks = [], noDefaults = false, temporary = false } = options;
    const { withSecrets = false, followLinks: followsAll = false } = options;
    const resolver = new LinkResolver({
      keepLinks: compilePatterns(keepLinks),
      boundaries: [this.#boundary],
      followsAll,
    });
    const leavesOut = (reason: Reason): boolean =>
      !noDefaults && !(withSecrets && (reason === "env" || reason === "credential"));
    const ownFiles = new Set(noDefaults ? [] : [...this.#ownFiles, ...(withSecrets ? [] : this.#varFiles)]);
    for (const source of sources) {
      if ("content" in source) {
        resolver.addFile(inlineFile(source.to, source.content));
        continue;
      }
      const location = locate(source.from);
      const rules: WalkRules = {
        exclude: compilePatterns(exclude),
        leavesOut,
        isKept: compileKept(exclude),
        ownFiles,
        modes: this.#modes,
        scan: temporary ? undefined : JSON.stringify([location, exclude, noDefaults, withSecrets]),
      };
      const stats = statSync(location);
      if (stats.isDirectory()) {
        const mount = { location, to: source.to.replace(/\/$/, ""), rules };
        resolver.addFolder(mount, this.#listings.of(location, rules));
      } else {
        const to = /(^|\/)$/.test(source.to) ? posix.join(source.to, basename(source.from)) : source.to;
        resolver.addFile(fileAt(location, to, stats, rules), { location, to, rules });
      }
    }
    return { files: resolver.resolve(), leftOut: resolver.leftOut };
  }

  /** Leaves the files at `locations` out of every later scan of a folder. */
  hide(locations: readonly string[]): void {
    this.#ownFiles = [...this.#ownFiles, ...locations];
    this.forget();
  }

  /** Another object after each `forget`: the key for anything else that is remembered about files. */
  get generation(): object {
    return this.#listings;
  }

  /** Call after anything that may have changed files, so that the next scan looks again. */
  forget(): void {
    this.#listings = new Listings();
    this.git.forget();
  }
}

function locate(from: string): string {
  try {
    return realpathSync.native(from);
  } catch (error) {
    if (!isMissing(error)) throw error;
    throw new ShipError({
      code: "source-missing",
      message: `the source ${quote(displayPath(from))} does not exist`,
      fix: "correct the path, which is relative to the config file, or create the source before building",
    });
  }
}
