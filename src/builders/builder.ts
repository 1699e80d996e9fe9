import type { Inspector } from "../archive/manifest/inspector.ts";
import type { PackageFile } from "../archive/package-file.ts";
import type { ContainedPackage, LayerImport } from "../store/records/contents.ts";
import type { ErrorCode, WarningCode } from "../system/codes.ts";
import type { NewScratchFolder } from "../system/files/scratch.ts";
import type { SourcePackage, Workspace } from "../workspace/workspace.ts";
import type { InputPaths, PackageScanner } from "./input-paths.ts";
import type { Trace } from "./trace.ts";

/** What a builder may use while it works on one package. */
export interface BuildContext {
  workspace: Workspace;
  /** `.lambda-ship/cache`. Keep each entry directly inside a subfolder of it: gc drops entries by their mtime. */
  cacheDir: string;
  /** `--refresh`: trust no cached dependencies. */
  refresh: boolean;
  /** `build --check`: add nothing to the cache. */
  writesNothing: boolean;
  scanner: PackageScanner;
  /** Present under `dev`, which watches these paths. What `scanner` is asked for is added; the builder adds the rest. */
  paths?: InputPaths | undefined;
  inspector: Inspector;
  /** The folder is removed when the command ends. */
  scratchFolder: NewScratchFolder;
  /** Says what the package is waiting for: "installing dependencies". */
  status(detail: string): void;
  /** Says in one line what the builder decided by itself. */
  tell(message: string): void;
  /** Says that it will give files of about this size, so that idle time can go into getting ready to zip them. */
  expectOutput?(bytes: number): void;
  /** Notes an import that only a layer can satisfy, so that `check` can hold it against the plan's layers. */
  expectInLayer?(wanted: LayerImport): void;
  /** The package's name is added, and a repeated warning is dropped. */
  warn(code: WarningCode, message: string): void;
  /** Like `warn`, for what is true of this disk only, and so is no part of a record. */
  warnOfCheckout(code: WarningCode, message: string): void;
  /** Whether the package lists `code` under `allow`. */
  allows(code: ErrorCode | WarningCode): boolean;
}

export interface PreparedBuild {
  /**
   * Everything that decides the files, as JSON data that is the same on every machine. A store that has seen these
   * inputs answers without `run`. Left out when `run` is cheap, or when its inputs are not known.
   */
  inputs?: unknown;
  /** For a tool that says only afterwards what it read. `inputs` then holds the rest. */
  trace?: Trace;
  run(): Promise<PackageFile[]>;
  /** Refuses files that would not start. It is not called for files that have passed before. */
  check?(files: readonly PackageFile[]): Promise<void>;
  /** After `run`: the dependencies among the files, for a builder that knows more of them than they say themselves. */
  contents?(): Promise<ContainedPackage[]>;
}

/** What a builder does first in every build: it reads its inputs, and runs nothing yet. */
export type PrepareBuild<Options> = (
  pkg: SourcePackage,
  context: BuildContext,
  options: Options,
) => Promise<PreparedBuild>;
