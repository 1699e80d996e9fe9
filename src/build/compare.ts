import type { Baseline } from "../releases/compare/baseline.ts";
import { compareWithStored, type PackageReport, reportPackage } from "../releases/compare/package-report.ts";
import type { Artifact } from "../store/artifact.ts";
import type { Package } from "../workspace/workspace.ts";
import { type Pipeline, type PipelineOptions, withPipeline } from "./pipeline/pipeline.ts";
import { type Published, publishPackages } from "./pipeline/publish.ts";

export type Built = PackageReport & { artifact: Artifact };

/** Publishes the packages, and says of each how it differs from the baseline. */
export function publishAndCompare(
  packages: readonly Package[],
  options: PipelineOptions,
  baseline: Baseline | undefined,
): Promise<Map<string, Built>> {
  return withPipeline(options, (pipeline) =>
    publishPackages(packages, pipeline, ({ name }, published) => compare(name, published, baseline, pipeline)),
  );
}

async function compare(
  name: string,
  { artifact, manifest }: Published,
  baseline: Baseline | undefined,
  { store, contextFor }: Pipeline,
): Promise<Built> {
  const report = { ...reportPackage(name, artifact.digest, artifact, baseline), artifact };
  const before = baseline?.packages.get(name);
  if (report.status !== "updated" || before === undefined || artifact.kind === "image") return report;
  if (before.digest !== artifact.digest) {
    const { previousSize, changes } = await compareWithStored(store, name, before.digest, manifest);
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
