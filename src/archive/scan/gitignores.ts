import { dirname, join } from "node:path";
import { isWithin, relativePath } from "../../system/files/paths.ts";
import { decodeText, readIfExists } from "../../system/files/read.ts";
import { oncePer, remember } from "../../system/memo.ts";
import { compilePatterns, literalPattern } from "../patterns.ts";

const matcherOf = oncePer(compilePatterns);

/** The .gitignore files at and below `top`. They are read without git, so that an export of a commit gives the same. */
export class GitIgnores {
  readonly #top: string;
  readonly #patterns = new Map<string, readonly string[]>();

  constructor(top: string) {
    this.#top = top;
  }

  /** For the paths within `source`, of which folders end in `/`. Rules that ignore the source as a whole do not count. */
  within(source: string): (path: string) => boolean {
    const heedsTop = source === this.#top || (isWithin(this.#top, source) && !this.#ignores(source, true));
    const rules = heedsTop ? this : new GitIgnores(source);
    return (path) => rules.#ignores(join(source, path.replace(/\/$/, "")), path.endsWith("/"));
  }

  #ignores(location: string, isFolder: boolean): boolean {
    const path = relativePath(this.#top, location) + (isFolder ? "/" : "");
    return matcherOf(this.#patternsIn(dirname(location)))(path) === true;
  }

  /** Those of the folder and of the ones above it, as if they all stood in the top one's file. */
  #patternsIn(folder: string): readonly string[] {
    return remember(this.#patterns, folder, () => {
      const bytes = readIfExists(join(folder, ".gitignore"));
      const lines = bytes ? decodeText(bytes).split(/\r?\n/) : [];
      if (folder === this.#top) return lines;
      const [above, prefix] = [this.#patternsIn(dirname(folder)), literalPattern(relativePath(this.#top, folder))];
      const own = lines.filter((line) => line.trim() !== "" && !line.startsWith("#"));
      return own.length === 0 ? above : [...above, ...own.map((line) => below(prefix, line))];
    });
  }
}

function below(prefix: string, line: string): string {
  const [sign, pattern] = line.startsWith("!") ? ["!", line.slice(1)] : ["", line];
  const isAnchored = /\/./.test(pattern.trimEnd());
  return `${sign}${prefix}/${isAnchored ? pattern.replace(/^\//, "") : `**/${pattern}`}`;
}
