import { basename, dirname } from "node:path";
import { commonFolder, isFolder } from "../../system/files/lookup.ts";
import { ancestors, isWithin, relativePath } from "../../system/files/paths.ts";
import { remember } from "../../system/memo.ts";
import { ruleFor } from "../left-out.ts";
import { compileKept, compilePatterns } from "../patterns.ts";
import { isLeftByTools } from "./disk.ts";
import type { TreeRules } from "./log.ts";
import { keyOf, type Read } from "./saved.ts";

export interface PathChange {
  location: string;
  isFolder: boolean;
  /** Whether it was created, removed or moved, rather than written to. */
  isRename: boolean;
}

export interface Root {
  folder: string;
  /** Stands for what is watched below it. */
  rules: string;
}

/** Takes a path from the top of a tree. Folders end in `/`. */
type IsSkipped = (path: string) => boolean;

/** Where an edit can change the answer to a list of reads. It may name more, which costs a build that changes nothing. */
export class InputPaths {
  readonly #trees = new Map<string, IsSkipped[]>();
  readonly #files = new Set<string>();
  /** The locations, and the folders of names, at which it only matters whether something is there. */
  readonly #places = new Set<string>();
  readonly #listed = new Set<string>();
  readonly #parents = new Set<string>();
  readonly #roots: Root[] = [];
  readonly #output: string | undefined;

  /** Outside `top` and the sources, as in the home folder, nothing is watched. */
  constructor({ reads, output }: { reads: readonly Read[]; output?: string | undefined }, top: string) {
    this.#output = output;
    const sources = reads.flatMap(({ kind, location }) => (kind === "tree" || kind === "file" ? location : []));
    const limit = commonFolder(top, sources);
    for (const read of reads) {
      const { kind, location } = read;
      if (kind === "git" || !isWithin(limit, location) || this.#isOutput(location)) continue;
      if (kind === "tree") remember(this.#trees, location, (): IsSkipped[] => []).push(compileSkipped(read.rules));
      else
        (kind === "names" ? this.#listed : kind === "type" || kind === "real" ? this.#places : this.#files).add(
          location,
        );
      const folder = kind === "tree" || kind === "names" || location === limit ? location : dirname(location);
      this.#roots.push({ folder, rules: kind === "tree" ? keyOf(read) : "" });
      for (const parent of ancestors(folder)) {
        if (this.#parents.has(parent)) break;
        this.#parents.add(parent);
      }
    }
  }

  isAffectedBy({ location, isFolder, isRename }: PathChange): boolean {
    if (this.#isOutput(location)) return false;
    if (this.#files.has(location) || this.#isInTree(location, isFolder)) return true;
    const isNewName = this.#listed.has(dirname(location)) && !isLeftByTools(basename(location));
    return isRename && (isNewName || this.#places.has(location) || this.#parents.has(location));
  }

  needsWatching(folder: string): boolean {
    return this.#parents.has(folder) || (!this.#isOutput(folder) && this.#isInTree(folder, true));
  }

  /** Those that are gone, as scratch folders are, are left out. */
  roots(): Root[] {
    const distinct = new Map(this.#roots.map((root) => [root.folder + root.rules, root]));
    return [...distinct.values()].filter(({ folder }) => isFolder(folder));
  }

  #isOutput(location: string): boolean {
    return this.#output !== undefined && isWithin(this.#output, location);
  }

  #isInTree(location: string, isDirectory: boolean): boolean {
    return [...ancestors(location)].some((folder) => {
      const path = (): string => relativePath(folder, location) + (isDirectory ? "/" : "");
      return this.#trees.get(folder)?.some((isSkipped) => folder === location || !isSkipped(path()));
    });
  }
}

function compileSkipped({ exclude }: TreeRules): IsSkipped {
  const [isExcluded, isKept] = [compilePatterns(exclude), compileKept(exclude)];
  return (path) => {
    let prefix = "";
    for (const part of path.split(/(?<=\/)/)) {
      prefix += part;
      const rule = ruleFor(part.replace("/", ""), prefix.replace(/\/$/, ""), part.endsWith("/"));
      // A command's inputs include the secrets that a zip leaves out.
      const isLeftOut = rule !== undefined && rule.reason !== "env" && rule.reason !== "credential";
      if (isLeftOut && !isKept(prefix)) return true;
    }
    return isExcluded(path) === true;
  };
}
