import { parseFile } from "../shared/text-files.ts";

type Ranges = Record<string, string>;

/** What we read of a package.json. */
export interface PackageJson {
  name?: string;
  type?: string;
  /** Paths; but `false` is in use too. */
  main?: unknown;
  module?: unknown;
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
  return parseFile<PackageJson>(location, parseJson);
}

/** Drops each null, which npm and esbuild take for a field that is not set. */
export function parseJson(text: string): unknown {
  return JSON.parse(text, (_key, value: unknown) => value ?? undefined);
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
