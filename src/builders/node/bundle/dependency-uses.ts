import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { mayHaveUses } from "../../../starts/node/code/hints.ts";
import type { RuntimeUse } from "../../../starts/node/code/uses.ts";
import type { BuildContext } from "../../builder.ts";
import type { NodeModules } from "../install/modules.ts";

const LABEL = "uses 1";

export interface FileUses {
  uses: RuntimeUse[];
  /** Whether it asks if there is a `__dirname`, and so expects to be bundled at times. */
  asksFirst: boolean;
}

const byInstall = new WeakMap<NodeModules, DependencyUses>();

/** What the files of an install need at run time. An install never changes, so each file is looked at once. */
export class DependencyUses {
  readonly #folder: string;
  readonly #entry: string;
  /** By path within the install. Null for a file that needs nothing. */
  readonly #known: Record<string, FileUses | null>;
  #isSaved = true;

  private constructor({ folder }: NodeModules, { cache }: BuildContext) {
    this.#folder = folder;
    this.#entry = `uses/${basename(folder)}`;
    this.#known = cache.read<Record<string, FileUses | null>>(this.#entry, `${LABEL} ${folder}`)?.value ?? {};
  }

  static of(install: NodeModules, context: BuildContext): DependencyUses {
    const uses = byInstall.get(install) ?? new DependencyUses(install, context);
    byInstall.set(install, uses);
    return uses;
  }

  async ofFiles(locations: readonly string[], context: BuildContext): Promise<Map<string, FileUses>> {
    const found = new Map<string, FileUses>();
    for (const location of locations) {
      const path = location.slice(this.#folder.length);
      if (this.#known[path] === undefined) {
        this.#known[path] = await usesOfFile(location);
        this.#isSaved = false;
      }
      if (this.#known[path]) found.set(location, this.#known[path]);
    }
    if (!this.#isSaved) context.cache.write(this.#entry, `${LABEL} ${this.#folder}`, this.#known);
    this.#isSaved = true;
    return found;
  }
}

export async function usesOfFile(location: string): Promise<FileUses | null> {
  const text = /\.[cm]?js$/.test(location) ? readFileSync(location, "utf8") : "";
  if (!mayHaveUses(text)) return null;
  const [{ parseCode }, { usesIn }] = await Promise.all([
    import("../../../starts/node/code/syntax.ts"),
    import("../../../starts/node/code/uses.ts"),
  ]);
  const program = parseCode(text);
  // What cannot be read might do anything.
  const uses: RuntimeUse[] = program ? usesIn(program).uses : [{ kind: "computed" }];
  const distinct = [...new Map(uses.map((use) => [JSON.stringify(use), use])).values()];
  return uses.length > 0 ? { uses: distinct, asksFirst: /typeof __dirname/.test(text) } : null;
}
