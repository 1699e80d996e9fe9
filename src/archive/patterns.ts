import ignore from "ignore";

/** Left out of every package, at any depth, unless `!pattern` brings them back. Plain names, with `*` only. */
export const DEFAULT_EXCLUDES: readonly string[] = [
  ".git",
  ".terraform",
  ".terragrunt-cache",
  ".lambda-ship",
  ".lambda-ship.*",
  "*.tfstate*",
  "*.tfvars",
  "*.tfvars.json",
  ".env",
  ".env.*",
  ".npmrc",
  ".netrc",
  ".pypirc",
  "__pycache__",
  ".DS_Store",
];

// One expression for the names is many times faster than the general matcher, and most packages need no more.
const DEFAULT_NAMES = new RegExp(
  `^(?:${DEFAULT_EXCLUDES.map((name) => name.replaceAll(".", "\\.").replaceAll("*", ".*")).join("|")})$`,
  "s",
);

export function isExcludedByDefault(name: string): boolean {
  return DEFAULT_NAMES.test(name);
}

/** True if the patterns select the path, false if a `!pattern` deselects it, else undefined. Folders end in `/`. */
export type Matcher = (path: string) => boolean | undefined;

/** Compiles patterns in gitignore syntax. Case always counts, so that every machine selects the same files. */
export function compilePatterns(patterns: readonly string[]): Matcher {
  if (patterns.length === 0) return () => undefined;
  const rules = ignore({ ignorecase: false, allowRelativePaths: true }).add(patterns);
  return (path) => {
    const { ignored, unignored } = rules.test(path);
    return ignored || unignored ? ignored : undefined;
  };
}
