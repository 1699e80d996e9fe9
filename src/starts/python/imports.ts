import type { PythonModules } from "./modules.ts";
import type { Outline, Parsed, PythonImport } from "./outline.ts";
import { isRuntimeModule } from "./runtime-modules.ts";

/** Where a module is asked for. */
export interface Importer {
  path: string;
  line: number;
  /** False inside the handler's function, which may never get that far. */
  atLoad: boolean;
}

export interface Absence extends Importer {
  module: string;
  /** The file that should have defined it, or that makes its folder a package: no layer can add to either. */
  owner?: string | undefined;
}

/** Follows imports through a zip, as Python would. */
export class ImportWalk {
  readonly absent: Absence[] = [];
  /** By path. Undefined for a file that could not be parsed here. */
  readonly outlines = new Map<string, Outline | undefined>();
  /** The names that were imported, found or not. */
  readonly asked = new Set<string>();
  changesPath = false;
  readonly #modules: PythonModules;
  readonly #runtime: string;
  readonly #read: (path: string) => Promise<Outline | undefined>;
  readonly #enters: (path: string) => boolean;

  constructor(
    modules: PythonModules,
    runtime: string,
    read: (path: string) => Promise<Outline | undefined>,
    enters: (path: string) => boolean,
  ) {
    this.#modules = modules;
    this.#runtime = runtime;
    this.#read = read;
    this.#enters = enters;
  }

  /** Imports `module` with its parents. Resolves to whether it is in the zip, and the text of each says all about it. */
  async load(module: string, by: Importer): Promise<boolean> {
    const modules = this.#modules;
    const at = module.lastIndexOf(".");
    const parent = module.slice(0, Math.max(at, 0));
    this.asked.add(module);
    const isPlain = !parent || (await this.load(parent, by));
    if (!isPlain && !modules.fileOf(module)) return false;
    const path = modules.fileOf(module);
    if (modules.isLink(module) || (!parent && path === undefined && this.#isInRuntime(module))) return false;
    if (path === undefined) {
      // A module that is no package can still register submodules, as six does.
      if (!modules.isFolder(module) && (!parent || modules.isFolder(parent)))
        this.absent.push({ ...by, module, owner: modules.fileOf(parent) });
      return modules.isFolder(module);
    }
    if (!path.endsWith(".py") || !this.#enters(path)) return false;
    if (!this.outlines.has(path)) {
      const outline = await this.#read(path);
      this.outlines.set(path, outline);
      this.changesPath ||= this.parsed(module)?.changesPath ?? false;
      await this.follow(module, undefined, by.atLoad);
    }
    return isPlain && this.parsed(module)?.isDynamic === false;
  }

  /** Follows the imports at the top of a loaded module, or in one of its functions. */
  async follow(module: string, inFunction: string | undefined, atLoad: boolean): Promise<void> {
    const path = this.#modules.fileOf(module) as string;
    for (const statement of this.parsed(module)?.imports ?? []) {
      if (statement.function !== inFunction) continue;
      const from = absoluteName(statement, module, path);
      const by = { path, line: statement.line, atLoad };
      if (from === undefined) {
        this.absent.push({ ...by, module: ".".repeat(statement.level) + statement.module, owner: path });
        continue;
      }
      const isPlain = await this.load(from, by);
      for (const name of statement.names) await this.#take(name, from, by, isPlain);
    }
  }

  /** Whether a loaded module has `name`. Undefined if only running it would tell. */
  defines(module: string, name: string, seen = new Set<string>()): boolean | undefined {
    const outline = this.parsed(module);
    if (outline?.names.includes(name)) return true;
    if (outline === undefined || outline.isDynamic || seen.has(module)) return undefined;
    if (!outline.names.includes("*")) return false;
    const path = this.#modules.fileOf(module) as string;
    const stars = outline.imports.filter(({ names }) => names[0] === "*");
    return (
      stars.some((star) => this.defines(absoluteName(star, module, path) ?? "", name, seen.add(module))) || undefined
    );
  }

  parsed(module: string): Parsed | undefined {
    const outline = this.outlines.get(this.#modules.fileOf(module) ?? "");
    return outline?.error ? undefined : outline;
  }

  /** `from module import name` */
  async #take(name: string, module: string, by: Importer, isPlain: boolean): Promise<void> {
    const owner = this.#modules.fileOf(module);
    const full = `${module}.${name}`;
    this.asked.add(full);
    if (this.#modules.has(full)) await this.load(full, by);
    else if (isPlain && !/^(\*|__\w+__)$/.test(name) && (owner === undefined || this.defines(module, name) === false))
      this.absent.push({ ...by, module: full, owner });
  }

  #isInRuntime(name: string): boolean {
    // The interpreter's private modules are not listed, and its packaging tools vary.
    const isTool =
      name === "pip" || (/^(setuptools|pkg_resources)$/.test(name) && Number(this.#runtime.split(".")[1]) < 12);
    return name.startsWith("_") || isTool || isRuntimeModule(name, this.#runtime);
  }
}

/** Undefined for a relative import that climbs out of its package. */
function absoluteName({ module, level }: PythonImport, importer: string, path: string): string | undefined {
  if (level === 0) return module;
  const parts = importer.split(".");
  const kept = parts.length - level + (path.endsWith("/__init__.py") ? 1 : 0);
  return kept > 0 ? [...parts.slice(0, kept), ...(module ? [module] : [])].join(".") : undefined;
}
