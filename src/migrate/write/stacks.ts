// The stacks that init adds: their names, and their packages.

import { wildcardMatcher } from "../../system/wildcard.ts";
import { freeName } from "../packages/naming.ts";
import type { ConfigDraft } from "./config-draft.ts";

const SAYS_NOTHING =
  /^(\.\.?|terraform|terragrunt|tofu|tf|infra|infrastructure|iac|envs?|environments?|live|stacks?)$/i;

/** For each path from the workspace, the fewest last folders that tell it from the others and from `known`. */
export function stackNames(paths: readonly string[], known: readonly string[], taken: readonly string[]): string[] {
  const all = [...paths, ...known].map((path) => path.split("/"));
  const isShared = (word: string): boolean => all.length > 1 && all.every((words) => words.includes(word));
  const telling = all.map((words) => {
    const own = words.filter((word) => !isShared(word));
    return [own.filter((word) => !SAYS_NOTHING.test(word)), own, words].find(({ length }) => length > 0) as string[];
  });
  const nameOf = (words: string[], count: number): string =>
    words
      .slice(-count)
      .join("-")
      .replace(/[^\w-]+/g, "-")
      .replace(/^[_-]+/, "") || "stack";
  const longest = Math.max(...telling.map(({ length }) => length));
  let count = 1;
  while (count < longest && new Set(telling.map((words) => nameOf(words, count))).size < all.length) count++;
  const names = [...taken];
  for (const words of telling.slice(0, paths.length))
    names.push(freeName(nameOf(words, count), (name) => names.includes(name)));
  return names.slice(taken.length);
}

/**
 * Narrows each new stack to the packages that its root module reads, and adds to an older stack's list what it lacks.
 * `used` has no entry for a stack of which that is not known.
 */
export function listPackages(draft: ConfigDraft, used: ReadonlyMap<string, string[]>, fresh: readonly string[]): void {
  const { stacks = {}, packages } = draft.parse().config;
  for (const [stack, names] of used) {
    const path = ["stacks", stack, "packages"];
    const listed = stacks[stack]?.packages;
    if (listed === undefined) {
      if (fresh.includes(stack) && names.length < Object.keys(packages).length) draft.add(path, names);
    } else if (!listed.some((pattern) => pattern.startsWith("!"))) {
      for (const name of names) if (!wildcardMatcher(listed)(name)) draft.append(path, name);
    }
  }
}
