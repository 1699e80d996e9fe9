import { parseFile } from "../shared/text-files.ts";

type Ranges = Record<string, string>;

/** What we read of a package.json. */
export interface PackageJson {
  name?: string;
  type?: string;
  main?: string;
  module?: string;
  imports?: unknown;
  exports?: unknown;
  scripts?: Record<string, string>;
  dependencies?: Ranges;
  optionalDependencies?: Ranges;
  peerDependencies?: Ranges;
  os?: string | string[];
  cpu?: string | string[];
  libc?: string | string[];
  pnpm?: object;
}

export function readPackageJson(location: string): PackageJson {
  return parseFile<PackageJson>(location, JSON.parse);
}

/** "@scope/name" of "@scope/name/sub/path". */
export function packageNameOf(specifier: string): string {
  return /^(@[^/]+\/)?[^/]*/.exec(specifier)?.[0] ?? specifier;
}

/** Whether one of `patterns`, in which `*` is a wildcard, names the package that `specifier` is in. */
export function isListed(patterns: readonly string[], specifier: string): boolean {
  return patterns.some((pattern) => {
    const literals = pattern.split("*").map((literal) => literal.replace(/[^\w]/g, "\\$&"));
    return new RegExp(`^${literals.join(".*")}(/|$)`).test(specifier);
  });
}
