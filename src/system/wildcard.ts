import picomatch from "picomatch";

const STAR_CROSSES_SLASHES = { bash: true, dot: true, fastpaths: false, strictSlashes: true };

/** Patterns come from the config, so there are few, and some are tried on every import of a bundle. */
const compiled = new Map<string, RegExp>();

/** Matches a whole text against `patterns`, in which `*` stands for anything, slashes too, and all else for itself. */
export function wildcardMatcher(patterns: readonly string[]): (text: string) => boolean {
  return (text) => patterns.some((pattern) => (pattern.includes("*") ? compile(pattern).test(text) : pattern === text));
}

function compile(pattern: string): RegExp {
  const expression =
    compiled.get(pattern) ??
    picomatch.makeRe(pattern.replace(/\*+/g, "*").replace(/[^\w*/]/g, "\\$&"), STAR_CROSSES_SLASHES);
  compiled.set(pattern, expression);
  return expression;
}
