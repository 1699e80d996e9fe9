import type { Image } from "@aws-sdk/client-ecr";
import { connectToAws } from "../aws/client-config.ts";
import { lookUpImage } from "../lambda/image-access.ts";
import { type ImageUri, parseImageUri } from "../lambda/image-uri.ts";
import type { Architecture } from "../lambda/runtimes.ts";
import { codeOf, messageOf, ShipError } from "../system/errors.ts";
import { listSome, quote } from "../system/text.ts";
import type { ImagePackage, Workspace } from "../workspace/workspace.ts";
import type { BuildContext } from "./builder.ts";

interface ImageIndex {
  manifests?: { digest: string; platform?: { os?: string; architecture?: string } }[];
}

const CANNOT_ASK = new Set(["no-credentials", "access-denied", "endpoint-unreachable"]);

/** Lambda refuses an image index, so even a digest is looked up: `docker buildx` prints that of the index. */
export async function pinImage({ image, target }: ImagePackage, context: BuildContext): Promise<string> {
  const typed = image();
  const uri = parseImageUri(typed);
  if (uri === undefined) {
    throw new ShipError({
      code: "image-invalid",
      message: `${quote(typed)} is not an image in a private ECR repository, the only kind that Lambda runs`,
      fix: "write it as 123456789012.dkr.ecr.eu-west-1.amazonaws.com/name:tag",
    });
  }
  if (/ecr-fips\./.test(uri.host)) {
    throw new ShipError({
      code: "image-invalid",
      message: `${quote(typed)} names a FIPS endpoint of ECR, which Lambda refuses`,
      fix: `write it as ${typed.replace("ecr-fips.", "ecr.")}, which is the same image`,
    });
  }
  const repository = `${uri.host}/${uri.name}`;
  context.status("asking ECR");
  try {
    return `${repository}@${digestFor(target.architecture, await fetchImage(uri, typed, context.workspace), typed)}`;
  } catch (error) {
    if (uri.digest === undefined || !CANNOT_ASK.has(codeOf(error) ?? "")) throw error;
    context.warn("image-unchecked", `its digest is used unchecked: ${messageOf(error)}`);
    return `${repository}@${uri.digest}`;
  }
}

async function fetchImage(uri: ImageUri, typed: string, workspace: Workspace): Promise<Image> {
  const store = workspace.storeSettings();
  const identity = store.kind === "s3" ? { profile: store.profile, roleArn: store.roleArn } : {};
  const { config } = await connectToAws({ ...identity, region: uri.region });
  const lookup = await lookUpImage(uri, config);
  if (lookup.found) return lookup.image;
  throw new ShipError({
    code: "image-missing",
    message: `ECR has no image ${quote(typed)}`,
    detail: lookup.reason,
    fix: "push the image before building, or correct its name",
  });
}

function digestFor(architecture: Architecture, { imageId, imageManifest }: Image, typed: string): string {
  const { manifests: images } = JSON.parse(imageManifest ?? "{}") as ImageIndex;
  // A single image names its CPU only in its config blob, which takes another permission and a download.
  if (images === undefined) return imageId?.imageDigest as string;
  const wanted = `linux/${architecture === "arm64" ? "arm64" : "amd64"}`;
  const platforms = images.map(({ platform }) => `${platform?.os ?? "unknown"}/${platform?.architecture}`);
  const match = images[platforms.indexOf(wanted)];
  if (match) return match.digest;
  // Attestations are listed as unknown/unknown.
  const offered = platforms.filter((platform) => !platform.startsWith("unknown/"));
  throw new ShipError({
    code: "image-architecture",
    message: `${quote(typed)} has no image for ${wanted}${offered.length > 0 ? `, only for ${listSome(offered, 8)}` : ""}`,
    fix: `build it with --platform ${wanted}, or correct the package's architecture`,
  });
}
