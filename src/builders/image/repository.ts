import type { AwsAccess } from "../../aws/access.ts";
import { describeRepository } from "../../aws/ecr/access.ts";
import { type ImageUri, isRepositoryName, parseImageUri, requireImageUri } from "../../aws/ecr/uri.ts";
import { ShipError } from "../../system/errors.ts";
import { quote } from "../../system/text.ts";
import type { Workspace } from "../../workspace/workspace.ts";

/** ECR is reached as the store is, except that the store's endpoint is S3's. */
export function accessOf(workspace: Workspace, region?: string): AwsAccess {
  const store = workspace.storeSettings();
  return store.kind === "s3"
    ? { profile: store.profile, roleArn: store.roleArn, region: region ?? store.region }
    : { region };
}

/** A repository's name without its registry. `typed` is a URL or a bare name. */
export function repositoryNameOf(typed: string): string {
  if (isRepositoryName(typed)) return typed;
  const uri = parseImageUri(typed);
  if (uri !== undefined && uri.tag === undefined && uri.digest === undefined) return uri.name;
  throw new ShipError({
    code: "image-invalid",
    message: `${quote(typed)} is not a private ECR repository, the only kind that Lambda runs images from`,
    fix: "write its name in lower case, or 123456789012.dkr.ecr.eu-west-1.amazonaws.com/name, without a tag",
  });
}

/** The stack's own repository for `typed`. Undefined for a bare name that the stack's account does not have. */
export async function locateRepository(typed: string, workspace: Workspace): Promise<ImageUri | undefined> {
  const name = repositoryNameOf(typed);
  const registry = workspace.registry();
  if (registry !== undefined) {
    if (parseImageUri(`${registry}/${name}`)?.host === registry) return requireImageUri(`${registry}/${name}`);
    throw new ShipError({
      code: "image-invalid",
      message: `the registry of the stack ${quote(workspace.stack ?? "")} cannot be ${quote(registry)}`,
      fix: "write it as 123456789012.dkr.ecr.eu-west-1.amazonaws.com",
    });
  }
  const url = name === typed ? await describeRepository(name, accessOf(workspace)) : typed;
  return url === undefined ? undefined : requireImageUri(url);
}
