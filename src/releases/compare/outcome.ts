import type { Baseline } from "./baseline.ts";
import type { PackageReport } from "./package-report.ts";

/** What a command that chooses artifacts found, and what it did to tfvars. */
export interface TfvarsOutcome {
  baseline: Baseline | undefined;
  packages: PackageReport[];
  /** The id of the release that the packages make up, if they are all of the stack's. */
  release: string | undefined;
  tfvars: "written" | "current" | "stale" | "untouched";
}
