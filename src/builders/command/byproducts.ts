import { join } from "node:path";
import { Cache } from "../../system/files/cache.ts";
import { writtenAt } from "../../system/files/lookup.ts";
import { relativePath } from "../../system/files/paths.ts";
import { sha256 } from "../../system/hash.ts";
import type { BuildContext } from "../builder.ts";

const LABEL = "byproducts 1";

/** The files that commands have made in their source, beside the output. As inputs, they would make each run cause the next. */
export class Byproducts {
  readonly #folder: string;
  readonly #context: BuildContext;
  readonly #state: Cache;
  readonly #entry: string;

  constructor(folder: string, context: BuildContext) {
    this.#folder = folder;
    this.#context = context;
    this.#state = new Cache(context.workspace.stateDir);
    this.#entry = `outputs/${sha256(relativePath(context.workspace.root, folder))}.byproducts`;
  }

  /** Takes a path from the source. A file that has been edited or added to git since is the user's. */
  recall(): (path: string) => boolean {
    const versions = new Map(this.#state.read<[string, string][]>(this.#entry, LABEL)?.value);
    return (path) => {
      if (!versions.has(path)) return false;
      const location = join(this.#folder, path);
      return versions.get(path) === writtenAt(location) && this.#context.scanner.git.statusOf(location) !== "tracked";
    };
  }

  /** Notes the files that `list` has gained once `work` is over. */
  async during<T>(list: () => string[], work: () => Promise<T>): Promise<T> {
    const pathsNow = (): string[] => list().map((location) => relativePath(this.#folder, location));
    const isByproduct = this.recall();
    const sources = new Set(pathsNow().filter((path) => !isByproduct(path)));
    try {
      return await work();
    } finally {
      const made = pathsNow().filter((path) => !sources.has(path));
      this.#state.write(
        this.#entry,
        LABEL,
        made.map((path) => [path, writtenAt(join(this.#folder, path))]),
      );
    }
  }
}
