import { rmSync } from "node:fs";
import { join } from "node:path";
import type { PackageFile } from "../../archive/package-file.ts";
import { isFolder } from "../../system/files/lookup.ts";
import type { BuildContext } from "../builder.ts";
import { digestOf } from "../inputs/package-files.ts";

/** A checked folder of the cache. Nothing may write to it. */
export interface Installed {
  folder: string;
  files: PackageFile[];
}

/** How to tell that a folder of the cache still has what was installed. `Summary` is kept beside it, as JSON. */
export interface Checker<Summary, Result> {
  summarize(folder: CachedFolder, context: BuildContext): Promise<Summary>;
  /** Undefined if the folder has changed. */
  open(folder: CachedFolder, summary: Summary, context: BuildContext): Promise<Result | undefined>;
}

/** For a user that needs every file. */
export const WHOLE: Checker<string, Installed> = {
  summarize: (folder, context) => digestOf(folder.files, context),
  open: async ({ location, files }, digest, context) =>
    (await digestOf(files, context)) === digest ? { folder: location, files } : undefined,
};

/** What an installer made, as it is now. */
export class CachedFolder {
  readonly location: string;
  readonly #executables: ReadonlySet<string>;
  readonly #context: BuildContext;
  readonly #isScratch: boolean;
  #files: PackageFile[] | undefined;

  /** The cache is in the checkout, whose file system may not keep executable bits: `executables` says who has them. */
  constructor(location: string, executables: readonly string[], context: BuildContext, { isScratch = false } = {}) {
    this.location = location;
    this.#executables = new Set(executables);
    this.#context = context;
    this.#isScratch = isScratch;
  }

  get files(): PackageFile[] {
    this.#files ??= this.list("");
    return this.#files;
  }

  /** The files in `inner`, which is "" or ends in `/`, by their paths from there. See `ScanOptions` for the rest. */
  list(
    inner: string,
    { exclude = [], temporary = this.#isScratch }: { exclude?: string[]; temporary?: boolean } = {},
  ): PackageFile[] {
    const from = join(this.location, inner);
    if (!isFolder(from)) return [];
    const options = { noDefaults: true, keepLinks: ["*"], exclude, temporary };
    return this.#context.scanner
      .scan([{ from, to: "" }], options)
      .files.map((file) =>
        file.executable === this.#executables.has(inner + file.path) ? file : { ...file, executable: !file.executable },
      );
  }

  discard(): void {
    rmSync(this.location, { recursive: true, force: true });
  }
}
