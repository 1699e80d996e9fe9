import type { Pyproject } from "./pyproject.ts";

export interface Edge {
  name: string;
  extra?: string[];
}

/** The keys by which uv.lock and `[tool.uv.sources]` say where a package comes from. */
export type Origin = Partial<
  Record<"registry" | "editable" | "directory" | "virtual" | "path" | "git" | "url" | "index", string>
>;

/** A requirement as uv.lock remembers it. */
export interface Recorded extends Origin {
  name: string;
  extras?: string[];
  specifier?: string;
  marker?: string;
}

export interface UvPackage {
  name: string;
  version?: string;
  source?: Origin;
  dependencies?: Edge[];
  "optional-dependencies"?: Record<string, Edge[]>;
  "dev-dependencies"?: Record<string, Edge[]>;
  metadata?: { "requires-dist"?: Recorded[]; "requires-dev"?: Record<string, Recorded[]> };
}

export interface UvLock {
  version: number;
  "requires-python": string;
  "supported-markers": string[];
  conflicts: unknown;
  manifest: { overrides?: Recorded[]; constraints?: Recorded[] };
  package: UvPackage[];
}

export interface UvSource
  extends Origin,
    Partial<Record<"rev" | "tag" | "branch" | "marker" | "extra" | "group", string>> {
  workspace?: boolean;
}

export type UvProject = Pyproject<{
  uv?: {
    sources?: Record<string, UvSource | UvSource[]>;
    index?: { name?: string; url?: string }[];
    "dev-dependencies"?: string[];
    "override-dependencies"?: unknown[];
    "constraint-dependencies"?: unknown[];
  };
}>;

/** The folder of a project on disk, relative to the lockfile. */
export function folderOf(origin: Origin | undefined): string | undefined {
  return origin?.editable ?? origin?.virtual ?? origin?.directory;
}
