import { type FoundImage, readImageConfig } from "../../aws/ecr/access.ts";
import type { ImageUri } from "../../aws/ecr/uri.ts";
import type { Architecture } from "../../aws/lambda/runtimes.ts";
import { codeOf, messageOf, ShipError } from "../../system/errors.ts";
import { listSome, quote } from "../../system/text.ts";
import type { BuildContext } from "../builder.ts";
import { accessOf } from "./repository.ts";

interface Platform {
  os?: string;
  architecture?: string;
}

/** Of an index, or of one image. */
interface ImageManifest {
  manifests?: { digest: string; platform?: Platform }[];
  config?: { digest: string; mediaType?: string };
}

/** Layers need a permission of their own, and come from S3, which a private network may not reach. */
const CANNOT_READ = new Set(["access-denied", "endpoint-unreachable", "aws-request-failed"]);
const CONFIG_TYPES = ["application/vnd.docker.container.image.v1+json", "application/vnd.oci.image.config.v1+json"];

export function platformOf(architecture: Architecture): string {
  return `linux/${architecture === "arm64" ? "arm64" : "amd64"}`;
}

/** The digest of the image itself, or of an index's image for this CPU. Refuses an image for another one. */
export async function digestForCpu(
  architecture: Architecture,
  image: FoundImage,
  uri: ImageUri,
  context: BuildContext,
): Promise<string> {
  const { manifests, config } = JSON.parse(image.manifest) as ImageManifest;
  const wanted = platformOf(architecture);
  const own = config && CONFIG_TYPES.includes(config.mediaType ?? "") && (await readPlatform(config, uri, context));
  const images = manifests ?? (own ? [{ digest: image.digest, platform: own }] : undefined);
  if (images === undefined) return image.digest;

  const platforms = images.map(({ platform }) => `${platform?.os ?? "unknown"}/${platform?.architecture}`);
  const match = images[platforms.indexOf(wanted)];
  if (match) return match.digest;
  // Attestations are listed as unknown/unknown.
  const offered = platforms.filter((platform) => !platform.startsWith("unknown/"));
  const name = `${uri.host}/${uri.name}${uri.tag ? `:${uri.tag}` : ""}`;
  throw new ShipError({
    code: "image-architecture",
    message: `${quote(name)} has no image for ${wanted}${offered.length > 0 ? `, only for ${listSome(offered, 8)}` : ""}`,
    fix: `build it for ${wanted}, on a base image for that CPU, or correct the package's architecture`,
  });
}

async function readPlatform(
  config: { digest: string },
  uri: ImageUri,
  context: BuildContext,
): Promise<Platform | undefined> {
  try {
    return JSON.parse(await readImageConfig(uri, config.digest, accessOf(context.workspace, uri.region))) as Platform;
  } catch (error) {
    if (!CANNOT_READ.has(codeOf(error) ?? "")) throw error;
    context.warn("image-unchecked", `its CPU was not checked: ${messageOf(error)}`);
    return undefined;
  }
}
