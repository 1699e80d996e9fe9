import { mkdirSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import type { PackageFile } from "../../archive/package-file.ts";
import { compilePatterns } from "../../archive/patterns.ts";
import type { ScanOptions, Source } from "../../archive/scan/scanner.ts";
import { commonFolder, isFile, isFolder } from "../../system/files/lookup.ts";
import { ancestors, relativePath } from "../../system/files/paths.ts";
import { resolveTyped } from "../../workspace/paths.ts";
import type { BuildContext } from "../builder.ts";
import { withoutTokens } from "../secrets/index-tokens.ts";
import { copyFile, digestOf } from "./package-files.ts";

/** What tools leave in a checkout. It differs between machines, so it is never an input. */
export const LOCAL_STATE: readonly string[] = [
  "node_modules",
  ".venv",
  ".tox",
  ".mypy_cache",
  ".pytest_cache",
  ".ruff_cache",
  ".turbo",
  "*.egg-info",
  "*.tsbuildinfo",
];

/** The files that a build reads, by location. A build that runs on a copy of them can read nothing else. */
export class InputFiles {
  readonly #context: BuildContext;
  readonly #localState: readonly string[];
  readonly #withSecrets: boolean;
  readonly #files = new Map<string, PackageFile>();
  /** With those that two scans have listed. */
  readonly #listed: PackageFile[] = [];

  /** `localState` is left out of every folder, besides the default excludes. See `ScanOptions.withSecrets`. */
  constructor(context: BuildContext, localState = LOCAL_STATE, { withSecrets = false } = {}) {
    this.#withSecrets = withSecrets;
    this.#context = context;
    this.#localState = localState;
  }

  /** Adds a file, or what a folder holds, and returns the locations. Adds nothing if there is neither. */
  add(location: string, exclude: readonly string[] = [], wanted = (_path: string) => true): string[] {
    return this.#add(location, { exclude: [...this.#localState, ...exclude] }, wanted);
  }

  /** Like `add`, for a folder that nobody has named: what a .gitignore ignores is left out. */
  addUnignored(folder: string, exclude: readonly string[], wanted: (path: string) => boolean = () => true): string[] {
    // One scan may have kept a link that another has replaced by its target. What is there already wins.
    const earlier = new Set(this.locations());
    const parents = new Set([...earlier].flatMap((location) => [...ancestors(dirname(location))]));
    const isTaken = (location: string): boolean =>
      parents.has(location) || [...ancestors(location)].some((place) => earlier.has(place));
    const options = { exclude: [...this.#localState, ...exclude], unignored: true };
    return this.#add(folder, options, wanted, isTaken);
  }

  /** Adds files that the caller has found in `folder`. */
  addScanned(folder: string, files: readonly PackageFile[]): void {
    for (const file of files) {
      this.#listed.push(file);
      this.#files.set(join(folder, file.path), file);
    }
  }

  #add(
    location: string,
    options: ScanOptions,
    wanted: (path: string) => boolean,
    isTaken = (_location: string) => false,
  ): string[] {
    if (this.#files.has(location)) return [location];
    const isOne = isFile(location);
    if (!isOne && !isFolder(location)) return [];
    const source: Source = { from: location, to: "" };
    const { files } = this.#context.scanner.scan([source], { ...options, withSecrets: this.#withSecrets });
    return files
      .filter(({ path }) => wanted(path))
      .map((file) => {
        const place = isOne ? location : join(location, file.path);
        this.#listed.push(file);
        if (!isTaken(place)) this.#files.set(place, file);
        return place;
      });
  }

  /** Like `add`, for a path from `base` that may hold `*`, `**`, `?` and `[…]`. */
  addMatches(base: string, pattern: string, excludeIn = (_folder: string): string[] => []): string[] {
    const whole = resolveTyped(base, pattern);
    const parts = pattern.replaceAll("\\", "/").split("/");
    const firstWild = parts.findIndex((part) => /[*?[]/.test(part));
    if (firstWild === -1 || isFile(whole) || isFolder(whole)) return this.add(whole, excludeIn(whole));
    const folder = resolveTyped(base, parts.slice(0, firstWild).join("/"));
    const rest = `/${parts.slice(firstWild).join("/")}`;
    const matches = compilePatterns([rest]);
    // Spares walking the folders that cannot match.
    const first = parts[firstWild] as string;
    const others = first === "**" ? [] : ["/*/", `!/${first}/`];
    // A pattern such as `*.tfvars` asks for files that are left out by default.
    const exclude = [...others, `!${rest}`, ...this.#localState, ...excludeIn(folder)];
    // A link's target need not match the pattern itself.
    return this.#add(folder, { exclude, followLinks: true }, (path) => matches(path) === true);
  }

  /** Takes out the files for which `isUnwanted` holds. */
  remove(isUnwanted: (location: string) => boolean): void {
    for (const location of this.#files.keys()) if (isUnwanted(location)) this.#files.delete(location);
  }

  locations(): string[] {
    return [...this.#files.keys()];
  }

  /** Covers each file's content and its path from `base`. */
  async digest(base: string): Promise<string> {
    // The saved reads then know each by its content, and not only by its times.
    await this.#context.inspector.inspect(this.#listed);
    const files = [...this.#files].map(([location, file]) => ({ ...file, path: relativePath(base, location) }));
    return digestOf(files.map(withoutTokens), this.#context);
  }

  /**
   * Copies the files into `destination`, laid out as they are in the checkout, with room for `folders`. Returns the
   * function that says where a location is in the copy.
   */
  copyTo(destination: string, folders: readonly [string, ...string[]]): (location: string) => string {
    const top = commonFolder(folders[0], [...folders, ...this.#files.keys()]);
    const inCopy = (location: string): string => join(destination, relative(top, location));
    for (const folder of folders) mkdirSync(inCopy(folder), { recursive: true });
    for (const [location, file] of this.#files) copyFile(file, inCopy(location));
    return inCopy;
  }
}
