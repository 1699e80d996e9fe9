import { BatchDeleteImageCommand, DescribeImagesCommand } from "@aws-sdk/client-ecr";
import { ShipError } from "../../system/errors.ts";
import { quote } from "../../system/text.ts";
import type { AwsAccess } from "../access.ts";
import { callAws, nameOf } from "../failures.ts";
import { withEcr } from "./access.ts";
import type { ImageUri } from "./uri.ts";

export interface ImageDetails {
  tags: string[];
  pushedMs: number;
  size: number;
}

/** Undefined if the image or its repository is gone. */
export function describeImage(uri: ImageUri, access: AwsAccess): Promise<ImageDetails | undefined> {
  return withEcr({ ...access, region: uri.region }, async (client) => {
    const reply = await callAws("ecr:DescribeImages", `the repository ${quote(uri.name)}`, () =>
      client.send(new DescribeImagesCommand(requestFor(uri))).catch((error: unknown) => {
        if (!/^(Image|Repository)NotFoundException$/.test(nameOf(error))) throw error;
      }),
    );
    const image = reply?.imageDetails?.[0];
    if (image === undefined) return undefined;
    const { imageTags: tags = [], imagePushedAt = new Date(), imageSizeInBytes: size = 0 } = image;
    return { tags, pushedMs: imagePushedAt.getTime(), size };
  });
}

/** Deletes the image with all its tags. False if an index lists it, which keeps it. */
export function deleteImage(uri: ImageUri, access: AwsAccess): Promise<boolean> {
  return withEcr({ ...access, region: uri.region }, async (client) => {
    const { failures: [failure] = [] } = await callAws(
      "ecr:BatchDeleteImage",
      `the repository ${quote(uri.name)}`,
      () => client.send(new BatchDeleteImageCommand(requestFor(uri))),
    );
    if (failure === undefined || failure.failureCode === "ImageNotFound") return true;
    if (failure.failureCode === "ImageReferencedByManifestList") return false;
    throw new ShipError({
      code: "aws-request-failed",
      message: `ECR did not delete ${uri.digest} from the repository ${quote(uri.name)}`,
      detail: `${failure.failureCode}: ${failure.failureReason}`,
      fix: "correct what the reply names",
    });
  });
}

function requestFor({ account, name, digest }: ImageUri): ConstructorParameters<typeof BatchDeleteImageCommand>[0] {
  return { registryId: account, repositoryName: name, imageIds: [{ imageDigest: digest }] };
}
