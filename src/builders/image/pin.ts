import { lookUpImage } from "../../aws/ecr/access.ts";
import { requireImageUri } from "../../aws/ecr/uri.ts";
import { codeOf, messageOf, ShipError } from "../../system/errors.ts";
import { quote } from "../../system/text.ts";
import type { ImagePackage } from "../../workspace/workspace.ts";
import type { BuildContext } from "../builder.ts";
import { digestForCpu } from "./cpu.ts";
import { accessOf } from "./repository.ts";

const CANNOT_ASK = new Set(["no-credentials", "access-denied", "endpoint-unreachable"]);

/**
 * The `repository@sha256:…` of an image that was built elsewhere. Lambda refuses an image index, so even a digest is
 * looked up: `docker buildx` prints that of the index.
 */
export async function pinImage({ image, target }: ImagePackage, context: BuildContext): Promise<string> {
  const typed = image();
  const uri = requireImageUri(typed);
  const repository = `${uri.host}/${uri.name}`;
  const access = accessOf(context.workspace, uri.region);
  context.status("asking ECR");
  try {
    const lookup = await lookUpImage(uri, access);
    if (lookup.found) return `${repository}@${await digestForCpu(target.architecture, lookup.image, uri, context)}`;
    throw new ShipError({
      code: "image-missing",
      message: `ECR has no image ${quote(typed)}`,
      detail: lookup.reason,
      fix: "push the image before building, or correct its name",
    });
  } catch (error) {
    if (uri.digest === undefined || !CANNOT_ASK.has(codeOf(error) ?? "")) throw error;
    context.warn("image-unchecked", `its digest is used unchecked: ${messageOf(error)}`);
    return `${repository}@${uri.digest}`;
  }
}
