import { BatchGetImageCommand, ECRClient, type Image } from "@aws-sdk/client-ecr";
import type { Architecture } from "../lambda/runtimes.ts";
import { connectToAws } from "../system/aws/client-config.ts";
import { explainAwsFailure, nameOf, withRetries } from "../system/aws/failures.ts";
import { codeOf, messageOf, ShipError } from "../system/errors.ts";
import { listSome, quote } from "../system/text.ts";
import type { ImagePackage, Workspace } from "../workspace/workspace.ts";
import type { BuildContext } from "./builder.ts";

interface Reference {
  whole: string;
  /** With the registry's host. */
  repository: string;
  account: string;
  region: string;
  name: string;
  tag: string | undefined;
  digest: string | undefined;
}

interface ImageIndex {
  manifests?: { digest: string; platform?: { os?: string; architecture?: string } }[];
}

const REFERENCE =
  /^(?<repository>(?<account>\d{12})\.dkr[.-]ecr(?:-fips)?\.(?<region>[a-z0-9-]+)\.[a-z0-9.-]+\/(?<name>[a-z0-9][a-z0-9._/-]*))(?::(?<tag>\w[\w.-]*))?(?:@(?<digest>sha256:[0-9a-f]{64}))?$/;

const MEDIA_TYPES = [
  "application/vnd.docker.distribution.manifest.v2+json",
  "application/vnd.docker.distribution.manifest.list.v2+json",
  "application/vnd.oci.image.manifest.v1+json",
  "application/vnd.oci.image.index.v1+json",
];

const CANNOT_ASK = new Set(["no-credentials", "access-denied", "endpoint-unreachable"]);

/** Lambda refuses an image index, so even a digest is looked up: `docker buildx` prints that of the index. */
export async function pinImage({ image, target }: ImagePackage, context: BuildContext): Promise<string> {
  const reference = parseReference(image);
  context.status("asking ECR");
  try {
    const found = await fetchImage(reference, context.workspace);
    return `${reference.repository}@${digestFor(target.architecture, found, reference)}`;
  } catch (error) {
    if (reference.digest === undefined || !CANNOT_ASK.has(codeOf(error) ?? "")) throw error;
    context.warn(`its digest is used unchecked: ${messageOf(error)}`);
    return `${reference.repository}@${reference.digest}`;
  }
}

function parseReference(whole: string): Reference {
  const parts = REFERENCE.exec(whole)?.groups;
  if (parts) return { ...parts, whole } as Reference;
  throw new ShipError({
    code: "image-invalid",
    message: `${quote(whole)} is not an image in a private ECR repository, the only kind that Lambda runs`,
    fix: "write it as 123456789012.dkr.ecr.eu-west-1.amazonaws.com/name:tag",
  });
}

async function fetchImage(reference: Reference, { store }: Workspace): Promise<Image> {
  const { account, region, name, tag = "latest", digest } = reference;
  const identity = store.kind === "s3" ? { profile: store.profile, roleArn: store.roleArn } : {};
  const client = new ECRClient((await connectToAws({ ...identity, region })).config);
  const request = {
    registryId: account,
    repositoryName: name,
    imageIds: [digest ? { imageDigest: digest } : { imageTag: tag }],
    acceptedMediaTypes: MEDIA_TYPES,
  };
  try {
    const { images, failures } = await withRetries(() => client.send(new BatchGetImageCommand(request)));
    if (images?.[0]?.imageId?.imageDigest) return images[0];
    throw imageMissing(reference, failures?.[0]?.failureReason);
  } catch (error) {
    if (nameOf(error) === "RepositoryNotFoundException") throw imageMissing(reference, messageOf(error));
    throw explainAwsFailure(error, "ecr:BatchGetImage", `the repository ${quote(name)}`);
  } finally {
    client.destroy();
  }
}

function digestFor(architecture: Architecture, { imageId, imageManifest }: Image, { whole }: Reference): string {
  const { manifests } = JSON.parse(imageManifest ?? "{}") as ImageIndex;
  if (manifests === undefined) return imageId?.imageDigest as string;
  const wanted = `linux/${architecture === "arm64" ? "arm64" : "amd64"}`;
  const platforms = manifests.map(({ platform }) => `${platform?.os ?? "unknown"}/${platform?.architecture}`);
  const match = manifests[platforms.indexOf(wanted)];
  if (match) return match.digest;
  // Attestations are listed as unknown/unknown.
  const offered = platforms.filter((platform) => !platform.startsWith("unknown/"));
  throw new ShipError({
    code: "image-architecture",
    message: `${quote(whole)} has no image for ${wanted}${offered.length > 0 ? `, only for ${listSome(offered, 8)}` : ""}`,
    fix: `build it with --platform ${wanted}, or correct the package's architecture`,
  });
}

function imageMissing({ whole }: Reference, detail: string | undefined): ShipError {
  return new ShipError({
    code: "image-missing",
    message: `ECR has no image ${quote(whole)}`,
    detail,
    fix: "push the image before building, or correct its name",
  });
}
