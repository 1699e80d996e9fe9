import { select } from "../../terraform/hcl/evaluate/members.ts";
import { referencesIn } from "../../terraform/hcl/syntax/nodes.ts";
import { BY_HAND, type Note, noteAt, type Verdict } from "../notes.ts";
import { type Condition, chosenValue } from "../read/conditions.ts";
import type { Instance } from "../read/instance.ts";
import { isConsumer, isLayer } from "../read/kinds.ts";
import type { Block } from "../read/modules.ts";
import { producersIn } from "../trace/tracer.ts";
import { isExternal, isImage, type Use } from "../trace/use.ts";
import type { Dependence } from "../trace/variables.ts";
import { type Replacement, rewriteArguments } from "./arguments.ts";
import type { Edits } from "./edits.ts";
import type { Lock, Locks } from "./locks.ts";
import { keepsOldVersions, objectionToReplacing } from "./shared.ts";
import type { Choice, Wiring } from "./wiring.ts";

/** A use that has a package. */
export type NamedUse = Use & Dependence & { name: string; replaces: Instance[] };

export interface Rewrite extends Replacement {
  moved: NamedUse[];
  verdicts: Verdict[];
  notes: Note[];
}

export interface RewriteTools {
  instances: readonly Instance[];
  locks: Locks;
  wiring: Wiring;
  edits: Edits;
  /** The functions that also get `code_sha256`. */
  withCodeHash: ReadonlySet<Block>;
}

/** A block is rewritten for all of its instances, or for none. Its zips and its images count apart. */
export function rewriteConsumers(named: readonly NamedUse[], tools: RewriteTools): Rewrite {
  const result: Rewrite = { moved: [], replaced: [], repeated: [], verdicts: [], notes: [] };
  for (const block of new Set(named.map(({ consumer }) => consumer.block))) {
    const own = named.filter(({ consumer }) => consumer.block === block);
    for (const uses of [own.filter((use) => !isImage(use)), own.filter(isImage)]) {
      if (uses.length > 0) rewriteBlock(block, uses, tools, result);
    }
  }
  return result;
}

function rewriteBlock(block: Block, uses: NamedUse[], tools: RewriteTools, result: Rewrite): void {
  const { instances, locks, wiring, edits, withCodeHash } = tools;
  const first = uses[0] as NamedUse;
  const condition = asksForOldZip(uses, instances) ? undefined : sharedCondition(uses);
  const edited = [block, ...uses.flatMap(({ inputs }) => inputs.map(({ variable }) => variable))];
  const lock = edited.map((one) => locks.of(one)).find(Boolean) ?? objectionTo(uses, condition, instances);
  if (lock) {
    const note = noteAt(block, undefined, `it is not rewritten: ${lock.reason}`, lock.fix ?? BY_HAND);
    result.verdicts.push(...uses.map(({ consumer }) => ({ consumer, status: "remaining" as const, note })));
    return;
  }
  const choices = tornBetweenStacks(uses) && choicesOf(uses);
  const wants = uses.map(({ consumer: { scope, key }, name, producer, mayGainKeys }, index) => ({
    scope,
    key,
    name,
    producer,
    mayGainKeys,
    choice: choices?.[index],
  }));
  const { replaced, repeated } = rewriteArguments(
    first,
    wiring.artifactFor(block, wants),
    condition,
    withCodeHash.has(block),
    edits,
  );
  result.replaced.push(...replaced);
  result.repeated.push(...repeated);
  result.moved.push(...uses);
  if (isLayer(first.consumer)) {
    const reason = `the next apply publishes a new version of this layer${keepsOldVersions(block) ? "" : ", and deletes the current one"}`;
    result.notes.push(noteAt(block, undefined, reason));
  }
  if (uses.some(isExternal)) {
    result.notes.push(
      noteAt(block, undefined, "lambda-ship supplies its code from now on; what supplied it before no longer does"),
    );
  }
}

/** Where instances take both sides of a condition, each has its own package, and the condition has nothing left to choose. */
function sharedCondition(uses: readonly NamedUse[]): Condition | undefined {
  const { condition } = uses[0] as NamedUse;
  const isSame = (other: Condition | undefined): boolean =>
    other?.test === condition?.test && other?.side === condition?.side;
  return uses.every((use) => isSame(use.condition)) ? condition : undefined;
}

/** A test such as `var.filename != null` or `fileexists(…)` is about the old zip. It can go if every instance passes it. */
function asksForOldZip(uses: readonly NamedUse[], instances: readonly Instance[]): boolean {
  const { consumer, condition } = uses[0] as NamedUse;
  const names = (condition ? referencesIn(condition.node) : []).filter(({ names }) =>
    /^(var|local)$/.test(names[0] ?? ""),
  );
  const values = names.map(({ names: [kind = "", name = ""] }) => select(consumer.environment.lookUp(kind), name));
  const passes = (one: Instance): boolean =>
    uses.some(
      (use) => use.consumer === one && use.condition?.side === condition?.side && chosenValue(one, use.argument).isOn,
    );
  return (
    (producersIn(values).length > 0 || /^!?fileexists\(/.test(condition?.test ?? "")) &&
    instances.every((one) => one.block !== consumer.block || one.isOff || passes(one))
  );
}

function objectionTo(
  uses: readonly NamedUse[],
  condition: Condition | undefined,
  instances: readonly Instance[],
): Lock | undefined {
  const first = uses[0] as NamedUse;
  const { consumer } = first;
  if (!isConsumer(consumer))
    return { reason: "no function here takes its zip, and something else may", fix: undefined };
  const served = new Set(uses.map((use) => use.consumer));
  const odd = instances.find(
    (one) =>
      one.block === consumer.block &&
      !one.isOff &&
      !served.has(one) &&
      !(condition && takesOtherSide(one, first, condition)),
  );
  if (odd) {
    const reason = `${odd.address} has no package, and one block serves all its instances`;
    return { reason, fix: `give ${odd.address} a package, as the advice for it says` };
  }
  const torn = tornBetweenStacks(uses);
  if (torn && !choicesOf(uses))
    return { reason: `${torn.consumer.address} has another source in each stack`, fix: undefined };
  return isLayer(consumer) ? objectionToReplacing([...served]) : undefined;
}

/** Stacks may share a root module, each with its own varFiles or Terragrunt inputs. */
function tornBetweenStacks(uses: readonly NamedUse[]): NamedUse | undefined {
  const placeOf = ({ consumer: { scope, address } }: NamedUse): string => `${scope.root.module.dir} ${address}`;
  const names = new Map(uses.map((use) => [placeOf(use), use.name]));
  return uses.find((use) => names.get(placeOf(use)) !== use.name);
}

/** For each use, its value of a root variable that alone decides the package. */
function choicesOf(uses: readonly NamedUse[]): Choice[] | undefined {
  const isSingle = (one: Instance | undefined): boolean => !one || (one.key === undefined && isSingle(one.scope.call));
  if (!uses.every(({ consumer }) => isSingle(consumer))) return undefined;
  for (const { expression, variable } of uses[0]?.inputs ?? []) {
    const values = uses.map(
      ({ inputs }) => inputs.find((one) => one.variable === variable && one.expression === expression)?.value,
    );
    const decides = uses.every(({ name }, index) => uses[values.indexOf(values[index])]?.name === name);
    if (decides && values.every((value) => typeof value === "string"))
      return values.map((value) => ({ expression, value }));
  }
  return undefined;
}

function takesOtherSide(instance: Instance, use: Use, { side, node }: Condition): boolean {
  const result = instance.evaluateAsIfOn(node);
  const isType = node === instance.block.attributes.get("package_type")?.value;
  if (isType) return (result === "Image") !== isImage(use) && (result === null || typeof result === "string");
  return result === (side === "no") || !chosenValue(instance, use.argument).isOn;
}
