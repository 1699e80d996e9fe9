import { posix } from "node:path";
import dockerignore from "@balena/dockerignore";

interface Rule {
  pattern: string;
  isException: boolean;
  matches(path: string): boolean;
}

/** The rules of a `.dockerignore`. Paths are relative to the context. */
export class IgnoreRules {
  readonly #rules: Rule[];

  constructor(text: string) {
    const lines = text.split("\n").filter((line) => !line.startsWith("#") && line.trim() !== "");
    this.#rules = lines.map((line) => {
      const pattern = posix.normalize(line.replace(/^\s*!/, "").trim()).replace(/^\/|\/$/g, "");
      // One matcher for each line: given them all, the library loses what is deep inside a match of `**/name`.
      const matcher = dockerignore({ ignorecase: false }).add(`/${pattern}`);
      return { pattern, isException: /^\s*!/.test(line), matches: (path) => matcher.ignores(path) };
    });
  }

  /** The patterns of the `!` lines. */
  get exceptions(): string[] {
    return this.#rules.flatMap(({ pattern, isException }) => (isException ? pattern : []));
  }

  /** The last line that matches the path, or a folder that it is in, decides. */
  ignores(path: string): boolean {
    const paths = path.split("/").map((_, index, names) => names.slice(0, index + 1).join("/"));
    return this.#rules.findLast(({ matches }) => paths.some(matches))?.isException === false;
  }

  /** Whether a `!` line could bring back something inside an ignored folder. */
  mayKeepInside(folder: string): boolean {
    return this.exceptions.some((pattern) => {
      const fixed = pattern.replace(/[*?[\\].*/, "");
      return fixed.startsWith(`${folder}/`) || (/\*\*|[*?[\\].*\//.test(pattern) && `${folder}/`.startsWith(fixed));
    });
  }
}
