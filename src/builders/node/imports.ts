import { isBuiltin } from "node:module";
import { basename, dirname, extname, join, resolve, sep } from "node:path";
import { isExcludedByDefault } from "../../archive/patterns.ts";
import { ancestors } from "../../system/files.ts";
import type { BuildContext } from "../builder.ts";
import { InputFiles } from "../shared/input-files.ts";
import { findUp, isFile, isFolder } from "../shared/locations.ts";
import { readText } from "../shared/text-files.ts";
import { NOT_SHIPPED, needsOf } from "./closure.ts";
import { findLockfile, type Lockfile } from "./lockfile.ts";
import { isListed, packageNameOf, readPackageJson } from "./package-json.ts";
import { aliasTargets, mapSpecifier, readTsconfig, type Tsconfig } from "./tsconfig.ts";

export const CODE_ENDINGS = [".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs"];

// Lookaheads, so that a false match in a comment or a string cannot swallow a true one.
const IMPORTED =
  /\b(?:from|import|require)(?=(?:\s|\(|\/\*[^*]*\*+(?:[^*/][^*]*\*+)*\/|\/\/.*\n)*(["'`])(.*?)\1(\s*\+)?)/g;
const RELATIVE_STRING = /(["'`])(?=(\.\.?(?:\/.*?)?)\1)/g;

/** What governs the imports of the files in one folder. */
interface Scope {
  folder: string;
  /** The nearest package.json. */
  packageFile: string | undefined;
  tsconfig: Tsconfig | undefined;
  lockfile: Lockfile | undefined;
}

/**
 * Finds the files that a bundle may read, without running the bundler. It errs towards too many; and the bundler
 * works on a copy of these, so one that is missed fails the build and cannot make an artifact stale.
 */
export class ImportGraph {
  readonly files: InputFiles;
  /** The lockfiles whose packages are imported. */
  readonly lockfiles = new Map<string, Lockfile>();
  /** The workspace packages that are imported, by name. */
  readonly siblings = new Map<string, string>();
  /** Whether a package is imported that is in a node_modules folder, and in no lockfile that we read. */
  usesUnlocked = false;
  readonly #provided: readonly string[];
  readonly #endings: readonly string[];
  readonly #scopes = new Map<string, Scope>();
  readonly #reached = new Set<string>();
  readonly #pending: string[] = [];

  constructor(context: BuildContext, provided: readonly string[], loaders: readonly string[]) {
    this.files = new InputFiles(context);
    this.#provided = provided;
    this.#endings = [...CODE_ENDINGS, ".json", ".css", ".txt", ...loaders];
  }

  /** Adds files, and packages as if `folder` imported them, with all that they lead to. */
  trace(locations: readonly string[], folder: string, packages: readonly string[]): void {
    for (const location of locations) this.#reach(location);
    for (const name of packages) this.#followPackage(name, this.#scopeOf(folder));
    for (let next = this.#pending.pop(); next !== undefined; next = this.#pending.pop()) this.#read(next);
  }

  #reach(location: string): void {
    if (this.#reached.has(location)) return;
    this.#reached.add(location);
    this.files.add(location);
    if (CODE_ENDINGS.includes(extname(location)) && isFile(location)) this.#pending.push(location);
  }

  #read(location: string): void {
    const folder = dirname(location);
    const scope = this.#scopeOf(folder);
    const text = readText(location).replace(/^(import|export) type [^;'"]*? from\b/gm, "");
    // JSX imports its runtime without saying so.
    if (location.endsWith("x")) this.#followPackage("react", scope);
    for (const [, , path = ""] of text.matchAll(RELATIVE_STRING)) this.#followPath(resolve(folder, path));
    for (const [, , specifier = "", joined] of text.matchAll(IMPORTED)) {
      if (!specifier.startsWith(".")) this.#followName(specifier, scope);
      else if (specifier.includes("node_modules/"))
        this.#followPackage(specifier.replace(/.*node_modules\//, ""), scope);
      // esbuild bundles every file that `./locale/${name}.json` or "./locale/" + name can mean.
      else if (joined || specifier.includes("${")) {
        const below = resolve(folder, specifier.replace(/\$\{.*/, "").replace(/[^/]*$/, ""));
        for (const found of this.files.add(below, [], (path) => this.#isLoadable(path))) this.#reach(found);
      }
    }
  }

  /** Takes every file that the path can mean, so that a new one which would win changes the fingerprint. */
  #followPath(typed: string): void {
    const path = typed.replace(/[?#][^/\\]*$/, "");
    if (this.#reached.has(`${path}?`) || path.split(sep).includes("node_modules")) return;
    this.#reached.add(`${path}?`);
    const stems = new Set([path, path.replace(/\.[cm]?jsx?$/, ""), join(path, "index")]);
    const candidates = [path, ...[...stems].flatMap((stem) => [...CODE_ENDINGS, ".json"].map((end) => stem + end))];
    for (const found of candidates) if (this.#isLoadable(found) && isFile(found)) this.#reach(found);
    const packageFile = join(path, "package.json");
    if (!isFile(packageFile)) return;
    this.files.add(packageFile);
    const { main, module } = readPackageJson(packageFile);
    for (const field of [main, module]) if (typeof field === "string") this.#followPath(resolve(path, field));
  }

  #followName(specifier: string, scope: Scope): void {
    const { packageFile, tsconfig } = scope;
    if (!/^[\w@#~$][^\s]*$/.test(specifier)) return;
    for (const path of tsconfig ? aliasTargets(tsconfig, specifier) : []) this.#followPath(path);
    const own = packageFile === undefined ? {} : readPackageJson(packageFile);
    if (packageFile !== undefined && specifier.startsWith("#")) {
      for (const target of mapSpecifier(own.imports, specifier)) {
        if (target.startsWith(".")) this.#followPath(resolve(dirname(packageFile), target));
        else this.#followPackage(target, scope);
      }
    } else if (packageFile !== undefined && own.exports && own.name === packageNameOf(specifier)) {
      for (const found of this.files.add(dirname(packageFile), NOT_SHIPPED)) this.#reach(found);
    } else this.#followPackage(specifier, scope);
  }

  #followPackage(specifier: string, scope: Scope): void {
    if (isBuiltin(specifier) || isListed(this.#provided, specifier)) return;
    const { lockfile } = scope;
    const name = packageNameOf(specifier);
    if (lockfile === undefined) {
      this.usesUnlocked ||= [...ancestors(scope.folder)].some((above) => isFolder(join(above, "node_modules", name)));
      return;
    }
    this.lockfiles.set(lockfile.location, lockfile);
    const folder = lockfile.siblings.get(name);
    if (folder === undefined || this.siblings.has(name)) return;
    this.siblings.set(name, folder);
    for (const found of this.files.add(folder, NOT_SHIPPED)) this.#reach(found);
    for (const need of needsOf(readPackageJson(join(folder, "package.json")), folder)) {
      this.#followPackage(need.name, scope);
    }
  }

  #scopeOf(folder: string): Scope {
    const known = this.#scopes.get(folder);
    if (known) return known;
    const configFile = findUp(folder, "tsconfig.json", "jsconfig.json");
    const scope: Scope = {
      folder,
      packageFile: findUp(folder, "package.json"),
      tsconfig: configFile === undefined ? undefined : readTsconfig(configFile),
      lockfile: findLockfile(folder),
    };
    this.#scopes.set(folder, scope);
    for (const location of [scope.packageFile ?? [], scope.tsconfig?.files ?? []].flat()) this.files.add(location);
    for (const name of scope.tsconfig?.packages ?? []) this.#followPackage(name, scope);
    return scope;
  }

  #isLoadable(path: string): boolean {
    return this.#endings.some((ending) => path.endsWith(ending)) && !isExcludedByDefault(basename(path));
  }
}
