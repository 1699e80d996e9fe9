import { itemsOf } from "../../terraform/hcl/syntax/nodes.ts";
import { isUpload } from "../read/kinds.ts";
import { type Block, type Module, unreadMention } from "../read/modules.ts";
import { contains, type Edits, type Place } from "./edits.ts";
import type { Locks } from "./locks.ts";
import type { Mention } from "./mentions.ts";

/** A block, local, variable or output that is removed unless something that stays refers to it. */
interface Candidate {
  module: Module;
  target: string;
  places: Place[];
  mentions: Mention[];
  /** Set for a retired block; the others are the locals, variables and outputs that led to one. */
  block?: Block | undefined;
}

export interface RemovalInput {
  /** Callees before their callers. */
  modules: readonly Module[];
  mentions: readonly Mention[];
  /** Archives, S3 objects and provisioners whose functions have all moved to artifacts. */
  retired: ReadonlySet<Block>;
  /** What the rewrite has replaced. */
  replaced: readonly Place[];
  /** The parts of what is replaced or removed that new text repeats. */
  repeated: readonly Place[];
  /** Whether a mention of a retired block can be left out, or pointed at an artifact instead. */
  canDrop(mention: Mention): boolean;
  locks: Locks;
}

export interface Removal {
  /** Retired blocks that must stay, and what needs each. */
  kept: Map<Block, Mention[]>;
  isGone(place: Place): boolean;
}

/** Removes the retired blocks that nothing needs any more, and with them whatever only served them. */
export function removeUnused(input: RemovalInput, edits: Edits): Removal {
  const { modules, mentions, replaced, repeated, canDrop, locks } = input;
  const all = modules.flatMap((module) => candidatesIn(module, input));
  let doomed = all;
  let gone: Place[] = [];
  const isGone = (place: Place): boolean =>
    gone.some((outer) => contains(outer, place)) && !repeated.some((outer) => contains(outer, place));
  const needs = ({ block, mentions }: Candidate): Mention[] =>
    mentions.filter((one) => {
      const canLetGo = block && canDrop(one) && !locks.of(one.from);
      return !canLetGo && !isGone(one);
    });
  // Start from "everything goes", and keep what is needed until nothing more is.
  for (let count = -1; count !== doomed.length; ) {
    count = doomed.length;
    gone = [...replaced, ...doomed.flatMap(({ places }) => places)];
    doomed = doomed.filter((candidate) => needs(candidate).length === 0);
  }

  const removed = doomed.flatMap(({ places }) => places);
  const remove = (block: Block): void => {
    removed.push(block);
    gone.push(block);
  };
  for (const module of modules) {
    for (const block of module.blocks.filter(({ type, attributes }) => type === "locals" && attributes.size > 0)) {
      if ([...block.attributes.values()].every(({ node }) => isGone({ file: block.file, node }))) remove(block);
    }
    // Git keeps no empty folder, so a call of a module that only made archives must go too.
    const working = [...module.declared.values()].filter(({ type }) => type !== "variable");
    const isMentioned = (call: Block): boolean =>
      mentions.some(
        (one) => one.module === call.module && one.target === call.address && !one.isOrdering && !isGone(one),
      );
    if (working.length > 0 && working.every(isGone)) module.calls.filter((call) => !isMentioned(call)).forEach(remove);
  }
  for (const { file, node } of removed) edits.in(file).remove(node);
  for (const block of modules.flatMap(({ blocks }) => blocks)) pruneDependsOn(block, mentions, isGone, edits);

  const kept = all.filter((candidate) => candidate.block && !doomed.includes(candidate));
  return { kept: new Map(kept.map((candidate) => [candidate.block as Block, needs(candidate)])), isGone };
}

function candidatesIn(module: Module, { mentions, retired, locks }: RemovalInput): Candidate[] {
  const here = mentions.filter((mention) => mention.module === module);
  const ofRetired = here.filter(({ target }) => retired.has(module.declared.get(target) as Block));
  const isChild = module.calls.length > 0;
  const candidates: Candidate[] = [];
  const add = (target: string, owner: Block, places: Place[]): void => {
    const own = here.filter((one) => one.target === target && !places.some((place) => contains(place, one)));
    const block = retired.has(owner) ? owner : undefined;
    // What was unused before stays, unless it refers to a retired block and would keep that from going.
    const isInvolved = own.length > 0 || ofRetired.some((one) => contains(places[0] as Place, one));
    const isFree = !locks.of(owner) && !unreadMention(module, target.slice(target.lastIndexOf(".") + 1));
    if (isFree && (block || isInvolved)) candidates.push({ module, target, places, mentions: own, block });
  };

  // Such as an archive that is made only for its hash, to trigger a provisioner, or what only passes a zip's path on.
  const onlyServes = ({ type, kind, address }: Block): boolean =>
    type === "data" &&
    /^(archive_file|null_data_source)$/.test(kind) &&
    (here.some(({ target, from }) => target === address && retired.has(from) && !isUpload(from)) ||
      (kind === "null_data_source" && ofRetired.some(({ from }) => from.address === address)));

  for (const [name, { attribute, block }] of module.locals) {
    add(`local.${name}`, block, [{ file: block.file, node: attribute.node }]);
  }
  for (const block of module.declared.values()) {
    if (retired.has(block) || (isChild && block.type === "output") || onlyServes(block))
      add(block.address, block, [block]);
    if (!isChild || block.type !== "variable") continue;
    const passed = module.calls.flatMap(({ file, attributes }) => {
      const node = attributes.get(block.name)?.node;
      return node ? [{ file, node }] : [];
    });
    add(block.address, block, [block, ...passed]);
  }
  return candidates;
}

function pruneDependsOn(block: Block, mentions: readonly Mention[], isGone: Removal["isGone"], edits: Edits): void {
  const attribute = block.attributes.get("depends_on");
  if (attribute === undefined) return;
  const { file } = block;
  const stale = mentions.filter(({ from, isOrdering, module, target }) => {
    const declaration = from === block && isOrdering && module.declared.get(target);
    return declaration && isGone(declaration);
  });
  const items = itemsOf(attribute.value);
  const doomed = items.filter((node) => stale.some((mention) => contains({ file, node }, mention)));
  if (doomed.length === 0) return;
  if (doomed.length === items.length) edits.in(file).remove(attribute.node);
  else edits.in(file).removeItems(items, doomed);
}
