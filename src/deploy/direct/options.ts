import type { RepositoryOptions } from "../../releases/choose/repository.ts";
import type { DeployOptions } from "../deploy.ts";

export interface DirectOptions extends DeployOptions, RepositoryOptions {
  /** Names of packages, in which * is a wildcard. Default: all that list their functions. */
  names?: readonly string[] | undefined;
  /** Deploy this release, and build nothing. */
  release?: string | undefined;
  /** Refuse to change a function's code. */
  onlyShifts?: boolean | undefined;
}
