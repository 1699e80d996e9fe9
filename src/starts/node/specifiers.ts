import { isAbsolute } from "node:path";
import { wildcardMatcher } from "../../system/wildcard.ts";

/** "@scope/name" of "@scope/name/sub/path". */
export function packageNameOf(specifier: string): string {
  return /^(@[^/]+\/)?[^/]*/.exec(specifier)?.[0] ?? specifier;
}

/** Whether one of `patterns`, in which `*` is a wildcard, names the package that `specifier` is in. */
export function isListed(patterns: readonly string[], specifier: string): boolean {
  return wildcardMatcher(patterns.flatMap((pattern) => [pattern, `${pattern}/*`]))(specifier);
}

/** As ".prisma/client" is: no package's name starts with a dot, so generators use such folders of node_modules. */
export function isGenerated(specifier: string): boolean {
  return /^\.\w/.test(specifier);
}

export function isPath(specifier: string): boolean {
  return /^\.\.?(\/|$)/.test(specifier) || isAbsolute(specifier);
}
