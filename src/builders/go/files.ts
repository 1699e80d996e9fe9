import { type Dirent, mkdirSync, realpathSync } from "node:fs";
import { basename, join, relative } from "node:path";
import picomatch from "picomatch";
import type { PackageFile } from "../../archive/package-file.ts";
import { compilePatterns, isExcludedByDefault, type Matcher } from "../../archive/patterns.ts";
import { listFolder } from "../../archive/reads/disk.ts";
import { ShipError } from "../../system/errors.ts";
import { commonFolder, isFile, isFolder, show } from "../../system/files/lookup.ts";
import { relativePath } from "../../system/files/paths.ts";
import { quote } from "../../system/text.ts";
import type { BuildContext } from "../builder.ts";
import { isClutter } from "../ignored/rules.ts";
import { copyFile, digestOf } from "../inputs/package-files.ts";

/** Go never embeds the first four. No program depends on the others, which differ between checkouts. */
const NEVER_EMBEDDED = /^\.(git|hg|svn|bzr)$|^(\.DS_Store|Thumbs\.db|__pycache__|\.lambda-ship.*|\..*\.sw[a-p])$/;

/** The files that a Go build reads, by location. It runs on a copy of them, so it can read nothing else. */
export class GoFiles {
  readonly #source: string;
  readonly #exclude: Matcher;
  readonly #context: BuildContext;
  readonly #files = new Map<string, PackageFile>();

  constructor(source: string, exclude: readonly string[], context: BuildContext) {
    this.#source = source;
    this.#exclude = compilePatterns(exclude);
    this.#context = context;
  }

  /** Returns whether there is such a file. */
  add(location: string): boolean {
    if (this.#files.has(location)) return true;
    if (!isFile(location)) return false;
    const { files } = this.#context.scanner.scan([{ from: location, to: "" }], { noDefaults: true });
    for (const file of files) this.#files.set(location, { ...file, executable: false });
    return true;
  }

  /** Adds what `//go:embed pattern` takes from a package's folder. */
  addEmbedded(folder: string, pattern: string): void {
    const takesHidden = pattern.startsWith("all:");
    const visit = (location: string, parts: readonly string[]): void => {
      const [part, ...rest] = parts;
      if (part === undefined && !isFolder(location)) this.add(location);
      // Another module's files are not embedded.
      if (!isFolder(location) || (location !== folder && this.add(join(location, "go.mod")))) return;
      if (part !== undefined && !/[*?[\\]/.test(part)) {
        visit(join(location, part), rest);
        return;
      }
      const matches = picomatch(part?.replace("[!", "[\\!") ?? "*", {
        dot: true,
        nobrace: true,
        noext: true,
        nonegate: true,
      });
      // Inside a folder that is embedded whole, Go skips links and, without "all:", hidden names.
      const isTaken = (entry: Dirent): boolean =>
        part === undefined
          ? !entry.isSymbolicLink() && (takesHidden || !/^[._]/.test(entry.name))
          : matches(entry.name);
      for (const { name } of listFolder(location).filter(isTaken)) {
        if (this.#mayEmbed(join(location, name))) visit(join(location, name), rest);
      }
    };
    visit(folder, pattern.replace(/^all:/, "").split("/"));
  }

  locations(): Iterable<string> {
    return this.#files.keys();
  }

  /** Whether git ignores the file, and `exclude` does not keep it. */
  isLocal(location: string): boolean {
    return (
      this.#context.scanner.git.outermostIgnored(location) === location && this.#exclude(basename(location)) !== false
    );
  }

  /** Covers each file's content and its path from the source. */
  digest(): Promise<string> {
    const files = [...this.#files].map(([location, file]) => ({ ...file, path: relativePath(this.#source, location) }));
    return digestOf(files, this.#context);
  }

  /** Lays the files out in `folder` as they are in the checkout. Returns the function that says where one is there. */
  copyTo(folder: string, main: string): (location: string) => string {
    // Go compares the paths in go.work with its real working folder, and on macOS the temporary one is behind a link.
    const destination = realpathSync.native(folder);
    const top = commonFolder(main, this.#files.keys());
    const inCopy = (location: string): string => join(destination, relative(top, location));
    mkdirSync(inCopy(main), { recursive: true });
    for (const [location, file] of this.#files) copyFile(file, inCopy(location));
    return inCopy;
  }

  /** A file that no zip gets by default is neither slipped into the binary nor left out of it in silence. */
  #mayEmbed(location: string): boolean {
    const name = basename(location);
    if (NEVER_EMBEDDED.test(name) || (isClutter(name) && this.isLocal(location))) return false;
    if (!isExcludedByDefault(name)) return true;
    const isExcluded = this.#exclude(isFolder(location) ? `${name}/` : name);
    if (isExcluded !== undefined) return !isExcluded;
    throw new ShipError({
      code: "embed-excluded",
      message: `go build would embed ${show(location)}, which may hold secrets`,
      fix: `move it; or add ${quote(name)} to exclude to build without it, or ${quote(`!${name}`)} to embed it`,
    });
  }
}
