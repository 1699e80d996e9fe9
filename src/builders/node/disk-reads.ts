import { type Dirent, statSync } from "node:fs";
import { basename, dirname, extname, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { listFolder, readBytes } from "../../archive/reads/disk.ts";
import { rememberWithReads } from "../../archive/reads/log.ts";
import { exists, isFile, isFolder, realPathOf } from "../../system/files/lookup.ts";
import { ancestors, isWithin, relativePath } from "../../system/files/paths.ts";
import { sha256 } from "../../system/hash.ts";
import { compareText } from "../../system/text.ts";
import { lockedFoldersAbove } from "./lockfiles/lockfile.ts";
import { type PackageJson, packageJsonIn } from "./package-json.ts";

/** The endings that esbuild tries, or puts in place of `.js`. */
const ENDINGS = [".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs", ".css", ".json"];

/** The questions that esbuild asks of the checkout. */
export class DiskReads {
  readonly #root: string;
  readonly #listings = new Map<string, unknown>();
  readonly #realFolders = new Map<string, unknown>();
  readonly #nearest = new Map<string, unknown>();
  readonly #packageJsons = new Map<string, unknown>();
  readonly #lockedFolders = new Map<string, unknown>();
  /** The latest ctime of what was looked at. */
  changedMs = 0;

  /** Paths in answers are from `root`. */
  constructor(root: string) {
    this.#root = root;
  }

  /** Undefined if there is no such file. */
  bytes(location: string): Buffer | undefined {
    try {
      return this.#noting(location, readBytes(location));
    } catch (error) {
      if (isFile(location)) throw error;
      return undefined;
    }
  }

  /** The hash of a file. `withMap` adds that of the source map which it names, since esbuild reads that too. */
  file(location: string, withMap: boolean): unknown {
    const bytes = this.bytes(location);
    const map = bytes && withMap ? sourceMapOf(location, bytes) : undefined;
    return bytes && (map === undefined ? sha256(bytes) : [sha256(bytes), this.file(map, false) ?? null]);
  }

  /** Every file and folder that an import of `location` can mean, and where each really is. Case is ignored, as esbuild does. */
  name(location: string): unknown {
    const folder = dirname(location);
    return this.#matching(location).map((entry) => [
      entry.name,
      leadsToFolder(folder, entry),
      this.#realPath(folder, entry),
    ]);
  }

  matches(location: string): string[] {
    return this.#matching(location).map(({ name }) => join(dirname(location), name));
  }

  #matching(location: string): Dirent[] {
    const wanted = basename(location).toLowerCase();
    const stems = [wanted, wanted.replace(/\.[cm]?jsx?$/, "")];
    const fits = (name: string): boolean =>
      name === wanted || (ENDINGS.includes(extname(name)) && stems.includes(name.slice(0, name.lastIndexOf("."))));
    return this.list(dirname(location))
      .filter(({ name }) => fits(name.toLowerCase()))
      .sort((a, b) => compareText(a.name, b.name));
  }

  /** The files that `./folder/${name}.json` can mean. */
  glob(folder: string, suffix: string): unknown {
    return this.below(folder)
      .filter(({ entry }) => entry.name.endsWith(suffix))
      .map(
        ({ parent, entry }) => `${relativePath(this.#root, join(parent, entry.name))} ${this.#realPath(parent, entry)}`,
      )
      .sort();
  }

  /** All but folders, at any depth. `followed` has the real folders that links led to on the way. */
  below(parent: string, followed: readonly string[] = []): { parent: string; entry: Dirent; isBehindLink: boolean }[] {
    return this.list(parent).flatMap((entry) => {
      const location = join(parent, entry.name);
      if (entry.isDirectory()) return entry.name === ".lambda-ship" ? [] : this.below(location, followed);
      const found = { parent, entry, isBehindLink: followed.length > 0 };
      if (!leadsToFolder(parent, entry) || /(^|\/)node_modules(\/|$)/.test(relativePath(this.#root, location)))
        return found;
      const real = realPathOf(location);
      const loops = followed.includes(real) || isWithin(real, realPathOf(parent));
      return [found, ...(loops ? [] : this.below(location, [...followed, real]))];
    });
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

  /** Within the repository, unless `evenAbove`. */
  nearestTsconfig(folder: string, { evenAbove = false } = {}): string | undefined {
    const found = this.nearest(folder, "tsconfig.json", "jsconfig.json");
    return found !== undefined && !evenAbove && this.isAboveRepository(found) ? undefined : found;
  }

  /** Whether a file is in a folder around the repository, which a clone elsewhere does not have. */
  isAboveRepository(location: string): boolean {
    const { gitRoot } = this;
    return gitRoot !== undefined && isWithin(dirname(location), dirname(gitRoot)) && dirname(location) !== gitRoot;
  }

  get gitRoot(): string | undefined {
    return rememberWithReads(this.#nearest, ".git", () =>
      [...ancestors(this.#root)].find((folder) => exists(join(folder, ".git"))),
    );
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

  list(folder: string): Dirent[] {
    return rememberWithReads(this.#listings, folder, () => {
      const entries = listFolder(folder);
      return entries.length > 0 || isFolder(folder) ? this.#noting(folder, entries) : entries;
    });
  }

  #realPath(folder: string, entry: Dirent): string | null {
    const location = join(folder, entry.name);
    if (entry.isSymbolicLink()) return exists(location) ? relativePath(this.#root, realPathOf(location)) : null;
    const real = rememberWithReads(this.#realFolders, folder, () => realPathOf(folder));
    return relativePath(this.#root, join(real, entry.name));
  }

  /** Takes the time after the read, so that a write before or during it is seen. */
  #noting<T>(location: string, answer: T): T {
    this.changedMs = Math.max(this.changedMs, statSync(location).ctimeMs);
    return answer;
  }
}

function leadsToFolder(folder: string, entry: Dirent): boolean {
  return entry.isSymbolicLink() ? isFolder(join(folder, entry.name)) : entry.isDirectory();
}

/** The file that the last `sourceMappingURL` comment names. */
function sourceMapOf(location: string, code: Buffer): string | undefined {
  const url = [...code.toString().matchAll(/\/[/*][#@] sourceMappingURL=([^\s*]+)/g)].at(-1)?.[1];
  try {
    return url === undefined ? undefined : fileURLToPath(new URL(url, pathToFileURL(location)));
  } catch {
    // The map is inline, or on a server.
    return undefined;
  }
}
