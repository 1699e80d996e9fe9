import { BatchGetImageCommand, ECRClient } from "@aws-sdk/client-ecr";
import type { AwsAccess } from "../system/aws/access.ts";
import { connectToAws } from "../system/aws/client-config.ts";
import { explainAwsFailure, isAccessDenied, nameOf, withRetries } from "../system/aws/failures.ts";
import { ShipError } from "../system/errors.ts";
import { quote } from "../system/text.ts";

const PINNED_IMAGE = /^(\d+)(\.dkr\.ecr(?:-fips)?\.)([a-z0-9-]+)(\.[^/]+)\/(.+)@(sha256:[0-9a-f]{64})$/;

/**
 * The URI under which a function reached with `access` can use this image. Lambda pulls from its own region only, so
 * in another region that is the image's replica.
 */
export async function imageUsableFrom(uri: string, access: AwsAccess): Promise<string> {
  const [, registryId, service, , domain, repositoryName, imageDigest] = PINNED_IMAGE.exec(uri) ?? [];
  const { config } = await connectToAws({ ...access, endpoint: undefined });
  const unusable = (reason: string): ShipError =>
    new ShipError({
      code: "image-unusable",
      message: `the image ${quote(uri)} cannot be used in ${config.region}: ${reason}`,
      fix: `replicate the repository to ${config.region}, and let the target account pull from it`,
    });
  if (imageDigest === undefined) throw unusable("it is not an ECR image");

  const command = new BatchGetImageCommand({ registryId, repositoryName, imageIds: [{ imageDigest }] });
  const client = new ECRClient(config);
  const { images = [] } = await withRetries(() => client.send(command)).catch((error: unknown) => {
    if (nameOf(error) === "RepositoryNotFoundException") throw unusable("its repository is not in that region");
    throw isAccessDenied(error)
      ? unusable("the target's credentials may not read it")
      : explainAwsFailure(error, "ecr:BatchGetImage", uri);
  });
  if (images.length === 0) throw unusable("the repository there does not hold it");
  return `${registryId}${service}${config.region}${domain}/${repositoryName}@${imageDigest}`;
}
