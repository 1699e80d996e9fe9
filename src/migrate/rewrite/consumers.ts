import type { HclAttribute } from "../../hcl/syntax/parse.ts";
import { BY_HAND, type Note, noteAt } from "../notes.ts";
import type { Instance } from "../read/instance.ts";
import { isCommunityModule, isConsumer, isLayer } from "../read/kinds.ts";
import type { Block } from "../read/modules.ts";
import { ARTIFACT_FIELDS } from "../trace/tracer.ts";
import type { Edits, Place } from "./edits.ts";
import type { Locks } from "./locks.ts";
import type { NamedUse } from "./retire.ts";
import type { Wiring } from "./wiring.ts";

const CODE_SOURCE = /^(filename|s3_key|source_path|(local|s3)_existing_package)$/;

/** The community module's arguments that matter only while it makes and uploads the zip itself. */
const PACKAGING =
  /^(source_path|artifacts_dir|build_in_docker|docker_.*|hash_(extra|internal)|(recreate_missing|trigger_on)_package.*|quiet_archive_local_exec|store_on_s3|s3_(bucket|prefix|acl|kms_key_id|server_side_encryption|object_.*))$/;

export interface Rewrite {
  moved: NamedUse[];
  /** The arguments whose old values are gone. */
  replaced: Place[];
  remaining: Note[];
  notes: Note[];
}

/** A block is rewritten for all of its instances, or for none. */
export function rewriteConsumers(
  named: readonly NamedUse[],
  instances: readonly Instance[],
  locks: Locks,
  wiring: Wiring,
  edits: Edits,
  withCodeHash: ReadonlySet<Block>,
): Rewrite {
  const result: Rewrite = { moved: [], replaced: [], remaining: [], notes: [] };
  for (const block of new Set(named.map(({ consumer }) => consumer.block))) {
    const uses = named.filter(({ consumer }) => consumer.block === block);
    const { consumer } = uses[0] as NamedUse;
    const lock = locks.of(block);
    const reason = lock?.reason ?? objectionTo(uses, instances);
    if (reason) {
      result.remaining.push(noteAt(block, undefined, `it is not rewritten: ${reason}`, lock?.fix ?? BY_HAND));
      continue;
    }
    const wants = uses.map(({ consumer: { scope, key }, name, producer }) => ({ scope, key, name, producer }));
    result.replaced.push(...rewriteConsumer(block, wiring.artifactFor(block, wants), edits, withCodeHash.has(block)));
    result.moved.push(...uses);
    result.notes.push(...consequencesFor(consumer));
  }
  return result;
}

function objectionTo(uses: readonly NamedUse[], instances: readonly Instance[]): string | undefined {
  const { consumer } = uses[0] as NamedUse;
  if (!isConsumer(consumer)) return "no function here takes its zip, and something else may";
  const served = new Set(uses.map((use) => use.consumer));
  const odd = instances.find((one) => one.block === consumer.block && !one.isOff && !served.has(one));
  if (odd) return `${odd.address} has no package, and one block serves all its instances`;
  // Stacks may share a root module, each with its own varFiles.
  const placeOf = ({ consumer: { scope, address } }: NamedUse): string => `${scope.root.module.dir} ${address}`;
  const names = new Map(uses.map((use) => [placeOf(use), use.name]));
  const torn = uses.find((use) => names.get(placeOf(use)) !== use.name);
  return torn && `${torn.consumer.address} has another source in each stack`;
}

/** Makes a function or layer take its code from `artifact`. Returns the arguments whose old values are gone. */
function rewriteConsumer(block: Block, artifact: string, edits: Edits, withCodeHash: boolean): Place[] {
  const { attributes, file } = block;
  const values = isCommunityModule(block)
    ? communityArguments(artifact)
    : resourceArguments(block, artifact, withCodeHash);
  const dropped = isCommunityModule(block) ? [...attributes.values()].filter(({ name }) => PACKAGING.test(name)) : [];
  const anchor = [...attributes.values()].find(({ name }) => CODE_SOURCE.test(name)) as HclAttribute;
  edits.in(file).set(block, values, anchor);
  for (const { node } of dropped) edits.in(file).remove(node);
  const replaced = [...values.keys()].flatMap((name) => attributes.get(name) ?? []);
  return [...dropped, ...replaced].map(({ node }) => ({ file, node }));
}

function resourceArguments({ attributes }: Block, artifact: string, withCodeHash: boolean): Map<string, string> {
  const values = new Map<string, string>(ARTIFACT_FIELDS.map((name) => [name, `${artifact}.${name}`]));
  return withCodeHash || attributes.has("code_sha256")
    ? values.set("code_sha256", `${artifact}.source_code_hash`)
    : values;
}

function communityArguments(artifact: string): Map<string, string> {
  const object = [
    "{",
    `  bucket     = ${artifact}.s3_bucket`,
    `  key        = ${artifact}.s3_key`,
    `  version_id = ${artifact}.s3_object_version`,
    "}",
  ];
  return new Map([
    ["create_package", "false"],
    ["local_existing_package", `${artifact}.filename`],
    ["s3_existing_package", object.join("\n")],
  ]);
}

/** What the next plan will do to a consumer, besides updating its code. */
function consequencesFor(consumer: Instance): Note[] {
  const { block } = consumer;
  const choice = [...block.attributes.values()].find(
    ({ name, value }) =>
      CODE_SOURCE.test(name) &&
      (value.descendantsOfType("conditional").length > 0 || /\b(try|coalesce)\(/.test(value.text)),
  );
  const keepsOld = block.attributes.has("skip_destroy") || block.attributes.has("layer_skip_destroy");
  const layer = `the next apply publishes a new version of this layer${keepsOld ? "" : ", and deletes the current one"}`;
  return [
    ...(choice
      ? [noteAt(block, choice.name, `${choice.name} chooses between sources; only today's choice is kept`)]
      : []),
    ...(isLayer(consumer) ? [noteAt(block, undefined, layer)] : []),
  ];
}
