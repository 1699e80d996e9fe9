import ignore, { type Ignore } from "ignore";
import { ruleFor } from "./left-out.ts";

/** True if the patterns select the path, false if a `!pattern` deselects it, else undefined. Folders end in `/`. */
export type Matcher = (path: string) => boolean | undefined;

/** Compiles patterns in gitignore syntax. Case always counts, so that every machine selects the same files. */
export function compilePatterns(patterns: readonly string[]): Matcher {
  if (patterns.length === 0) return () => undefined;
  let rules: Ignore | undefined;
  return (path) => {
    // Many are never asked, as when a source is one file.
    rules ??= ignore({ ignorecase: false, allowRelativePaths: true }).add(patterns);
    const { ignored, unignored } = rules.test(path);
    return ignored || unignored ? ignored : undefined;
  };
}

/** The gitignore pattern for exactly this path. */
export function literalPattern(path: string): string {
  return `/${path.replace(/[\\*?[\]]| $/g, "\\$&")}`;
}

export function isExcludedByDefault(name: string): boolean {
  return ruleFor(name, name, false) !== undefined;
}

/**
 * Whether `exclude` asks for a file that is left out by default. Only a `!pattern` that names it does: `!.env` or
 * `!*.tfvars`, but not `!src/**` or `!*.json`. Folders end in `/`.
 */
export function compileKept(exclude: readonly string[]): (path: string) => boolean {
  const naming = exclude
    .map((pattern) => pattern.replace(/(?<=[^!])\/\*{1,2}$/, "/"))
    .filter((pattern) => {
      const last = pattern.replace(/^!|\/$/g, "").replace(/.*\//, "");
      const hasWildcard = /(?<!\\)[*?[]/.test(last);
      return hasWildcard
        ? ["", "x"].some((filler) => isExcludedByDefault(last.replaceAll("*", filler)))
        : pattern[0] === "!";
    });
  const matches = compilePatterns(naming);
  return (path) => matches(path) === false;
}
