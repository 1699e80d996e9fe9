import type { TfvarsOutcome } from "../../releases/compare/outcome.ts";
import { displayPath, relativePath } from "../../system/files/paths.ts";
import { applyCommand, commandLine } from "../../terraform/next-steps.ts";
import { sourceOf } from "../../workspace/stack-source.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { withDetails } from "./details.ts";
import { type PackageDetails, type PackageResult, packageDetails, packageResult } from "./packages.ts";

export interface TfvarsDocument {
  /** What the statuses are measured against. */
  baseline: "tfvars" | "deployment" | "release" | null;
  /** Null unless the packages are all of the stack's. */
  release: string | null;
  /** The tfvars file, from the workspace. */
  output: string;
  /** What happened to the file. `--check` finds it `current` or `stale`, and `--shard` leaves it `untouched`. */
  tfvars: "written" | "current" | "stale" | "untouched";
  /** By the package's name. */
  packages: Record<string, PackageResult>;
}

export interface TfvarsResult extends TfvarsDocument {
  readonly details: {
    packages: PackageDetails[];
    /** The tfvars file, from the working folder. Undefined for a stack without Terraform. */
    file: string | undefined;
    hasLocalStore: boolean;
    /** The command to run next. */
    next: string;
  };
}

/** `up` is our own command that would deploy the packages. */
export function tfvarsResult(outcome: TfvarsOutcome, workspace: Workspace, up = "up"): TfvarsResult {
  const isUsable = outcome.tfvars === "written" || outcome.tfvars === "current" || !workspace.usesTerraform;
  return withDetails(tfvarsDocument(outcome, workspace), {
    packages: outcome.packages.map(packageDetails),
    file: workspace.usesTerraform ? displayPath(workspace.tfvarsPath()) : undefined,
    hasLocalStore: workspace.usesTerraform && workspace.storeSettings().kind === "local",
    next: isUsable ? applyCommand(workspace, up) : commandLine("build", workspace),
  });
}

/** For a release that was chosen and not built: a plain `up` would build over it. */
export function chosenReleaseResult(outcome: TfvarsOutcome, workspace: Workspace): TfvarsResult {
  const up = `up --release ${outcome.release}`;
  const result = tfvarsResult(outcome, workspace, up);
  // A protected stack keeps what is on record, and only `up` puts it there by itself.
  if (sourceOf(workspace)) result.details.next = commandLine(up, workspace);
  return result;
}

export function tfvarsDocument(outcome: TfvarsOutcome, workspace: Workspace): TfvarsDocument {
  return {
    baseline: outcome.baseline?.source ?? null,
    release: outcome.release ?? null,
    output: relativePath(workspace.root, workspace.tfvarsPath()),
    tfvars: outcome.tfvars,
    packages: Object.fromEntries(outcome.packages.map((report) => [report.name, packageResult(report, workspace)])),
  };
}
