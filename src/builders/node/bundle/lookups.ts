import { isBuiltin } from "node:module";
import { dirname, join, resolve } from "node:path";
import { type PathConditions, type PathConditionsMap, resolveExports, resolveImports } from "resolve-pkg-maps";
import { isPath, packageNameOf } from "../../../starts/node/specifiers.ts";
import { isFolder } from "../../../system/files/lookup.ts";
import type { NodeCheckout, NodeRead } from "../checkout.ts";
import { type Answer, askLockfiles, readsOfAnswers } from "../locked-reads.ts";
import { packageJsonIn } from "../package-json.ts";
import type { BundleImport } from "./job.ts";
import { type PackageMap, splitAtPackage } from "./package-map.ts";
import { isBelowNodeModules } from "./surroundings.ts";
import { NO_TSCONFIG, readTsconfig, type Tsconfig } from "./tsconfig.ts";

/** Where esbuild may have looked for something, and what it needs in order to look as it would in a clean checkout. */
export interface Looked {
  reads: NodeRead[];
  answers: Answer[];
  /** The folder whose package.json has the imported name itself. */
  selfImporting?: string | undefined;
  /** Whether esbuild would not find the path by itself, as one in a node_modules folder of the checkout. */
  needsRedirect?: boolean;
}

/**
 * The metafile says which files were read, but not where esbuild looked in vain, and a file that appears there would
 * win. This lists those places generously. It never decides what is bundled: one place too many only costs a build.
 */
export class Lookups {
  readonly packages: PackageMap;
  readonly checkout: NodeCheckout;
  readonly #conditions: readonly string[];
  readonly #tsconfigs = new Map<string, Tsconfig>();
  readonly #imports = new Map<string, Promise<Looked>>();

  constructor(packages: PackageMap, checkout: NodeCheckout, conditions: readonly string[]) {
    this.packages = packages;
    this.checkout = checkout;
    this.#conditions = conditions;
  }

  /** Whether a file was installed from a lockfile. */
  isDependency(location: string): boolean {
    const install = this.packages.installWith(location);
    return install !== undefined && splitAtPackage(location.slice(install.folder.length)) !== undefined;
  }

  tsconfigFor(folder: string): Tsconfig {
    let tsconfig = this.#tsconfigs.get(folder);
    if (tsconfig === undefined) {
      const location = this.checkout.disk.nearestTsconfig(folder);
      tsconfig =
        location === undefined ? NO_TSCONFIG : (this.#tsconfigs.get(location) ?? readTsconfig(location, this.packages));
      this.#tsconfigs.set(folder, tsconfig).set(location ?? folder, tsconfig);
    }
    return tsconfig;
  }

  /** The paths that a specifier stands for before any package is considered. */
  pathsFor(importer: string, specifier: string): string[] {
    const folder = dirname(importer);
    const bare = specifier.replace(/(?<=.)[?#].*/, "");
    return [...new Set([specifier, bare])].flatMap((each) =>
      isPath(each) ? [resolve(folder, each)] : this.tsconfigFor(folder).aliases(each),
    );
  }

  /** For an import of the user's code. */
  of({ importer, specifier }: BundleImport): Promise<Looked> {
    const key = `${dirname(importer)}\0${specifier}`;
    const looked = this.#imports.get(key) ?? this.#look(importer, specifier);
    this.#imports.set(key, looked);
    return looked;
  }

  /** For a package's name and a path in it. */
  async ofPackage(folder: string, specifier: string): Promise<Looked> {
    const need = { name: packageNameOf(specifier), from: this.packages.placeOf(folder) };
    const subpath = specifier.slice(need.name.length + 1);
    const answers = await askLockfiles(need, this.packages.lockfiles, this.checkout);
    const reads = readsOfAnswers("bundled", need, answers);
    const locked = answers.at(-1)?.locked;
    if (locked?.kind === "link") reads.push(...this.#inPackage(locked.folder, subpath));
    if (answers.length === 0) reads.push(["unlocked", folder, need.name]);

    const own = this.#projectOf(folder);
    const { name, exports } = own === undefined ? {} : this.checkout.disk.packageJsonIn(own);
    if (own === undefined || name !== need.name || !exports) return { reads, answers };
    const isLinked = locked?.kind === "link" && locked.folder === own;
    return {
      reads: [...reads, ...this.#inPackage(own, subpath)],
      answers,
      selfImporting: isLinked || answers.length === 0 ? undefined : own,
    };
  }

  async #look(importer: string, specifier: string): Promise<Looked> {
    const folder = dirname(importer);
    if (isPath(specifier) && specifier.includes("*")) {
      const fixed = specifier.slice(0, specifier.indexOf("*")).replace(/[^/]*$/, "");
      return {
        reads: [["glob", resolve(folder, fixed), specifier.slice(specifier.lastIndexOf("*") + 1).replace(/.*\//, "")]],
        answers: [],
      };
    }
    const parts: Looked[] = [];
    for (const path of this.pathsFor(importer, specifier)) {
      const inPackage = this.packages.follow(path) === path ? undefined : splitAtPackage(path);
      // esbuild knows no aliases of a tsconfig that it does not see.
      const needsRedirect = !isPath(specifier) && isBelowNodeModules(folder) && !this.packages.split(folder);
      if (inPackage === undefined) parts.push({ reads: this.#at(path), answers: [], needsRedirect });
      else
        parts.push({
          ...(await this.ofPackage(inPackage.folder, inPackage.name + inPackage.rest)),
          needsRedirect: true,
        });
    }
    const own = specifier.startsWith("#") ? this.#projectOf(folder) : undefined;
    const { imports } = own === undefined ? {} : packageJsonIn(own);
    const targets = imports
      ? this.#targets((conditions) => resolveImports(imports as PathConditionsMap, specifier, conditions))
      : [specifier];
    for (const target of targets) {
      if (!isPath(target) && !isBuiltin(target)) parts.push(await this.ofPackage(own ?? folder, target));
      else if (own !== undefined) parts.push({ reads: this.#at(resolve(own, target)), answers: [] });
    }
    return {
      reads: parts.flatMap(({ reads }) => reads),
      answers: parts.flatMap(({ answers }) => answers),
      selfImporting: parts.find((part) => part.selfImporting)?.selfImporting,
      needsRedirect: parts.some((part) => part.needsRedirect),
    };
  }

  /** A path may mean a file with any ending, or a folder with a package.json or an index. */
  #at(path: string, followsMain = true): NodeRead[] {
    if (!isFolder(path)) return [["name", path]];
    const { main, module } = followsMain ? packageJsonIn(path) : {};
    const named = [main, module].flatMap((field) =>
      typeof field === "string" ? this.#at(resolve(path, field), false) : [],
    );
    return [["name", path], ["scope", path], ["name", join(path, "index")], ...named];
  }

  #inPackage(folder: string, subpath: string): NodeRead[] {
    return this.checkout.onDisk(["in package", folder, subpath], (): NodeRead[] => {
      const { exports } = packageJsonIn(folder);
      const paths = exports
        ? this.#targets((conditions) => resolveExports(exports as PathConditions, subpath, conditions))
        : [subpath];
      return [["scope", folder], ...paths.flatMap((path) => this.#at(resolve(folder, path)))];
    });
  }

  #targets(find: (conditions: string[]) => string[]): string[] {
    return ["import", "require"].flatMap((kind) => {
      try {
        return find([kind, "node", ...this.#conditions]);
      } catch {
        // Not exported. Changing that is an edit of package.json.
        return [];
      }
    });
  }

  #projectOf(folder: string): string | undefined {
    const packageFile = this.checkout.disk.nearest(folder, "package.json");
    return packageFile && dirname(packageFile);
  }
}
