import { type Dirent, statSync } from "node:fs";
import { basename, dirname, extname, join } from "node:path";
import { listFolder, readBytes } from "../../archive/reads/disk.ts";
import { rememberWithReads } from "../../archive/reads/log.ts";
import { exists, isFile, isFolder, realPathOf } from "../../system/files/lookup.ts";
import { ancestors, relativePath } from "../../system/files/paths.ts";
import { sha256 } from "../../system/hash.ts";
import { lockedFoldersAbove } from "./lockfiles/lockfile.ts";
import { type PackageJson, packageJsonIn } from "./package-json.ts";

/** The endings that esbuild tries, or puts in place of `.js`. */
const ENDINGS = [".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs", ".css", ".json"];

/** The questions that esbuild asks of the checkout. */
export class DiskReads {
  readonly #root: string;
  readonly #listings = new Map<string, unknown>();
  readonly #nearest = new Map<string, unknown>();
  readonly #packageJsons = new Map<string, unknown>();
  readonly #lockedFolders = new Map<string, unknown>();
  /** The latest ctime of what was looked at. */
  changedMs = 0;

  /** Paths in answers are from `root`. */
  constructor(root: string) {
    this.#root = root;
  }

  /** Undefined if there is none. */
  file(location: string): string | undefined {
    return isFile(location) ? this.#noting(location, sha256(readBytes(location))) : undefined;
  }

  /** Every file and folder that an import of `location` can mean, and where each really is. Case is ignored, as esbuild does. */
  name(location: string): unknown {
    return this.matches(location).map((found) => [basename(found), isFolder(found), this.#realPath(found)]);
  }

  matches(location: string): string[] {
    const wanted = basename(location).toLowerCase();
    const stems = [wanted, wanted.replace(/\.[cm]?jsx?$/, "")];
    const fits = (name: string): boolean =>
      name === wanted || (ENDINGS.includes(extname(name)) && stems.includes(name.slice(0, name.lastIndexOf("."))));
    return this.#list(dirname(location))
      .filter(({ name }) => fits(name.toLowerCase()))
      .map(({ name }) => join(dirname(location), name))
      .sort();
  }

  /** The files that `./folder/${name}.json` can mean. */
  glob(folder: string, suffix: string): unknown {
    return this.#list(folder)
      .flatMap((entry) => {
        const location = join(folder, entry.name);
        if (entry.isDirectory()) return entry.name === ".lambda-ship" ? [] : (this.glob(location, suffix) as string[]);
        return entry.name.endsWith(suffix) ? [`${relativePath(this.#root, location)} ${this.#realPath(location)}`] : [];
      })
      .sort();
  }

  /** What governs the files in a folder: the package.json, the tsconfig and the lockfiles that are nearest. */
  scope(folder: string): unknown {
    const [packageFile, tsconfig] = [this.nearest(folder, "package.json"), this.nearestTsconfig(folder)];
    // Only what esbuild heeds, so that a new script or development tool changes nothing.
    const {
      name,
      type,
      main,
      module,
      exports,
      imports,
      sideEffects,
      tsconfig: base,
    } = packageFile ? this.packageJsonIn(dirname(packageFile)) : {};
    const places = [packageFile, tsconfig, ...lockedFoldersAbove(folder, this.#lockedFolders)];
    // The order of conditions counts, and JSON text keeps it.
    const fields = JSON.stringify({ name, type, main, module, exports, imports, sideEffects, base });
    return [fields, places.map((place) => place && relativePath(this.#root, place))];
  }

  /** Whether an import of `name` would find something that no lockfile accounts for. */
  unlocked(folder: string, name: string): boolean {
    return [...ancestors(folder)].some((above) => exists(join(above, "node_modules", name)));
  }

  nearestTsconfig(folder: string): string | undefined {
    return this.nearest(folder, "tsconfig.json", "jsconfig.json");
  }

  /** esbuild does not stop at the repository's root. */
  nearest(folder: string, ...names: string[]): string | undefined {
    return rememberWithReads(this.#nearest, `${folder}\0${names}`, () => {
      const found = names.map((name) => join(folder, name)).find(isFile);
      if (found !== undefined) return this.#noting(found, found);
      return dirname(folder) === folder ? undefined : this.nearest(dirname(folder), ...names);
    });
  }

  /** For a folder that has one. */
  packageJsonIn(folder: string): PackageJson {
    return rememberWithReads(this.#packageJsons, folder, () =>
      this.#noting(join(folder, "package.json"), packageJsonIn(folder)),
    );
  }

  #list(folder: string): Dirent[] {
    return rememberWithReads(this.#listings, folder, () => {
      const entries = listFolder(folder);
      return isFolder(folder) ? this.#noting(folder, entries) : entries;
    });
  }

  #realPath(location: string): string | null {
    return exists(location) ? relativePath(this.#root, realPathOf(location)) : null;
  }

  /** Takes the time after the read, so that a write before or during it is seen. */
  #noting<T>(location: string, answer: T): T {
    this.changedMs = Math.max(this.changedMs, statSync(location).ctimeMs);
    return answer;
  }
}
