import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { createPathsMatcher, parseTsconfig, type TsConfigJson } from "get-tsconfig";
import type { NodeRead } from "../checkout.ts";
import type { PackageMap } from "./package-map.ts";

/** What a tsconfig.json, with those that it extends, says about where imports lead. */
export interface Tsconfig {
  /** False if it could not be read in full. esbuild goes on without what is missing, and warns. */
  isWhole: boolean;
  conditions: readonly string[];
  compilerOptions: NonNullable<TsConfigJson["compilerOptions"]>;
  /** The locations that `paths` and `baseUrl` give a specifier, in order. */
  aliases(specifier: string): string[];
  reads: NodeRead[];
  /** The packages that it extends, and the real folders of those that were found. */
  packages: { name: string; from: string }[];
  packageFolders: string[];
}

export const NO_TSCONFIG: Tsconfig = {
  isWhole: true,
  conditions: [],
  compilerOptions: {},
  aliases: () => [],
  reads: [],
  packages: [],
  packageFolders: [],
};

export function readTsconfig(location: string, packages: PackageMap): Tsconfig {
  const files = new ObservedFiles(packages);
  const { reads, packageFolders } = files;
  const seen = { ...NO_TSCONFIG, reads, packages: files.packages, packageFolders };
  try {
    const config = parseTsconfig(location, files as Map<string, string>);
    const match = createPathsMatcher({ path: location, config });
    return {
      ...seen,
      conditions: config.compilerOptions?.customConditions ?? [],
      compilerOptions: config.compilerOptions ?? {},
      aliases: (specifier) => match?.(specifier).map((path) => resolve(path)) ?? [],
    };
  } catch {
    return { ...seen, isWhole: false };
  }
}

/**
 * get-tsconfig looks up each file operation in its cache first, by `<function>:<path>`. This cache notes what is
 * asked, and answers for node_modules as a clean install would. The keys are private, so package.json pins the version.
 */
class ObservedFiles extends Map<string, unknown> {
  readonly reads: NodeRead[] = [];
  readonly packages: Tsconfig["packages"] = [];
  readonly packageFolders: string[] = [];
  readonly #map: PackageMap;

  constructor(map: PackageMap) {
    super();
    this.#map = map;
  }

  override get(key: string): unknown {
    const [, operation, path] = /^(\w+Sync):(.*?)(?::utf8)?$/s.exec(key) ?? [];
    if (path === undefined) return super.get(key);
    const place = resolve(path);
    const inPackage = this.#map.split(place);
    if (inPackage === undefined || this.#map.installWith(place)) {
      if (basename(place) === "package.json") this.reads.push(["scope", dirname(place)]);
      else
        this.reads.push(
          ["name", place],
          ...(operation === "readFileSync" && existsSync(place) ? [["file", place] as const] : []),
        );
      return undefined;
    }
    const { folder, name, rest } = inPackage;
    if (!this.packages.some((known) => known.name === name)) this.packages.push({ name, from: folder });
    const real = this.#map.follow(place);
    if (operation === "existsSync") return real !== null && existsSync(real);
    if (operation === "statSync") return statSync(real ?? "");
    if (operation === "readFileSync") return this.#readThrough(real ?? "", place);
    if (rest === "") this.packageFolders.push(real ?? "");
    return realpathSync(real ?? "");
  }

  #readThrough(real: string, place: string): string {
    if (real === place) this.reads.push(["file", place]);
    return readFileSync(real, "utf8");
  }
}
