import { UNZIPPED_LIMIT } from "../../aws/lambda/limits.ts";
import type { DependencyChange } from "../../build/dependency-changes.ts";
import type { PackagePreview, Preview } from "../../build/preview.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { withDetails } from "./details.ts";
import {
  type FileChanges,
  type PackageDetails,
  type PackageResult,
  packageDetails,
  packageResult,
} from "./packages.ts";
import type { TfvarsDocument } from "./tfvars.ts";

export interface PreviewPackage extends PackageResult {
  /** The files that differ. Null if the store has lost the baseline's manifest. */
  changes: FileChanges | null;
  /** Null where those of either side are not known. */
  dependencies: DependencyChange[] | null;
  /** The modified files in which nothing but line ends differ. */
  lineEndsOnly: string[];
  /** The zip's size in bytes. */
  size: number | null;
  /** The size of the baseline's zip. */
  previousSize: number | null;
  /** The size of its files. */
  unzippedSize: number | null;
  /** Why its content is not known yet: an image to build, or an archive or image that is not there. */
  pending: string | null;
}

interface PreviewDetails extends PackageDetails {
  lineEndsOnly: string[];
  /** The bytes left below Lambda's limit. */
  headroom: number | undefined;
  dependencies: DependencyChange[];
  /** The changed files that are not those of `dependencies`. */
  otherChanges: FileChanges | undefined;
  /** The hash of each changed file that no compiler made. */
  contentOf: ReadonlyMap<string, string>;
}

export interface PreviewResult {
  /** What the packages are compared with. */
  baseline: TfvarsDocument["baseline"];
  /** The release that a build would make, if every package was looked at. */
  release: string | null;
  /** By the package's name. */
  packages: Record<string, PreviewPackage>;
  /** Code that was rolled back, and that a build would bring back. */
  oldCode: { packages: string[]; message: string; fix: string }[];
  readonly details: {
    packages: PreviewDetails[];
    stack: string | null;
    baselineRelease: string | undefined;
    /** The command that would make these changes. */
    next: string;
  };
}

export function previewResult({ baseline, release, packages, oldCode }: Preview, workspace: Workspace): PreviewResult {
  const entry = (report: PackagePreview): PreviewPackage => ({
    ...packageResult(report, workspace),
    changes: report.changes ?? null,
    dependencies: report.dependencies ?? null,
    lineEndsOnly: report.lineEndsOnly ?? [],
    size: report.size ?? null,
    previousSize: report.previousSize ?? null,
    unzippedSize: report.unzippedSize ?? null,
    pending: report.pending ?? null,
  });
  const document = {
    baseline: baseline?.source ?? null,
    release: release ?? null,
    packages: Object.fromEntries(packages.map((report) => [report.name, entry(report)])),
    oldCode: oldCode.map(({ packages, message, fix }) => ({ packages, message: `this change ${message}`, fix })),
  };
  return withDetails(document, {
    packages: packages.map((report) => ({
      ...packageDetails(report),
      pending: report.pending,
      lineEndsOnly: report.lineEndsOnly ?? [],
      dependencies: report.dependencies ?? [],
      otherChanges: report.otherChanges ?? report.changes,
      contentOf: report.contentOf ?? new Map(),
      headroom: report.unzippedSize === undefined ? undefined : UNZIPPED_LIMIT - report.unzippedSize,
    })),
    stack: workspace.stack,
    baselineRelease: baseline?.release,
    next: commandLine(workspace.usesTerraform ? "build" : "deploy", workspace),
  });
}
