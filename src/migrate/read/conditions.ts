// An argument such as `filename = var.kind == "Zip" ? … : null` chooses where a function's code comes from.

import { asBoolean, orUnknown } from "../../terraform/hcl/evaluate/convert.ts";
import { plain, Unknown, type Value } from "../../terraform/hcl/evaluate/values.ts";
import { childOf, expressionsOf } from "../../terraform/hcl/syntax/nodes.ts";
import type { HclNode } from "../../terraform/hcl/syntax/parse.ts";
import type { Instance } from "./instance.ts";

export type Side = "yes" | "no";

/** Under which a function takes its code from one source. The rewrite keeps it. */
export interface Condition {
  /** As HCL. */
  test: string;
  side: Side;
  /** Where the test is written. */
  node: HclNode;
}

export interface ChosenValue {
  /** Null if the argument is missing or empty. */
  value: Value;
  condition: Condition | undefined;
  /** False if the condition is known to turn the argument off. */
  isOn: boolean;
}

/** The parts of `test ? yes : no`. Undefined for any other expression, and for a chain of conditions. */
export function splitConditional(expression: HclNode | undefined): Record<Side | "test", HclNode> | undefined {
  const [only, second] = expression?.namedChildren ?? [];
  if (only === undefined || second !== undefined) return undefined;
  if (only.type === "expression") return splitConditional(only);
  const [test, yes, no] = only.type === "conditional" ? expressionsOf(only) : [];
  return test && yes && no && !childOf(test, "conditional") ? { test, yes, no } : undefined;
}

/** Of `test ? x : null`, this is `x` whatever the test gives. Of any other argument, it is today's value. */
export function chosenValue(instance: Instance, name: string): ChosenValue {
  const unlessBlank = (value: Value): Value => (plain(value) === "" || plain(value) === null ? null : value);
  const today = unlessBlank(instance.argument(name) ?? null);
  const parts = splitConditional(instance.block.attributes.get(name)?.value);
  if (parts === undefined) return { value: today, condition: undefined, isOn: true };

  const result = orUnknown(() => asBoolean(instance.evaluateAsIfOn(parts.test)));
  const taken = result instanceof Unknown ? undefined : result ? "yes" : "no";
  const isBlank = (side: Side): boolean => /^(null|"")$/.test(parts[side].text);
  const side = isBlank("no") ? "yes" : isBlank("yes") ? "no" : taken;
  if (side === undefined) return { value: today, condition: undefined, isOn: true };
  return {
    value: unlessBlank(instance.evaluateAsIfOn(parts[side])),
    condition: { test: asOperand(parts.test), side, node: parts.test },
    isOn: taken === undefined || taken === side,
  };
}

/** For a block that serves both zips and images, and whose arguments show no condition of their own. */
export function packageTypeCondition({ block }: Instance, wanted: "zip" | "image"): Condition | undefined {
  const node = block.attributes.get("package_type")?.value;
  if (node === undefined || /^"\w*"$/.test(node.text)) return undefined;
  const type = /^[\w.-]+$/.test(node.text) ? node.text : `(${node.text})`;
  return { test: `${type} == "Image"`, side: wanted === "image" ? "yes" : "no", node };
}

/** Its text, safe to put into a conditional. */
export function asOperand(node: HclNode): string {
  return node.text.includes("\n") || childOf(node, "conditional") ? `(${node.text})` : node.text;
}
