import { basename, dirname, join, sep } from "node:path";
import { ruleFor } from "../archive/left-out.ts";
import { compileKept, compilePatterns } from "../archive/patterns.ts";
import type { Scanner } from "../archive/scan/scanner.ts";
import { isFolder, realPathOf } from "../system/files/lookup.ts";
import { ancestors, isWithin, relativePath } from "../system/files/paths.ts";

export type PackageScanner = Pick<Scanner, "scan" | "hide" | "forget" | "generation" | "git">;

export interface Root {
  folder: string;
  /** For a tree: each list of patterns that it was added with, as JSON. */
  excludes?: string[];
}

/** Takes a path from the top of a tree. Folders end in `/`. */
type IsSkipped = (path: string) => boolean;

/** Where an edit can change a package. It may name more than that, which costs a build that changes nothing. */
export class InputPaths {
  /** By folder, and then by the patterns that are left out of it. */
  readonly #trees = new Map<string, Map<string, IsSkipped>>();
  /** See `withoutEndings`. */
  readonly #files = new Set<string>();
  readonly #parents = new Set<string>();
  readonly #outputs = new Set<string>();

  /** Also covers its namesakes with other endings, since a new `util.ts` can take the place of `util.js`. */
  addFile(location: string): void {
    this.#files.add(withoutEndings(location));
    this.#addParentsOf(location);
  }

  /** All that is in a folder, now or later, except what `exclude` or the default rules leave out. */
  addTree(folder: string, exclude: readonly string[] = []): void {
    const location = realPathOf(folder);
    const rules = this.#trees.get(location) ?? new Map<string, IsSkipped>();
    this.#trees.set(location, rules);
    const key = JSON.stringify(exclude);
    if (!rules.has(key)) rules.set(key, compileSkipped(exclude));
    this.#addParentsOf(location);
    if (location !== folder) this.addFile(folder);
  }

  /** What the builder itself writes, which is no edit. */
  addOutput(location: string): void {
    this.#outputs.add(location);
  }

  has(location: string, isDirectory: boolean): boolean {
    if ([...this.#outputs].some((output) => isWithin(output, location))) return false;
    if (this.#files.has(withoutEndings(location))) return true;
    for (const folder of ancestors(location)) {
      const rules = this.#trees.get(folder);
      if (rules === undefined) continue;
      const path = relativePath(folder, location) + (isDirectory ? "/" : "");
      if (folder === location || [...rules.values()].some((isSkipped) => !isSkipped(path))) return true;
    }
    return false;
  }

  /** Whether an input lies below this folder. */
  leadsThrough(folder: string): boolean {
    return this.#parents.has(folder);
  }

  /** The folders that hold its files and trees. Those that are gone, as scratch folders are, are left out. */
  roots(): Root[] {
    const trees = [...this.#trees].map(([folder, rules]) => ({ folder, excludes: [...rules.keys()] }));
    const others = [...new Set([...this.#files].map((file) => dirname(file)))].map((folder) => ({ folder }));
    return [...trees, ...others].filter(({ folder }) => isFolder(folder));
  }

  /** A view of `scanner` that adds all that it is asked to scan. */
  trackScans(scanner: Scanner): PackageScanner {
    return {
      git: scanner.git,
      hide: (locations) => scanner.hide(locations),
      forget: () => scanner.forget(),
      get generation(): object {
        return scanner.generation;
      },
      scan: (sources, options = {}) => {
        if (options.temporary) return scanner.scan(sources, options);
        const named = sources.flatMap((source) => ("from" in source ? source.from : []));
        const folders = named.filter(isFolder);
        for (const from of named) folders.includes(from) ? this.addTree(from, options.exclude) : this.addFile(from);
        const scan = scanner.scan(sources, options);
        // A link can lead out of the folders.
        const prefixes = folders.map((folder) => realPathOf(folder) + sep);
        for (const { content } of scan.files) {
          if (!(content instanceof Uint8Array) && !prefixes.some((prefix) => content.location.startsWith(prefix)))
            this.addFile(content.location);
        }
        return scan;
      },
    };
  }

  #addParentsOf(location: string): void {
    for (const folder of ancestors(dirname(location))) {
      if (this.#parents.has(folder)) return;
      this.#parents.add(folder);
    }
  }
}

function withoutEndings(location: string): string {
  return join(dirname(location), (/^\.*[^.]*/.exec(basename(location)) as RegExpExecArray)[0].toLowerCase());
}

function compileSkipped(exclude: readonly string[]): IsSkipped {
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
