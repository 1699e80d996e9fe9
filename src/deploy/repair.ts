import type { CodeUpdate, LiveLambda } from "../aws/lambda/live-code.ts";
import { copyIn } from "../store/artifact.ts";
import type { Store } from "../store/store.ts";
import { mapConcurrently } from "../system/concurrency.ts";
import { type Host, report, step } from "../system/progress.ts";
import type { PackageUse } from "../terraform/package-use.ts";
import { listOf, textOf } from "../terraform/resource.ts";
import type { Verdict } from "./verify/verdict.ts";

/** A function whose code we set ourselves, because Terraform sees no difference, or would change too much else. */
export interface Repair {
  use: PackageUse;
  /** An alias serves a published version, which only a new one can replace. */
  publishes: boolean;
  readsFromBucket: boolean;
  /** Whether `$LATEST.PUBLISHED` serves it, which then needs the code too. */
  hasLatestPublished: boolean;
  /** The ARNs of the aliases to move, where Terraform will not. */
  aliases: string[];
}

const CONCURRENT_UPDATES = 4;

export function findRepairs(
  verdicts: readonly Verdict[],
  { bypassesTerraform }: { bypassesTerraform: boolean },
): Repair[] {
  const statuses = bypassesTerraform ? ["drifted", "not-applied", "failed"] : ["drifted"];
  const drifted = verdicts.filter(
    ({ status, kind, live, expected, use }) =>
      statuses.includes(status) &&
      kind !== "layer" &&
      live?.hash !== expected &&
      // Only Terraform can sign another artifact than the one in its state.
      (!use.isSigned || use.digest === use.artifact.digest),
  );
  const aliases = bypassesTerraform ? drifted.filter(({ kind }) => kind === "alias") : [];
  return [...new Set(drifted.map(({ use }) => use))].map((use) => ({
    use,
    publishes: use.resource.values.publish === true || drifted.some((one) => one.use === use && one.kind === "alias"),
    readsFromBucket: verdicts.some((one) => one.use === use && one.live?.readsFromBucket),
    hasLatestPublished: verdicts.some((one) => one.use === use && one.live?.published),
    aliases: aliases.filter((one) => one.use === use).map(({ arn }) => arn),
  }));
}

export function describeRepairs(repairs: readonly Repair[]): string {
  const lines = repairs.map(
    ({ use, publishes, aliases }) =>
      `  ~ ${use.resource.address}: back to the package ${use.name}${publishes ? ", as a new version" : ""}${aliases.length > 0 ? ", with its aliases" : ""}`,
  );
  return [
    repairs.every(({ use }) => use.digest === use.artifact.digest)
      ? "Code was replaced outside Terraform, which plans no change for that. UpdateFunctionCode will put it back:"
      : "UpdateFunctionCode will put the code back, and change nothing else:",
    ...lines,
  ].join("\n");
}

export async function repair(store: Store, repairs: readonly Repair[], lambda: LiveLambda, host: Host): Promise<void> {
  const addresses = repairs.map(({ use }) => use.resource.address);
  await step(host, "Repair", addresses, () =>
    mapConcurrently(repairs, CONCURRENT_UPDATES, async (one) => {
      const { resource } = one.use;
      const arn = textOf(resource, "arn") as string;
      report(host, resource.address, "working", "updating its code");
      // Lambda refuses an update while another is in progress, and so would the plan's apply that may follow.
      const settle = (): Promise<unknown> => lambda.readFunction(arn, () => {});
      await settle();
      const version = await lambda.updateCode(arn, {
        ...(await codeUpdateFor(store, one.use, one.readsFromBucket)),
        Publish: one.publishes,
      });
      await settle();
      if (one.hasLatestPublished) await lambda.publishLatest(arn);
      for (const alias of one.aliases) await lambda.moveAlias(alias, version);
      report(host, resource.address, "done", "code put back");
    }),
  );
}

/** The request that gives a function its package's artifact, and leaves the rest as Terraform set it. */
export async function codeUpdateFor(store: Store, use: PackageUse, readsFromBucket: boolean): Promise<CodeUpdate> {
  return {
    ...(await sourceOf(store, use, readsFromBucket)),
    Architectures: listOf(use.resource, "architectures") as CodeUpdate["Architectures"],
    SourceKMSKeyArn: textOf(use.resource, "source_kms_key_arn"),
  };
}

/** From where Terraform took the code, which may be a replica of the store or of the repository. */
async function sourceOf(store: Store, use: PackageUse, readsFromBucket: boolean): Promise<CodeUpdate> {
  const { resource, digest } = use;
  const artifact = copyIn(use.artifact, textOf(resource, "s3_bucket"));
  // The state may name an older artifact, in the same place.
  const updated = (text: string | undefined): string | undefined => text?.replace(digest, artifact.digest);
  if (artifact.kind === "image") return { ImageUri: updated(textOf(resource, "image_uri")) };
  const [bucket, key] = [textOf(resource, "s3_bucket"), updated(textOf(resource, "s3_key"))];
  if (bucket === undefined) return { ZipFile: await store.readArtifact(artifact) };
  const isStored =
    artifact.kind === "s3" &&
    !use.isSigned &&
    (digest !== artifact.digest || (artifact.bucket === bucket && artifact.key === key));
  return {
    S3Bucket: bucket,
    S3Key: key,
    S3ObjectVersion: isStored ? artifact.version : textOf(resource, "s3_object_version"),
    ...(readsFromBucket && { S3ObjectStorageMode: "REFERENCE" }),
  };
}
