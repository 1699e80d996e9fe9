// What something outside this configuration may use is not destroyed by a migration.

import { shellWord } from "../../system/text.ts";
import { type Note, noteAt } from "../notes.ts";
import type { Instance } from "../read/instance.ts";
import type { Block, Module } from "../read/modules.ts";
import type { Edits } from "./edits.ts";
import type { Lock } from "./locks.ts";
import { referencesOf } from "./mentions.ts";
import { mayHaveRemovedBlocks } from "./versions.ts";

const PUBLISHES = /^aws_(lambda_layer_version_permission|ssm_parameter)$/;

export function keepsOldVersions({ attributes }: Block): boolean {
  const setting = attributes.get("skip_destroy") ?? attributes.get("layer_skip_destroy");
  return setting !== undefined && setting.value.text !== "false";
}

/** New code replaces a layer, and Terraform deletes the old version by the settings that it was made with. */
export function objectionToReplacing(layers: readonly Instance[]): Lock | undefined {
  const { block } = layers[0] as Instance;
  const publisher = keepsOldVersions(block) ? undefined : publisherOf(block.module, block.address);
  if (publisher === undefined) return undefined;
  const isModule = block.type === "module";
  const addresses = layers.map(({ address }) => (isModule ? `${address}.aws_lambda_layer_version.this` : address));
  return {
    reason: `the next apply would delete this layer's version, which ${publisher.address} offers to others`,
    fix: `set ${isModule ? "layer_" : ""}skip_destroy = true, have Terraform forget the current version with ${forgetting(addresses)}, and run init again`,
  };
}

/** The permission, parameter or root output that `target` reaches, also through locals and modules' outputs. */
function publisherOf(module: Module, target: string): Block | undefined {
  const mentions = [module, ...module.calls.map((call) => call.module)].flatMap(referencesOf);
  for (const { from, node } of mentions.filter((one) => one.module === module && one.target === target)) {
    if (PUBLISHES.test(from.kind) || (from.type === "output" && from.module.calls.length === 0)) return from;
    const [local] = [...from.attributes].find(([, { value }]) => value.endIndex >= node.endIndex) ?? [];
    const next = from.type === "output" ? from.address : from.type === "locals" && `local.${local}`;
    const publisher = next && next !== target && publisherOf(from.module, next);
    if (publisher) return publisher;
  }
  return undefined;
}

/** Keeps in its bucket the object of a block that goes. Returns what is left to do where no block can say so. */
export function keepObject(block: Block, instances: readonly Instance[], edits: Edits): Note | undefined {
  const own = instances.filter((instance) => instance.block === block && !instance.isOff);
  if (own.every(({ scope }) => mayHaveRemovedBlocks(scope.root.module))) {
    const text = `removed {\n  from = ${block.address}\n\n  lifecycle {\n    destroy = false\n  }\n}\n\n`;
    edits.in(block.file).replace(block.node.startIndex, block.node.startIndex, text);
    return undefined;
  }
  const fix = `if anything else may read it, run ${forgetting(own.map(({ address }) => address))} first`;
  return noteAt(block, undefined, "the next apply deletes this object from its bucket", fix);
}

function forgetting(addresses: readonly string[]): string {
  return `terraform state rm ${[...new Set(addresses)].map(shellWord).join(" ")}`;
}
