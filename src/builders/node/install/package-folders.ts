import { posix } from "node:path";
import { type PackageFile, sourceChanged } from "../../../archive/package-file.ts";
import { remember } from "../../../system/memo.ts";
import type { BuildContext } from "../../builder.ts";
import { digestOf, requireUnchanged } from "../../inputs/package-files.ts";
import type { CachedFolder, Checker } from "../../tools/cached-folder.ts";

interface Summary {
  /** Of each package's files, by its path. */
  digests: Record<string, string>;
  /** See `PackageFolders.importable`. */
  importable: string[];
}

export const PACKAGE_JSON = /(^|\/)node_modules\/(@[^/]+\/)?[^/]+\/package\.json$/;
// A node_modules folder deeper in a package, such as dist/node_modules, is part of that package.
const PACKAGE_FOLDER = /^.*?(?:(?:^|(?<=\/))node_modules\/(?:@[^/]+\/)?[^/]+\/)+/;
/** Stands for the files that are in no package. */
const LOOSE = "";

/** A workspace's install is mostly tools that no function uses, so a package is checked only when it is used. */
export const BY_PACKAGE: Checker<Summary, PackageFolders> = {
  summarize: async (folder, context) => {
    const files = folder.list("", { temporary: true });
    await context.inspector.inspect(files);
    const groups = new Map<string, PackageFile[]>([[LOOSE, []]]);
    for (const file of files) {
      const owner = packageOf(file.path);
      remember(groups, owner, (): PackageFile[] => []).push({ ...file, path: file.path.slice(owner.length) });
    }
    const digests: Summary["digests"] = {};
    for (const [path, group] of groups) digests[path] = await digestOf(group, context);
    const descriptions = files.filter(({ path }) => path.endsWith("/package.json") && PACKAGE_JSON.test(path));
    return { digests, importable: descriptions.map(({ path }) => posix.dirname(path)) };
  },
  open: async (folder, summary, context) => {
    const packages = new PackageFolders(folder, summary, context);
    return (await packages.isIntact(LOOSE)) ? packages : undefined;
  },
};

/** The packages of an install in the cache, by their paths in it, which end in `/`. */
export class PackageFolders {
  readonly folder: string;
  readonly paths: readonly string[];
  /** The folders in any node_modules that have a package.json. */
  readonly importable: readonly string[];
  readonly #cached: CachedFolder;
  readonly #digests: Summary["digests"];
  readonly #context: BuildContext;
  readonly #listed = new Map<string, PackageFile[]>();
  readonly #verdicts = new Map<string, Promise<boolean>>();

  constructor(cached: CachedFolder, { digests, importable }: Summary, context: BuildContext) {
    this.folder = cached.location;
    this.paths = Object.keys(digests).filter((path) => path !== LOOSE);
    this.importable = importable;
    this.#cached = cached;
    this.#digests = digests;
    this.#context = context;
  }

  /** Without the packages nested in it. Call `requireIntact` before trusting anything that was made of them. */
  filesOf(path: string): PackageFile[] {
    return remember(this.#listed, path, () => {
      const hasNested = this.paths.some((other) => other !== path && other.startsWith(path));
      if (!hasNested) return this.#cached.list(path);
      const exclude = [path === LOOSE ? "**/node_modules/*/" : "/node_modules/*/"];
      return this.#cached.list(path, { exclude }).filter((file) => packageOf(path + file.path) === path);
    });
  }

  /** Call after another program has read a package: its files count as they are now. */
  lookAgainAt(path: string): void {
    if (this.#listed.has(path)) for (const file of this.filesOf(path)) requireUnchanged(file);
    else this.filesOf(path);
  }

  isIntact(path: string): Promise<boolean> {
    return remember(
      this.#verdicts,
      path,
      async () => (await digestOf(this.filesOf(path), this.#context)) === this.#digests[path],
    );
  }

  /** Unless the packages that were listed are as installed, drops the install, so that a retry makes it again. */
  async requireIntact(): Promise<void> {
    const verdicts = await Promise.all([...this.#listed.keys()].map((path) => this.isIntact(path)));
    if (verdicts.every(Boolean)) return;
    this.#cached.discard();
    throw sourceChanged(this.folder);
  }
}

function packageOf(path: string): string {
  return PACKAGE_FOLDER.exec(path)?.[0] ?? LOOSE;
}
