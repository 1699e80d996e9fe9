import type { Inspector } from "../archive/manifest/inspector.ts";
import type { PackageFile } from "../archive/package-file.ts";
import type { ReadLog } from "../archive/reads/log.ts";
import type { Scanner } from "../archive/scan/scanner.ts";
import type { StartContext } from "../starts/examination.ts";
import type { ContainedPackage } from "../store/records/contents.ts";
import type { Versions } from "../store/records/pins.ts";
import type { NewScratchFolder } from "../system/files/scratch.ts";
import type { Package, SourcePackage, Workspace } from "../workspace/workspace.ts";
import type { Trace } from "./trace.ts";

/** What a builder may use while it works on one package. */
export interface BuildContext extends StartContext {
  workspace: Workspace;
  /** `--refresh`: trust no cached dependencies. */
  refresh: boolean;
  scanner: Scanner;
  inspector: Inspector;
  /** The folder is removed when the command ends. */
  scratchFolder: NewScratchFolder;
  /** Says what the package is waiting for: "installing dependencies". */
  status(detail: string): void;
  /** Says in one line what the builder decided by itself. */
  tell(message: string): void;
  /** Says that it will give files of about this size, so that idle time can go into getting ready to zip them. */
  expectOutput?(bytes: number): void;
}

/** What a package depends on: the one list that the store, the guard and `dev` work from. */
export interface Inputs {
  /**
   * All that decides the files, as JSON data that is the same on every machine. A store that has seen these values
   * answers without `run`. Undefined where `run` only lists files, which is as quick as asking.
   */
  values: unknown;
  /** Builders do not fill it themselves: see archive/reads/disk.ts. */
  reads: ReadLog;
  /** Why the rest may be incomplete, such as "its command lists no inputs". With a gap, the store records nothing. */
  gaps: readonly string[];
  /** Where the builder writes in the checkout. A change there is no edit. */
  output?: string | undefined;
}

/** How a builder lets the store pin versions. */
export interface Pinning {
  /** A hash of what asks for them. A pin holds until this changes. */
  key: string;
  /** The versions in a zip that was built before there were pins. */
  versionsIn(contents: readonly ContainedPackage[]): Versions;
  /** Call after `run`. */
  result(): Versions;
}

export interface Pinned {
  versions: Versions;
  /** Whether they are only those of the deployed zip, which may have been built of other requirements. */
  isGuess: boolean;
}

export interface PreparedBuild {
  inputs: Partial<Omit<Inputs, "reads">>;
  /** For a tool that says only afterwards what it read. `inputs` then holds the rest. */
  trace?: Trace;
  /** For a build whose inputs leave some versions open. */
  pinning?: Pinning | undefined;
  run(pinned?: Pinned): Promise<PackageFile[]>;
  /** After `run`: whether it overwrote this input with something that it made. */
  hasRewritten?(location: string): boolean;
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

/** For builders whose output is on the disk, where another package may take it. */
export interface Ordering {
  /** `packages` and their producers, in groups that each take output only from earlier groups. */
  inBuildOrder(packages: readonly Package[], workspace: Workspace): Package[][];
  producersOf(pkg: Package, workspace: Workspace): SourcePackage[];
  /** Makes sure that the disk holds what the sources make today. */
  updateOutput(pkg: SourcePackage, context: BuildContext, wasResolved: boolean): Promise<void>;
}

/** Its code is loaded only when a package needs it. */
export interface Builder<Options> {
  load(): Promise<PrepareBuild<Options>>;
  /** How many of its packages should be under way together, where that is more than usual. */
  atOnce?: number;
  /** Present for a builder that runs in the checkout, and so can change what others read. */
  ordering?(): Promise<Ordering>;
}
