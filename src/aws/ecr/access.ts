import { text } from "node:stream/consumers";
import {
  BatchGetImageCommand,
  DescribeRepositoriesCommand,
  ECRClient,
  GetDownloadUrlForLayerCommand,
} from "@aws-sdk/client-ecr";
import { codeOf, messageOf, ShipError } from "../../system/errors.ts";
import { quote } from "../../system/text.ts";
import type { AwsAccess } from "../access.ts";
import { type ClientConfig, connectToAws } from "../client-config.ts";
import { callAws, explainAwsFailure, nameOf, withRetries } from "../failures.ts";
import { send } from "./http.ts";
import { type ImageUri, parseImageUri, replicaOf } from "./uri.ts";

export interface FoundImage {
  /** With `sha256:` */
  digest: string;
  manifest: string;
  mediaType: string;
}

export type ImageLookup =
  { found: true; image: FoundImage } | { found: false; hasRepository: boolean; reason: string | undefined };

const NO_REPOSITORY = "RepositoryNotFoundException";
const MEDIA_TYPES = [
  "application/vnd.docker.distribution.manifest.v2+json",
  "application/vnd.docker.distribution.manifest.list.v2+json",
  "application/vnd.oci.image.manifest.v1+json",
  "application/vnd.oci.image.index.v1+json",
];

export async function withEcr<T>(
  access: AwsAccess,
  work: (client: ECRClient, config: ClientConfig) => Promise<T>,
): Promise<T> {
  const { config } = await connectToAws({ ...access, endpoint: undefined });
  // The client is not destroyed: that would close the sockets that it shares with other requests.
  return work(new ECRClient(config), config);
}

/** Asks ECR in the region of `access`, which need not be the URI's. */
export async function lookUpImage(uri: ImageUri, access: AwsAccess): Promise<ImageLookup> {
  const { account, name, tag = "latest", digest } = uri;
  const request = new BatchGetImageCommand({
    registryId: account,
    repositoryName: name,
    imageIds: [digest ? { imageDigest: digest } : { imageTag: tag }],
    acceptedMediaTypes: MEDIA_TYPES,
  });
  try {
    const { images: [image] = [], failures } = await withEcr(access, (client) =>
      withRetries(() => client.send(request)),
    );
    if (!image?.imageId?.imageDigest) {
      const { failureCode = "ImageNotFound", failureReason: reason } = failures?.[0] ?? {};
      if (failureCode === "ImageNotFound") return { found: false, hasRepository: true, reason };
      throw new ShipError({
        code: "aws-request-failed",
        message: `ECR cannot read ${quote(digest ?? tag)} in the repository ${quote(name)}`,
        detail: `${failureCode}: ${reason}`,
        fix:
          failureCode === "KmsError"
            ? "enable the repository's KMS key, and let ECR use it"
            : "correct what the reply names",
      });
    }
    const manifest = image.imageManifest ?? "{}";
    const mediaType: string = image.imageManifestMediaType ?? JSON.parse(manifest).mediaType;
    return { found: true, image: { digest: image.imageId.imageDigest, manifest, mediaType } };
  } catch (error) {
    if (nameOf(error) === NO_REPOSITORY) return { found: false, hasRepository: false, reason: messageOf(error) };
    throw explainAwsFailure(error, "ecr:BatchGetImage", `the repository ${quote(name)}`);
  }
}

/** The URL of the repository of that name in the credentials' account, if there is one. */
export async function describeRepository(name: string, access: AwsAccess): Promise<string | undefined> {
  if (!(await connectToAws(access)).hasRegion) {
    throw new ShipError({
      code: "image-invalid",
      message: `nothing says which region the repository ${quote(name)} is in`,
      fix: "set AWS_REGION, store.region or the stack's registry, or write the repository's whole URL",
    });
  }
  const request = new DescribeRepositoriesCommand({ repositoryNames: [name] });
  try {
    const { repositories } = await withEcr(access, (client) => withRetries(() => client.send(request)));
    return repositories?.[0]?.repositoryUri?.replace("ecr-fips.", "ecr.");
  } catch (error) {
    if (nameOf(error) === NO_REPOSITORY) return undefined;
    throw explainAwsFailure(error, "ecr:DescribeRepositories", `the repository ${quote(name)}`);
  }
}

/** The JSON that names an image's CPU. ECR keeps it as a layer. */
export function readImageConfig({ account, name }: ImageUri, digest: string, access: AwsAccess): Promise<string> {
  const request = new GetDownloadUrlForLayerCommand({ registryId: account, repositoryName: name, layerDigest: digest });
  return withEcr(access, (client, { requestHandler }) =>
    callAws("ecr:GetDownloadUrlForLayer", `the repository ${quote(name)}`, async () => {
      const { downloadUrl } = await client.send(request);
      return text(await send({ method: "GET", url: new URL(downloadUrl as string) }, requestHandler));
    }),
  );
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
      fix: `set the target stack's registry, to have it copied; or replicate the repository to ${config.region}, and let the target account pull from it`,
    });
  const uri = parseImageUri(pinned);
  if (uri?.digest === undefined) throw unusable("it is not an ECR image");

  const lookup = await lookUpImage(uri, access).catch((error: unknown) => {
    throw codeOf(error) === "access-denied" ? unusable("the target's credentials may not read it") : error;
  });
  if (!lookup.found) throw unusable("ECR does not have it there", lookup.reason);
  return replicaOf(pinned, config.region);
}

/** Whether ECR still has the image, in its own region. True for a registry that cannot be asked. */
export async function imageExists(pinned: string, access: AwsAccess): Promise<boolean> {
  const uri = parseImageUri(pinned);
  if (uri === undefined) return true;
  return (await lookUpImage(uri, { ...access, region: uri.region })).found;
}
