import type { FileChanges } from "../../archive/manifest/changes.ts";
import type { PackageReport, PackageStatus } from "../../releases/compare/package-report.ts";
import type { Artifact } from "../../store/artifact.ts";
import { type TfvarsEntry, toEntry } from "../../terraform/tfvars/entry.ts";
import type { Workspace } from "../../workspace/workspace.ts";

export type { FileChanges, PackageStatus };

export interface PackageResult {
  /** Compared with the baseline. */
  status: PackageStatus;
  /** Null for a removed package, and in a preview for one that is pending. */
  digest: string | null;
  /** Its entry in tfvars. Null for a removed package, and for one that is not in the store. */
  artifact: TfvarsEntry | null;
  /** Where `region` is a list: its entry for each. `artifact` is the first. */
  regions?: Record<string, TfvarsEntry>;
  /** Why its builder ran, such as "uv.lock changed". Absent if it did not, or ran for the first time here. */
  reason?: string;
}

export interface PackageDetails {
  name: string;
  status: PackageStatus;
  /** The digest, if it is an image. */
  image: string | undefined;
  /** Of the zip, where known. */
  size: number | undefined;
  previousSize: number | undefined;
  changes: FileChanges | undefined;
  /** Why its builder ran. */
  reason: string | undefined;
  /** Why a preview cannot know its content yet. */
  pending?: string | undefined;
}

export function packageResult(
  { status, digest, artifact, reason }: PackageReport,
  workspace: Workspace,
): PackageResult {
  const entryOf = (one: Artifact): TfvarsEntry => toEntry(one, workspace.terraform.dir());
  const copies = artifact?.kind === "image" ? undefined : artifact?.copies;
  const regions = copies && Object.fromEntries(Object.entries(copies).map(([region, copy]) => [region, entryOf(copy)]));
  return {
    status,
    digest: digest ?? null,
    artifact: artifact ? entryOf(artifact) : null,
    ...(regions && { regions }),
    ...(reason && { reason }),
  };
}

export function packageDetails(report: PackageReport): PackageDetails {
  const { name, status, artifact, size, previousSize, changes, reason } = report;
  return {
    name,
    status,
    image: artifact?.kind === "image" ? artifact.digest : undefined,
    size,
    previousSize,
    changes,
    reason,
  };
}
