import type { CodeUpdate, LiveLambda } from "../../lambda/live-code.ts";
import { openStore } from "../../store/open.ts";
import { mapConcurrently } from "../../system/concurrency.ts";
import { type Host, report, step } from "../../system/progress.ts";
import type { PackageUse } from "../../terraform/package-use.ts";
import { listOf, textOf } from "../../terraform/resource.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { Verdict } from "../verify/verdict.ts";

/** A function whose code Terraform believes to be the artifact, and so will not send again. */
export interface Repair {
  use: PackageUse;
  /** An alias serves a published version, which only a new one can replace. */
  publishes: boolean;
  readsFromBucket: boolean;
}

const CONCURRENT_UPDATES = 4;

export function findRepairs(verdicts: readonly Verdict[]): Repair[] {
  const drifted = verdicts.filter(
    ({ status, kind, live, expected }) => status === "drifted" && kind !== "layer" && live?.hash !== expected,
  );
  return [...new Set(drifted.map(({ use }) => use))].map((use) => ({
    use,
    publishes: use.resource.values.publish === true || drifted.some((one) => one.use === use && one.kind === "alias"),
    readsFromBucket: verdicts.some((one) => one.use === use && one.live?.readsFromBucket),
  }));
}

export function describeRepairs(repairs: readonly Repair[]): string {
  const lines = repairs.map(
    ({ use, publishes }) =>
      `  ~ ${use.resource.address}: back to the package ${use.name}${publishes ? ", as a new version" : ""}`,
  );
  return [
    "Code was replaced outside Terraform, which plans no change for that. UpdateFunctionCode will put it back:",
    ...lines,
  ].join("\n");
}

export async function repair(
  workspace: Workspace,
  repairs: readonly Repair[],
  lambda: LiveLambda,
  host: Host,
): Promise<void> {
  const addresses = repairs.map(({ use }) => use.resource.address);
  await step(host, "Repair", addresses, () =>
    mapConcurrently(repairs, CONCURRENT_UPDATES, async (one) => {
      const { resource } = one.use;
      const arn = textOf(resource, "arn") as string;
      report(host, resource.address, "working", "updating its code");
      // Lambda refuses an update while another is in progress, and so would the plan's apply that may follow.
      const settle = (): Promise<unknown> => lambda.readFunction(arn, () => {});
      await settle();
      await lambda.updateCode(arn, {
        ...(await sourceOf(workspace, one, host)),
        Architectures: listOf(resource, "architectures") as CodeUpdate["Architectures"],
        SourceKMSKeyArn: textOf(resource, "source_kms_key_arn"),
        Publish: one.publishes,
      });
      await settle();
      report(host, resource.address, "done", "code put back");
    }),
  );
}

/** From where Terraform took the code, which may be a replica of the store or of the repository. */
async function sourceOf(workspace: Workspace, { use, readsFromBucket }: Repair, host: Host): Promise<CodeUpdate> {
  const { resource, artifact } = use;
  if (artifact.kind === "image") return { ImageUri: textOf(resource, "image_uri") };
  const [bucket, key] = [textOf(resource, "s3_bucket"), textOf(resource, "s3_key")];
  if (bucket === undefined) return { ZipFile: await (await openStore(workspace.store, host)).readArtifact(artifact) };
  const isStored = artifact.kind === "s3" && artifact.bucket === bucket && artifact.key === key;
  return {
    S3Bucket: bucket,
    S3Key: key,
    S3ObjectVersion: isStored ? artifact.version : textOf(resource, "s3_object_version"),
    ...(readsFromBucket && { S3ObjectStorageMode: "REFERENCE" }),
  };
}
