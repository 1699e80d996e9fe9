// `source_code_hash` only triggers an update. With `code_sha256`, a plan also sees code that was replaced by hand.

import { plain } from "../../terraform/hcl/evaluate/values.ts";
import type { Instance } from "../read/instance.ts";
import type { Block } from "../read/modules.ts";
import { ignoredCode } from "../trace/ignored-changes.ts";
import { isWired } from "../trace/wired.ts";
import type { Edits } from "./edits.ts";
import type { Locks } from "./locks.ts";

/** The functions that can take `code_sha256`. `unable` has the instances under a root module whose provider lacks it. */
export function blocksForCodeHash(instances: readonly Instance[], unable: readonly Instance[]): Set<Block> {
  const blocks = new Set(instances.map(({ block }) => block));
  for (const { block } of [...unable, ...instances.filter((one) => !canTakeCodeHash(one))]) blocks.delete(block);
  return blocks;
}

/** Lambda reports the hash of the signed copy for a signed function, and a digest for an image. */
function canTakeCodeHash(instance: Instance): boolean {
  const { type, kind } = instance.block;
  if (type !== "resource" || kind !== "aws_lambda_function") return false;
  const mayBeImage =
    plain(instance.given("package_type") ?? "Zip") !== "Zip" || instance.block.attributes.has("image_uri");
  return !mayBeImage && !instance.block.attributes.has("code_signing_config_arn");
}

/** Adds it to those of `blocks` that took their code from `var.lambda_artifacts` before this run. */
export function addCodeHashes(
  blocks: ReadonlySet<Block>,
  instances: readonly Instance[],
  locks: Locks,
  edits: Edits,
): void {
  for (const block of blocks) {
    const hash = block.attributes.get("source_code_hash");
    if (hash === undefined || block.attributes.has("code_sha256") || ignoredCode(block) || locks.of(block)) continue;
    if (instances.every((one) => one.block !== block || isWired(one)))
      edits.in(block.file).set(block, new Map([["code_sha256", hash.value.text]]), hash);
  }
}
