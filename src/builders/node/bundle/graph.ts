import { oncePer, remember } from "../../../system/memo.ts";
import type { Lookups } from "./lookups.ts";
import type { InstalledPackage } from "./package-map.ts";
import { isVirtual, outputFor, type Pass } from "./pass.ts";

type Edge = { path: string; kind: string; original?: string };

/** The entries of a pass have most of their files in common. */
const edgesOf = oncePer((_pass: Pass) => new Map<string, Edge[]>());
const packagesOf = oncePer((_pass: Pass) => new Map<string, InstalledPackage | undefined>());

/** The files of one entry's bundle, by their metafile paths, and how they import each other. */
export class Graph {
  /** The installed packages that have code in the bundle, with the real locations of that code. */
  readonly packages = new Map<InstalledPackage, string[]>();
  readonly sizes = new Map<InstalledPackage, number>();
  readonly start: string;
  readonly #pass: Pass;
  readonly #lookups: Lookups;
  /** Each file's importer on the shortest way from the entry. */
  readonly #importers = new Map<string, string | undefined>();
  readonly #first = new Map<InstalledPackage, string>();

  constructor(pass: Pass, entry: string, lookups: Lookups) {
    this.#pass = pass;
    this.#lookups = lookups;
    const { entryPoint, inputs } = outputFor(pass, entry);
    this.start = entryPoint;
    this.#importers.set(entryPoint, undefined);
    for (const path of this.#importers.keys()) {
      for (const { path: next } of this.importsOf(path))
        if (!this.#importers.has(next)) this.#importers.set(next, path);
      const installed = this.packageOf(path);
      const size = inputs[path]?.bytesInOutput ?? 0;
      if (installed === undefined) continue;
      if (!this.#first.has(installed)) this.#first.set(installed, path);
      if (size === 0 && !path.endsWith(".node")) continue;
      if (!this.packages.has(installed)) this.packages.set(installed, []);
      this.packages.get(installed)?.push(pass.locate(path));
      this.sizes.set(installed, (this.sizes.get(installed) ?? 0) + size);
    }
  }

  get paths(): string[] {
    return [...this.#importers.keys()];
  }

  importsOf(path: string): readonly Edge[] {
    return remember(edgesOf(this.#pass), path, () =>
      (this.#pass.metafile.inputs[path]?.imports ?? []).filter((each) => !each.external && !isVirtual(each.path)),
    );
  }

  packageOf(path: string): InstalledPackage | undefined {
    return remember(packagesOf(this.#pass), path, () => this.#lookups.packages.packageWith(this.#pass.locate(path)));
  }

  packagesImportedBy(installed: InstalledPackage): InstalledPackage[] {
    const own = this.#first.has(installed) ? this.paths.filter((path) => this.packageOf(path) === installed) : [];
    return [...new Set(own.flatMap((path) => this.importsOf(path).flatMap((each) => this.packageOf(each.path) ?? [])))];
  }

  /** The files from the entry to `path`, or to the first file of a package. */
  wayTo(target: string | InstalledPackage): string[] {
    const way: string[] = [];
    let path = typeof target === "string" ? target : this.#first.get(target);
    for (; path !== undefined; path = this.#importers.get(path)) way.unshift(path);
    return way;
  }
}
