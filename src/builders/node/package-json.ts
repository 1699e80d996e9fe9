import { join } from "node:path";
import { isFile } from "../../system/files/lookup.ts";
import { parseFile } from "../inputs/text-files.ts";

export type Ranges = Record<string, string>;

/** The four lists of dependencies, as package.json and most lockfiles have them. */
export interface Dependent {
  dependencies?: Ranges;
  devDependencies?: Ranges;
  optionalDependencies?: Ranges;
  peerDependencies?: Ranges;
}

/** What we read of a package.json. */
export interface PackageJson extends Dependent {
  name?: string;
  version?: string;
  license?: string | { type?: string } | null;
  peerDependenciesMeta?: Record<string, { optional?: boolean }>;
  type?: string;
  /** Paths; but `false` is in use too. */
  main?: unknown;
  module?: unknown;
  imports?: unknown;
  exports?: unknown;
  sideEffects?: unknown;
  tsconfig?: string;
  files?: string[];
  bin?: string | Record<string, string>;
  scripts?: Record<string, string>;
  os?: string | string[];
  cpu?: string | string[];
  libc?: string | string[];
  packageManager?: string;
  devEngines?: { packageManager?: { name?: string } };
  workspaces?: string[] | { packages?: string[] };
  overrides?: unknown;
  resolutions?: Ranges;
  patchedDependencies?: Ranges;
  pnpm?: PnpmSettings;
  /** How npm, Bun and Yarn list the dependencies whose install scripts may run. */
  allowScripts?: unknown;
  trustedDependencies?: string[];
  dependenciesMeta?: Record<string, { built?: boolean }>;
}

/** In package.json up to pnpm 10, and in pnpm-workspace.yaml from 10.5. */
export interface PnpmSettings {
  patchedDependencies?: Ranges;
  [setting: string]: unknown;
}

/** The package.json in `folder`; an empty one if there is none. */
export function packageJsonIn(folder: string): PackageJson {
  const location = join(folder, "package.json");
  return isFile(location) ? parseFile<PackageJson>(location, parseJson) : {};
}

/** Drops each null, which npm and esbuild take for a field that is not set. In `exports` and `imports` it has a meaning. */
export function parseJson(text: string): unknown {
  const fields = Object.entries(JSON.parse(text) as object);
  return Object.fromEntries(fields.filter(([, value]) => value !== null));
}

export function rangesOf(dependent: Dependent): [name: string, range: string][] {
  const { peerDependencies, devDependencies, dependencies, optionalDependencies } = dependent;
  return Object.entries({ ...peerDependencies, ...devDependencies, ...dependencies, ...optionalDependencies });
}

export function licenseOf({ license }: PackageJson): string | null {
  const name = typeof license === "object" ? license?.type : license;
  return typeof name === "string" ? name : null;
}
