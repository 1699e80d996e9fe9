import { isBuiltin } from "node:module";
import { posix } from "node:path";
import type { Program } from "acorn";
import type { PackageFile } from "../../../archive/package-file.ts";
import { bytesOf } from "../../../archive/read-file.ts";
import { isPath } from "../specifiers.ts";
import { type Load, loadsIn } from "./loads.ts";
import { parseCode } from "./syntax.ts";

/** A load that leads to no file of the tree. `when` counts the loads on the way to it too. */
export interface OutwardLoad extends Load {
  importer: string;
}

const ENDINGS = ["", ".js", ".json", ".node", "/index.js", "/index.json", "/index.node", "/package.json"];

/** Files that are shipped as they are, read as Node would load them. */
export class FileTree {
  readonly #files: Map<string, PackageFile>;
  readonly #programs = new Map<string, Program | undefined>();

  constructor(files: readonly PackageFile[]) {
    this.#files = new Map(files.map((file) => [file.path, file]));
  }

  /** The file that `require` finds for a path, or a link on the way to it. */
  find(path: string): string | undefined {
    const files = ENDINGS.map((ending) => posix.normalize(path + ending));
    const folders = path.split("/").map((_, index, parts) => parts.slice(0, index).join("/"));
    return (
      files.find((each) => this.#files.has(each)) ?? folders.find((each) => this.#files.get(each)?.kind === "link")
    );
  }

  textOf(path: string): string {
    const file = this.#files.get(path);
    return file?.kind === "file" ? bytesOf(file).toString() : "";
  }

  programOf(path: string): Program | undefined {
    if (!this.#programs.has(path)) {
      const isCode = /\.[cm]?js$/.test(path) && this.#files.get(path)?.kind === "file";
      this.#programs.set(path, isCode ? parseCode(this.textOf(path)) : undefined);
    }
    return this.#programs.get(path);
  }

  /** Follows relative imports from `start`, except where a failure is caught. */
  follow(start: readonly string[]): { files: string[]; outward: OutwardLoad[] } {
    const reached = new Map<string, Load["when"]>(start.map((path) => [path, "always"]));
    const outward: OutwardLoad[] = [];
    for (const [importer, outer] of reached) {
      const program = this.programOf(importer);
      for (const { specifier, when: inner } of program ? loadsIn(program) : []) {
        if (inner === "caught" || isBuiltin(specifier) || /^(\w+:|\/|#)/.test(specifier)) continue;
        const when = outer === "always" ? inner : outer;
        const path = posix.join(posix.dirname(importer), specifier.replace(/\?.*/, ""));
        const found = isPath(specifier) ? this.find(path) : undefined;
        if (found === undefined) outward.push({ importer, specifier, when });
        else if (!reached.has(found) || (when === "always" && reached.get(found) !== when)) {
          // Set anew, so that the loop comes to it again.
          reached.delete(found);
          reached.set(found, when);
        }
      }
    }
    return { files: [...reached.keys()], outward };
  }
}
