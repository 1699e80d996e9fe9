import { compareManifests, type FileChanges } from "../../archive/manifest/changes.ts";
import type { Manifest } from "../../archive/manifest/manifest.ts";
import { type Artifact, isSameArtifact } from "../../store/artifact.ts";
import { readManifest } from "../../store/records/manifests.ts";
import type { Store } from "../../store/store.ts";
import { compareText } from "../../system/text.ts";
import type { Baseline, BaselinePackage } from "./baseline.ts";

export type PackageStatus = "created" | "updated" | "unchanged" | "removed";

/** One package, against the baseline. */
export interface PackageReport {
  name: string;
  status: PackageStatus;
  /** Undefined for a removed package. */
  digest: string | undefined;
  /** Undefined for a removed package, and for one that is not in the store. */
  artifact: Artifact | undefined;
  /** Of the zip, where known. */
  size?: number | undefined;
  previousSize?: number | undefined;
  changes?: FileChanges | undefined;
  /** Why its builder ran, if it did: "uv.lock changed". */
  reason?: string | undefined;
  /** Why a preview cannot know its content yet. */
  pending?: string | undefined;
}

export function reportPackage(
  name: string,
  digest: string,
  artifact: (Artifact & { size?: number }) | undefined,
  baseline: Baseline | undefined,
): PackageReport {
  return {
    name,
    digest,
    artifact,
    size: artifact?.size,
    status: statusOf(baseline?.packages.get(name), digest, artifact),
  };
}

/** Adds the baseline's packages that are gone, and sorts by name. */
export function withRemoved<Report extends PackageReport>(
  reports: readonly Report[],
  baseline: Baseline | undefined,
  configured: readonly { name: string }[] = reports,
): (Report | PackageReport)[] {
  const names = new Set(configured.map(({ name }) => name));
  const removed = [...(baseline?.packages.keys() ?? [])]
    .filter((name) => !names.has(name))
    .map((name): PackageReport => ({ name, status: "removed", digest: undefined, artifact: undefined }));
  return [...reports, ...removed].sort((a, b) => compareText(a.name, b.name));
}

/** How the zip differs from the baseline's, as far as the store still knows that one. Downloads no zip. */
export async function compareWithStored(
  store: Store,
  name: string,
  previousDigest: string,
  current: Manifest | undefined | Promise<Manifest | undefined>,
): Promise<{ previous: Manifest | undefined; previousSize: number | undefined; changes: FileChanges | undefined }> {
  const [manifest, previous, previousSize] = await Promise.all([
    current,
    readManifest(store, name, previousDigest),
    store.zipSize(name, previousDigest),
  ]);
  return {
    previous,
    previousSize,
    changes: previous && manifest && compareManifests(previous, manifest),
  };
}

function statusOf(before: BaselinePackage | undefined, digest: string, artifact: Artifact | undefined): PackageStatus {
  if (before === undefined) return "created";
  if (before.artifact === undefined) return before.digest === digest ? "unchanged" : "updated";
  return artifact && isSameArtifact(before.artifact, artifact) ? "unchanged" : "updated";
}
