import { plain } from "../../terraform/hcl/evaluate/values.ts";
import type { Instance } from "./instance.ts";
import { type Block, sourceOf } from "./modules.ts";

const COMMUNITY_MODULE =
  /(^|\/)terraform-aws-modules\/lambda\/aws$|terraform-aws-modules\/terraform-aws-lambda(\.git)?(\?.*)?$/;

export function isArchive({ kind }: Block): boolean {
  return kind === "archive_file";
}

export function isUpload({ type, kind }: Block): boolean {
  return type === "resource" && (kind === "aws_s3_object" || kind === "aws_s3_bucket_object");
}

export function isCommunityModule(block: Block): boolean {
  return block.type === "module" && COMMUNITY_MODULE.test(sourceOf(block));
}

export function isDockerBuildModule(block: Block): boolean {
  return (
    block.type === "module" && /terraform-aws-modules\/.*lambda.*\/\/modules\/docker-build\b/.test(sourceOf(block))
  );
}

export function isRemoteCall({ block, child }: Instance): boolean {
  return block.type === "module" && child === undefined;
}

export function isLayer(instance: Instance): boolean {
  return instance.block.kind === "aws_lambda_layer_version" || isSetTo(instance, "create_layer", true);
}

/** Whether it makes a zip: an `archive_file`, or a community module with a `source_path`. */
export function isProducer(instance: Instance): boolean {
  if (!isCommunityModule(instance.block)) return isArchive(instance.block);
  return instance.given("source_path") !== undefined && !isSetTo(instance, "create_package", false);
}

/** Whether it deploys code: a function or a layer. */
export function isConsumer(instance: Instance): boolean {
  const { block } = instance;
  if (isCommunityModule(block)) return isLayer(instance) || !isSetTo(instance, "create_function", false);
  return block.type === "resource" && /^aws_lambda_(function|layer_version)$/.test(block.kind);
}

export function isSetTo(instance: Instance, argument: string, wanted: boolean): boolean {
  return String(plain(instance.argument(argument) ?? null)) === String(wanted);
}
