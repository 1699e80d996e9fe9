import { remember } from "./memo.ts";

/** Patterns come from the config, so there are few, and some are tried on every import of a bundle. */
const compiled = new Map<string, RegExp>();

/** Matches a whole text against `patterns`, in which `*` stands for anything, slashes too, and all else for itself. */
export function wildcardMatcher(patterns: readonly string[]): (text: string) => boolean {
  return (text) => patterns.some((pattern) => (pattern.includes("*") ? compile(pattern).test(text) : pattern === text));
}

function compile(pattern: string): RegExp {
  return remember(
    compiled,
    pattern,
    () => new RegExp(`^${pattern.replace(/[^\w*]/g, "\\$&").replace(/\*+/g, ".*")}$`, "s"),
  );
}
