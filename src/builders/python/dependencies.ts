import type { Target } from "../../aws/lambda/runtimes.ts";
import type { OptionsOf } from "../../workspace/builders/options.ts";
import type { BuildContext } from "../builder.ts";
import type { Distribution } from "./distributions.ts";
import type { InstallerInputs } from "./inputs.ts";
import type { Index, Requirement } from "./requirements/requirement.ts";
import type { Settings } from "./settings/settings.ts";

export type PythonOptions = OptionsOf<"python">;

export const LOCKFILES = ["uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock", "pylock.toml"] as const;

export const PYPI = "https://pypi.org/simple";

/** The package that dependencies are read for. */
export interface Consumer {
  options: PythonOptions;
  target: Target;
  context: BuildContext;
}

/** What one run of the installer installs. */
export interface Batch {
  lines: Requirement[];
  /** The only indexes to ask, in order. `PYPI` stands for the machine's default one. Empty: the installer's own. */
  indexes: Index[];
  /** The URLs of each package's wheels, from a lockfile that has them. No index is asked then. */
  wheels?: Record<string, string[]>;
}

/** What a package asks to have installed. */
export interface Dependencies {
  /** A lockfile names every package, so the installer resolves nothing. */
  origin: "requirements" | "lockfile" | "uv.lock";
  /** The files that say so. They may hold tokens, and a function has no use for them. */
  files: string[];
  /** Where the installer runs, and finds its configuration. */
  folder: string;
  isEmpty: boolean;
  /** Where the build back end of a local project comes from. As for `Batch.indexes`. */
  buildIndexes: Index[];
  /** Adds what decides the installed files, which is the same for all packages that ask for the same. */
  addTo(inputs: InstallerInputs): void;
  /** Called only to install. */
  batches(): Promise<Batch[]>;
  /** Throws if what was installed shows that the lockfile is out of date. */
  check?(installed: readonly Distribution[]): void;
}

/** All that an install depends on, besides the platform. */
export interface Request {
  dependencies: Dependencies;
  settings: { uv: Settings; pip: Settings };
  inputs: InstallerInputs;
}
