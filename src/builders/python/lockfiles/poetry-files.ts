import type { Pyproject } from "./pyproject.ts";

export interface PoetryConstraint {
  version?: string;
  extras?: string[];
  optional?: boolean;
  markers?: string;
  python?: string;
  platform?: string;
}

export type PoetryDependencies = Record<string, string | PoetryConstraint | (string | PoetryConstraint)[]>;

export interface PoetrySource {
  name: string;
  url?: string;
  priority?: string;
  secondary?: boolean;
}

/** `[tool.poetry]` */
export interface PoetryTable {
  dependencies?: PoetryDependencies;
  "dev-dependencies"?: PoetryDependencies;
  group?: Record<string, { dependencies?: PoetryDependencies; "include-groups"?: string[] }>;
  extras?: Record<string, string[]>;
  source?: PoetrySource[];
}

export type PoetryProject = Pyproject<{ poetry?: PoetryTable }>;

export interface PoetryPackage {
  name: string;
  version: string;
  "python-versions"?: string;
  /** These two came with format 2.1. */
  groups?: string[];
  markers?: string | Record<string, string>;
  files?: { hash: string }[];
  dependencies?: PoetryDependencies;
  extras?: Record<string, string[]>;
  source?: { type?: string; url: string; reference?: string; resolved_reference?: string; subdirectory?: string };
}

export interface PoetryLock {
  package: PoetryPackage[];
  metadata: {
    "lock-version"?: string;
    "python-versions"?: string;
    "content-hash"?: string;
    /** Where format 1 kept the hashes. */
    files?: Record<string, { hash: string }[]>;
  };
}
