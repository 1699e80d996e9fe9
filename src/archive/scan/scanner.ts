import { realpathSync, statSync } from "node:fs";
import { basename, posix } from "node:path";
import { ShipError } from "../../system/errors.ts";
import { displayPath, isMissing } from "../../system/files.ts";
import { findRepositoryRoot, type IndexModes, readIndexModes } from "../../system/git.ts";
import { quote } from "../../system/text.ts";
import { inlineFile, type PackageFile } from "../package-file.ts";
import { compilePatterns } from "../patterns.ts";
import { LinkResolver, pathIn } from "./links.ts";
import { Listings } from "./listings.ts";
import { fileAt, type WalkRules } from "./walk.ts";

export type Source =
  /** A folder's contents go under `to`. A file becomes `to`, or keeps its name if `to` is "" or ends in `/`. */
  { from: string; to: string } | { content: string; to: string };

export interface ScanOptions {
  exclude?: readonly string[];
  keepLinks?: readonly string[];
  /** Turns the default exclude list off. */
  noDefaults?: boolean;
  /** For a folder that will not be scanned again: nothing about it is remembered. */
  temporary?: boolean;
}

export interface Scan {
  files: PackageFile[];
  /** `.env` files that the default list left out. */
  leftOutEnv: string[];
}

/** Turns sources into file lists. */
export class Scanner {
  readonly #boundary: string;
  readonly #ownFiles: ReadonlySet<string>;
  readonly #modes: IndexModes;
  #listings = new Listings();

  private constructor(boundary: string, ownFiles: readonly string[], modes: IndexModes) {
    this.#boundary = boundary;
    this.#ownFiles = new Set(ownFiles);
    this.#modes = modes;
  }

  /** `root` is the workspace's real path; `ownFiles` are the config and outputs, which no package should hold. */
  static async create(root: string, ownFiles: readonly string[]): Promise<Scanner> {
    const repository = findRepositoryRoot(root);
    return new Scanner(repository ?? root, ownFiles, await readIndexModes(repository));
  }

  /** The files may be shared with other packages: copy one to change it. */
  scan(sources: readonly Source[], options: ScanOptions = {}): Scan {
    const { exclude = [], keepLinks = [], noDefaults = false, temporary = false } = options;
    const resolver = new LinkResolver({ keepLinks: compilePatterns(keepLinks), boundaries: [this.#boundary] });
    const leftOutEnv: string[] = [];
    for (const source of sources) {
      if ("content" in source) {
        resolver.addFile(inlineFile(source.to, source.content));
        continue;
      }
      const location = locate(source.from);
      const rules: WalkRules = {
        exclude: compilePatterns(exclude),
        useDefaults: !noDefaults,
        ownFiles: this.#ownFiles,
        modes: this.#modes,
        scan: temporary ? undefined : JSON.stringify([location, exclude, noDefaults]),
      };
      const stats = statSync(location);
      if (stats.isDirectory()) {
        const mount = { location, to: source.to.replace(/\/$/, ""), rules };
        const listing = this.#listings.of(location, rules);
        resolver.addFolder(mount, listing);
        leftOutEnv.push(...listing.leftOutEnv.map((path) => pathIn(mount, path)));
      } else {
        const to = /(^|\/)$/.test(source.to) ? posix.join(source.to, basename(source.from)) : source.to;
        resolver.addFile(fileAt(location, to, stats, rules), { location, to, rules });
      }
    }
    return { files: resolver.resolve(), leftOutEnv };
  }

  /** Call after anything that may have changed files, so that the next scan looks again. */
  forget(): void {
    this.#listings = new Listings();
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
