import { BatchGetImageCommand, ECRClient, type Image } from "@aws-sdk/client-ecr";
import type { AwsAccess } from "../aws/access.ts";
import { type ClientConfig, connectToAws } from "../aws/client-config.ts";
import { explainAwsFailure, nameOf, withRetries } from "../aws/failures.ts";
import { codeOf, messageOf, ShipError } from "../system/errors.ts";
import { quote } from "../system/text.ts";
import { type ImageUri, parseImageUri } from "./image-uri.ts";

export type ImageLookup = { found: true; image: Image } | { found: false; reason: string | undefined };

const MEDIA_TYPES = [
  "application/vnd.docker.distribution.manifest.v2+json",
  "application/vnd.docker.distribution.manifest.list.v2+json",
  "application/vnd.oci.image.manifest.v1+json",
  "application/vnd.oci.image.index.v1+json",
];

/** Asks ECR in the region of `config`, which need not be the URI's. */
export async function lookUpImage(uri: ImageUri, config: ClientConfig): Promise<ImageLookup> {
  const { account, name, tag = "latest", digest } = uri;
  const client = new ECRClient(config);
  const request = {
    registryId: account,
    repositoryName: name,
    imageIds: [digest ? { imageDigest: digest } : { imageTag: tag }],
    acceptedMediaTypes: MEDIA_TYPES,
  };
  try {
    const { images: [image] = [], failures } = await withRetries(() => client.send(new BatchGetImageCommand(request)));
    return image?.imageId?.imageDigest
      ? { found: true, image }
      : { found: false, reason: failures?.[0]?.failureReason };
  } catch (error) {
    if (nameOf(error) === "RepositoryNotFoundException") return { found: false, reason: messageOf(error) };
    throw explainAwsFailure(error, "ecr:BatchGetImage", `the repository ${quote(name)}`);
  } finally {
    client.destroy();
  }
}

/**
 * The URI under which a function reached with `access` can use this image. Lambda pulls from its own region only, so
 * in another region that is the image's replica.
 */
export async function imageUsableFrom(pinned: string, access: AwsAccess): Promise<string> {
  const { config } = await connectToAws({ ...access, endpoint: undefined });
  const unusable = (reason: string, detail?: string): ShipError =>
    new ShipError({
      code: "image-unusable",
      message: `the image ${quote(pinned)} cannot be used in ${config.region}: ${reason}`,
      detail,
      fix: `replicate the repository to ${config.region}, and let the target account pull from it`,
    });
  const uri = parseImageUri(pinned);
  if (uri?.digest === undefined) throw unusable("it is not an ECR image");

  const lookup = await lookUpImage(uri, config).catch((error: unknown) => {
    throw codeOf(error) === "access-denied" ? unusable("the target's credentials may not read it") : error;
  });
  if (!lookup.found) throw unusable("ECR does not have it there", lookup.reason);
  return pinned.replace(`.${uri.region}.`, `.${config.region}.`);
}

/** Whether ECR still has the image, in its own region. True for a registry that cannot be asked. */
export async function imageExists(pinned: string, access: AwsAccess): Promise<boolean> {
  const uri = parseImageUri(pinned);
  if (uri === undefined) return true;
  const { config } = await connectToAws({ ...access, region: uri.region, endpoint: undefined });
  return (await lookUpImage(uri, config)).found;
}
