import type { Baseline } from "../releases/compare/baseline.ts";
import { compareWithStored, type PackageReport, reportPackage } from "../releases/compare/package-report.ts";
import type { Artifact } from "../store/artifact.ts";
import { readManifest } from "../store/records/manifests.ts";
import type { Package } from "../workspace/workspace.ts";
import type { Pipeline } from "./pipeline/pipeline.ts";
import { publishPackages } from "./pipeline/publish.ts";
import type { Published } from "./pipeline/publish-one.ts";

export type Built = PackageReport & { artifact: Artifact };

/** Publishes the packages, and says of each how it differs from the baseline. */
export function publishAndCompare(
  packages: readonly Package[],
  pipeline: Pipeline,
  baseline: Baseline | undefined,
  onNewCode?: () => void,
): Promise<Map<string, Built>> {
  const keep = ({ name }: Package, published: Published): Promise<Built> =>
    compare(name, published, baseline, pipeline);
  return publishPackages(packages, pipeline, keep, onNewCode);
}

async function compare(
  name: string,
  { artifact, manifest }: Published,
  baseline: Baseline | undefined,
  { store, inputs, contextFor }: Pipeline,
): Promise<Built> {
  const report = {
    ...reportPackage(name, artifact.digest, artifact, baseline),
    artifact,
    reason: inputs.get(name)?.reason,
  };
  const before = baseline?.packages.get(name);
  if (report.status !== "updated" || before === undefined || artifact.kind === "image") return report;
  if (before.digest !== artifact.digest) {
    const current = manifest ?? readManifest(store, name, artifact.digest);
    const { previousSize, changes } = await compareWithStored(store, name, before.digest, current);
    return { ...report, previousSize, changes };
  }
  const old = before.artifact;
  if (old?.kind === "s3" && artifact.kind === "s3" && old.bucket === artifact.bucket && old.key === artifact.key) {
    contextFor(name).warn(
      "artifact-uploaded-again",
      "its object version was deleted and the zip uploaded again, so Terraform will update the function with the same code",
    );
  }
  return report;
}
