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
