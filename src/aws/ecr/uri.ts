import { ShipError } from "../../system/errors.ts";
import { quote } from "../../system/text.ts";

/** The parts of `account.dkr.ecr.region.amazonaws.com/name:tag@digest`. */
export interface ImageUri {
  host: string;
  account: string;
  region: string;
  name: string;
  tag: string | undefined;
  digest: string | undefined;
}

// The host may also be a FIPS one, a dual-stack one (dkr-ecr.region.on.aws), or in another partition.
const IMAGE_URI =
  /^(?<host>(?<account>\d{12})\.dkr[.-]ecr(?:-fips)?\.(?<region>[a-z0-9-]+)\.[a-z0-9.-]+)\/(?<name>[a-z0-9][a-z0-9._/-]*)(?::(?<tag>\w[\w.-]*))?(?:@(?<digest>sha256:[0-9a-f]{64}))?$/;

/** Undefined unless the image is in a private ECR repository, the only kind that Lambda runs. */
export function parseImageUri(text: string): ImageUri | undefined {
  return IMAGE_URI.exec(text)?.groups as ImageUri | undefined;
}

/** Whether `text` names a repository without its registry. A first part with a dot is a host, as it is to Docker. */
export function isRepositoryName(text: string): boolean {
  return /^(?![^/]*\.[^/]*\/)[a-z0-9]+([._/-]+[a-z0-9]+)*$/.test(text);
}

/** Refuses an image that Lambda would. */
export function requireImageUri(typed: string): ImageUri {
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
  return uri;
}

/** The same image in the registry's replica in `region`. Lambda pulls only from its own region. */
export function replicaOf(uri: string, region: string): string {
  const home = parseImageUri(uri)?.region;
  return home === undefined ? uri : uri.replace(`.${home}.`, `.${region}.`);
}
