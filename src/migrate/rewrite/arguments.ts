// The edits inside one function, layer or call of the community module.

import { dependenceOf } from "../../terraform/hcl/evaluate/unknowns.ts";
import { symbolOf } from "../../terraform/hcl/evaluate/values.ts";
import { blocksOf, referencesIn, targetOf } from "../../terraform/hcl/syntax/nodes.ts";
import type { HclAttribute, HclNode } from "../../terraform/hcl/syntax/parse.ts";
import { asOperand, type Condition, splitConditional } from "../read/conditions.ts";
import { isCommunityModule } from "../read/kinds.ts";
import type { Block } from "../read/modules.ts";
import { ignoredChanges } from "../trace/ignored-changes.ts";
import { isImage, type Use } from "../trace/use.ts";
import { ARTIFACT_FIELDS } from "../trace/wired.ts";
import type { Edits, Place } from "./edits.ts";

const CODE_SOURCE = /^(filename|s3_key|source_path|(local|s3)_existing_package)$/;

/** The community module's arguments that matter only while it makes and uploads the zip itself. */
const PACKAGING =
  /^(source_path|artifacts_dir|build_in_docker|docker_.*|hash_(extra|internal)|(recreate_missing|trigger_on)_package.*|quiet_archive_local_exec|store_on_s3|s3_(bucket|prefix|acl|kms_key_id|server_side_encryption|object_.*))$/;

export interface Replacement {
  /** The arguments whose old values are gone. */
  replaced: Place[];
  /** The parts of them that the new values repeat. */
  repeated: Place[];
}

/** Makes the consumer of `use` take its code from `artifact`: always, or where `condition` held. */
export function rewriteArguments(
  use: Use,
  artifact: string,
  condition: Condition | undefined,
  withCodeHash: boolean,
  edits: Edits,
): Replacement {
  const { block } = use.consumer;
  const { attributes, file } = block;
  const values = newValues(use, artifact, withCodeHash);
  const repeated = condition ? [condition.node] : [];
  for (const [name, value] of condition ? values : []) {
    const { test, side } = condition as Condition;
    const other = otherSide(use, name, condition as Condition);
    if (other) repeated.push(other);
    const old = other ? asOperand(other) : "null";
    values.set(name, `${test} ? ${side === "yes" ? `${value} : ${old}` : `${old} : ${value}`}`);
  }
  if (isCommunityModule(block) && !isImage(use)) values.set("create_package", "false");

  const isDropped = ({ name }: HclAttribute): boolean =>
    isImage(use) ? name === "source_code_hash" && !condition : isCommunityModule(block) && PACKAGING.test(name);
  const dropped = [...attributes.values()].filter(isDropped);
  const anchor = [...attributes.values()].find(({ name }) =>
    isImage(use) ? name === "image_uri" : CODE_SOURCE.test(name),
  );
  const ordered = [...values].sort(([a], [b]) => Number(b === "create_package") - Number(a === "create_package"));
  edits.in(file).set(block, new Map(ordered), anchor as HclAttribute);
  for (const { node } of dropped) edits.in(file).remove(node);
  if (!isImage(use)) stopIgnoringFilename(block, edits);
  const replaced = [...dropped, ...[...values.keys()].flatMap((name) => attributes.get(name) ?? [])];
  return { replaced: replaced.map(({ node }) => ({ file, node })), repeated: repeated.map((node) => ({ file, node })) };
}

function newValues(use: Use, artifact: string, withCodeHash: boolean): Map<string, string> {
  const { block } = use.consumer;
  if (isImage(use)) return new Map([["image_uri", `${artifact}.image_uri`]]);
  if (isCommunityModule(block)) {
    const object = [
      "{",
      `  bucket     = ${artifact}.s3_bucket`,
      `  key        = ${artifact}.s3_key`,
      `  version_id = ${artifact}.s3_object_version`,
      "}",
    ];
    return new Map([
      ["local_existing_package", `${artifact}.filename`],
      ["s3_existing_package", object.join("\n")],
    ]);
  }
  const values = new Map<string, string>(ARTIFACT_FIELDS.map((name) => [name, `${artifact}.${name}`]));
  return withCodeHash || block.attributes.has("code_sha256")
    ? values.set("code_sha256", `${artifact}.source_code_hash`)
    : values;
}

/** What an argument was where the condition does not hold. Undefined if that was null, or belonged to the old zip. */
function otherSide({ consumer, producer, between }: Use, name: string, { test, side }: Condition): HclNode | undefined {
  const node = consumer.block.attributes.get(name)?.value;
  if (node === undefined) return undefined;
  const parts = splitConditional(node);
  if (parts && asOperand(parts.test) === test) return parts[side === "yes" ? "no" : "yes"];
  // Under a test of package_type, the other side is another kind of package.
  if (test.endsWith('== "Image"') && consumer.block.attributes.has("package_type")) return undefined;
  const old = [producer, ...between].filter((one) => one !== consumer);
  const value = consumer.evaluateAsIfOn(node);
  const readsOld =
    dependenceOf(value).origins.some((origin) => old.some((one) => one === origin)) ||
    referencesIn(node).some((reference) => old.some(({ block }) => block.address === targetOf(reference)));
  return readsOld || /\bfile\w+(\(| of )/.test(node.text + symbolOf(value)) ? undefined : node;
}

/** It kept the paths of `archive_file` out of plans. An artifact's filename must be seen, since it changes with the code. */
function stopIgnoringFilename(block: Block, edits: Edits): void {
  const entries = ignoredChanges(block);
  const doomed = entries.filter(({ name }) => name === "filename").map(({ node }) => node);
  const [lifecycle] = blocksOf(block, "lifecycle");
  if (doomed.length === 0 || lifecycle === undefined) return;
  const editor = edits.in(block.file);
  if (doomed.length < entries.length)
    editor.removeItems(
      entries.map(({ node }) => node),
      doomed,
    );
  else if (lifecycle.attributes.size + lifecycle.blocks.length === 1) editor.remove(lifecycle.node);
  else editor.remove((lifecycle.attributes.get("ignore_changes") as HclAttribute).node);
}
