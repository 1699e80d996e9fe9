// The one way in which `deploy`, `dev`, a repair and a rollback give a function its package's code without Terraform.

import { regionOf } from "../../aws/clients.ts";
import { replicaOf } from "../../aws/ecr/uri.ts";
import { LATEST } from "../../aws/lambda/arn.ts";
import type { CodeUpdate, LiveLambda } from "../../aws/lambda/live-code.ts";
import type { LiveCode } from "../../aws/lambda/replies.ts";
import { isConfigured } from "../../releases/running/configured.ts";
import { type Artifact, copyIn } from "../../store/artifact.ts";
import type { Store } from "../../store/store.ts";
import type { PackageUse } from "../../terraform/package-use.ts";
import { listOf, textOf } from "../../terraform/resource.ts";

export interface Services {
  store: Store;
  lambda: LiveLambda;
}

export interface CodeChange {
  arn: string;
  /** Or code that the store does not have. */
  artifact: Artifact | { kind: "foreign"; source: CodeUpdate };
  /** The hash that Lambda should then report. */
  expected: string;
  /** The function in Terraform's state or the config, if either is at hand. */
  use: PackageUse | undefined;
  /** Whether to publish a version with the code. */
  publishes: boolean;
}

export interface ChangedCode {
  /** False if the function had the code already. */
  hasChanged: boolean;
  /** The version that was published, or `$LATEST`. */
  version: string;
  /** Why the function does not have the code even now. */
  failure: string | undefined;
}

export const CONCURRENT_UPDATES = 8;

/** Sets the code of `$LATEST`, and on Managed Instances of `$LATEST.PUBLISHED`. Resolves once Lambda has finished. */
export async function setCode({ store, lambda }: Services, change: CodeChange): Promise<ChangedCode> {
  const { arn, expected, publishes } = change;
  const failureOf = (code: LiveCode | undefined): string | undefined =>
    code?.failure ?? (code?.hash === expected ? undefined : "something else has changed it");
  // Reading waits for an update in progress, during which Lambda would refuse this one, and later Terraform's.
  let latest = await lambda.readFunction(arn);
  let version = LATEST;
  const updates = publishes || failureOf(latest) !== undefined;
  if (updates) {
    version = await lambda.updateCode(arn, { ...(await requestFor(store, change, latest)), Publish: publishes });
    latest = await lambda.readFunction(arn);
  }
  if (failureOf(latest) !== undefined || latest?.published === undefined || failureOf(latest.published) === undefined)
    return { hasChanged: updates, version, failure: failureOf(latest) };
  await lambda.publishLatest(arn);
  return { hasChanged: true, version, failure: failureOf((await lambda.readFunction(arn))?.published) };
}

/** Gives the function the artifact, and leaves the rest as Terraform set it. */
async function requestFor(store: Store, change: CodeChange, latest: LiveCode | undefined): Promise<CodeUpdate> {
  const { arn, artifact } = change;
  const use = change.use && !isConfigured(change.use) ? change.use : undefined;
  const source =
    artifact.kind === "foreign"
      ? artifact.source
      : await (use ? sourceInState(store, { ...use, artifact }) : sourceInStore(store, arn, artifact));
  const architectures = use ? listOf(use.resource, "architectures") : latest && [latest.settings.architecture];
  return {
    ...source,
    ...(source.S3Bucket !== undefined && latest?.readsFromBucket && { S3ObjectStorageMode: "REFERENCE" }),
    Architectures: architectures as CodeUpdate["Architectures"],
    SourceKMSKeyArn: use ? textOf(use.resource, "source_kms_key_arn") : latest?.sourceKey,
  };
}

async function sourceInStore(store: Store, arn: string, artifact: Artifact): Promise<CodeUpdate> {
  if (artifact.kind === "image") return { ImageUri: replicaOf(artifact.uri, regionOf(arn)) };
  const copy = artifact.copies?.[regionOf(arn)] ?? artifact;
  if (copy.kind === "local") return { ZipFile: await store.readArtifact(copy) };
  return { S3Bucket: copy.bucket, S3Key: copy.key, S3ObjectVersion: copy.version };
}

/** From where Terraform took the code, which may be a replica of the store or of the repository. */
async function sourceInState(store: Store, use: PackageUse): Promise<CodeUpdate> {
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
  const version = isStored ? artifact.version : textOf(resource, "s3_object_version");
  return { S3Bucket: bucket, S3Key: key, S3ObjectVersion: version };
}
