import { statSync } from "node:fs";
import { basename, posix } from "node:path";
import { ShipError } from "../../system/errors.ts";
import { realPathOf, typeOf } from "../../system/files/lookup.ts";
import { displayPath } from "../../system/files/paths.ts";
import { findRepositoryRoot, type IndexModes, readIndexModes } from "../../system/git/git.ts";
import { GitFiles } from "../../system/git/status.ts";
import { quote } from "../../system/text.ts";
import { inlineFile, type PackageFile } from "../package-file.ts";
import { compileKept, compilePatterns } from "../patterns.ts";
import type { TreeRules } from "../reads/log.ts";
import { GitIgnores } from "./gitignores.ts";
import { LinkResolver } from "./links.ts";
import { Listings } from "./listings.ts";
import { fileAt, type LeftOut, type Listing, namedFile, type WalkRules, walk } from "./walk.ts";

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
  /**
   * For what a tool may read without anyone naming it: leaves out what a .gitignore ignores, and passes over what no
   * zip could hold, such as a socket or a dangling link.
   */
  unignored?: boolean;
  /** Lists what is behind each link, in its place. */
  followLinks?: boolean;
  /** For a folder that will not be scanned again: nothing about it is remembered. */
  temporary?: boolean;
}

export interface Scan {
  files: PackageFile[];
  leftOut: LeftOut[];
}

/** Where a workspace lies. */
export interface Layout {
  /** The workspace's real path. */
  root: string;
  /** The repository; without git, the folder that holds the workspace and all sources. */
  top: string;
  /** The config and the outputs. No package should hold these, or `varFiles`. */
  ownFiles: readonly string[];
  varFiles: readonly string[];
}

/** Turns sources into file lists. */
export class Scanner {
  readonly git = new GitFiles();
  /** Whether anything has run that may have changed files. */
  hasForgotten = false;
  /** See `Layout`. */
  readonly top: string;
  #ownFiles: readonly string[];
  readonly #varFiles: readonly string[];
  readonly #modes: IndexModes;
  #listings = new Listings();
  #gitIgnores: GitIgnores;

  private constructor({ top, ownFiles, varFiles }: Layout, modes: IndexModes) {
    this.top = top;
    this.#ownFiles = ownFiles;
    this.#varFiles = varFiles;
    this.#modes = modes;
    this.#gitIgnores = new GitIgnores(top);
  }

  static async create(layout: Layout): Promise<Scanner> {
    return new Scanner(layout, await readIndexModes(findRepositoryRoot(layout.root)));
  }

  /** The files may be shared with other packages: copy one to change it. */
  scan(sources: readonly Source[], options: ScanOptions = {}): Scan {
    const { exclude = [], keepLinks = [], noDefaults = false, withSecrets = false, unignored = false } = options;
    const resolver = new LinkResolver({
      keepLinks: compilePatterns(keepLinks),
      boundaries: [this.top],
      followsAll: options.followLinks ?? false,
    });
    const tree = { exclude, noDefaults, withSecrets, unignored, path: "" };
    for (const source of sources) {
      if ("content" in source) {
        resolver.addFile(inlineFile(source.to, source.content));
        continue;
      }
      const type = typeOf(source.from);
      if (type === "") throw sourceMissing(source.from);
      const location = realPathOf(source.from);
      const rules = this.#rulesFor(location, tree, options.temporary);
      if (type === "folder") {
        resolver.addFolder({ location, to: source.to.replace(/\/$/, ""), rules }, this.#listings.of(location, rules));
      } else {
        const to = /(^|\/)$/.test(source.to) ? posix.join(source.to, basename(source.from)) : source.to;
        resolver.addFile(namedFile(location, to, rules), { location, to, rules });
      }
    }
    return { files: resolver.resolve(), leftOut: resolver.leftOut };
  }

  /** What a `tree` read finds now. */
  list(location: string, tree: TreeRules): Listing {
    const rules = this.#rulesFor(location, tree);
    return tree.path === "" ? this.#listings.of(location, rules) : walk(location, tree.path, rules);
  }

  /** What a `file` read finds now. */
  fileAt(location: string): PackageFile {
    return fileAt(location, basename(location), statSync(location), { modes: this.#modes, scan: undefined });
  }

  #rulesFor(location: string, tree: TreeRules, isTemporary = false): WalkRules {
    const { exclude, noDefaults, withSecrets, unignored } = tree;
    return {
      tree,
      exclude: compilePatterns(exclude),
      isIgnored: unignored ? (folder) => this.#gitIgnores.within(folder) : undefined,
      leavesOut: (reason) => !noDefaults && !(withSecrets && (reason === "env" || reason === "credential")),
      isKept: compileKept(exclude),
      ownFiles: new Set(noDefaults ? [] : [...this.#ownFiles, ...(withSecrets ? [] : this.#varFiles)]),
      modes: this.#modes,
      scan: isTemporary ? undefined : JSON.stringify([location, exclude, noDefaults, withSecrets, unignored]),
    };
  }

  /** With those that were hidden. */
  get ownFiles(): readonly string[] {
    return this.#ownFiles;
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
    this.hasForgotten = true;
    this.#listings = new Listings();
    this.#gitIgnores = new GitIgnores(this.top);
    this.git.forget();
  }
}

export function sourceMissing(from: string): ShipError {
  return new ShipError({
    code: "source-missing",
    message: `the source ${quote(displayPath(from))} does not exist`,
    fix: "correct the path, which is relative to the config file; or create the source, or remove the package",
  });
}
