import type { Target } from "../../aws/lambda/runtimes.ts";

const EXTENSION = /\.(?:cpython-(\d+[a-z]*)-[^./]+|abi3)\.so$/;
const IN_LAYER = /^python\/(lib\/python[\d.]+\/site-packages\/)?/;

/** An extension that the runtime passes over, since it is named for another Python. */
export interface StrayExtension {
  path: string;
  module: string;
  /** "python3.11" */
  runtime: string;
}

/** The modules that a runtime finds among the paths of a function or of a layer. */
export class PythonModules {
  readonly strays: StrayExtension[];
  /** Whether a .pth file may add folders to the path, or supply modules with its code. Lambda runs them. */
  hasPathFile = false;
  readonly #files = new Map<string, string>();
  readonly #folders = new Set<string>();
  readonly #links = new Set<string>();

  constructor(
    entries: readonly { path: string; kind: string }[],
    { runtime = "", layer }: Pick<Target, "runtime" | "layer">,
  ) {
    const strays: StrayExtension[] = [];
    for (const { path, kind } of entries) {
      const [prefix = "", versioned] = (layer && IN_LAYER.exec(path)) || [];
      if (layer && (prefix === "" || (versioned && !versioned.includes(`${runtime}/`)))) continue;
      const pathFile = /^([^/]+)(?<!-nspkg)\.pth$/.exec(path.slice(prefix.length))?.[1];
      // That of setuptools is in many zips, and is known to supply one module.
      if (pathFile === "distutils-precedence") this.#links.add("distutils");
      else if (pathFile !== undefined) this.hasPathFile = true;
      const [, stem, ending] = /^([^.]+)(\.pyc?|\.(?:[^./]+\.)?so)?$/.exec(path.slice(prefix.length)) ?? [];
      if (stem === undefined || (ending === undefined && kind !== "link")) continue;
      const module = stem.replace(/\/__init__$/, "").replaceAll("/", ".");
      for (let at = stem.lastIndexOf("/"); at > 0; at = stem.lastIndexOf("/", at - 1))
        this.#folders.add(stem.slice(0, at).replaceAll("/", "."));
      const tag = EXTENSION.exec(path)?.[1];
      const builtFor = tag && `python${tag[0]}.${tag.slice(1)}`;
      if (builtFor && builtFor !== runtime) strays.push({ path, module, runtime: builtFor });
      else if (ending === undefined) this.#links.add(module);
      else if (rankOf(path) < rankOf(this.#files.get(module))) this.#files.set(module, path);
    }
    this.strays = strays.filter(({ module }) => !this.#files.has(module));
  }

  /** Undefined too for a folder without `__init__.py`. */
  fileOf(module: string): string | undefined {
    return this.#files.get(module);
  }

  isFolder(module: string): boolean {
    return this.#folders.has(module);
  }

  /** A symlink may lead to anything. */
  isLink(module: string): boolean {
    return this.#links.has(module);
  }

  has(module: string): boolean {
    return this.#files.has(module) || this.#folders.has(module) || this.#links.has(module);
  }

  /** A module of that name in another folder, where `sys.path` could lead. */
  findElsewhere(module: string): string | undefined {
    return [...this.#files.keys(), ...this.#folders].find((other) => other.endsWith(`.${module}`));
  }
}

/** Python prefers a package to a module, and an extension to source. */
function rankOf(path: string | undefined): number {
  if (path === undefined) return Number.POSITIVE_INFINITY;
  return (path.includes("/__init__.") ? 0 : 3) + [".so", ".py", ".pyc"].findIndex((ending) => path.endsWith(ending));
}
