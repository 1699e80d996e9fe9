import { type Environment, evaluate, membersOf } from "./evaluate.ts";
import type { HclNode } from "./parse.ts";
import { childOf, expressionsOf } from "./syntax.ts";
import { plain, toSet, type Value } from "./values.ts";

/** What a variable's `type` does to its value: it makes sets, and fills in `optional` attributes. */
export function applyType(given: Value, type: HclNode | undefined, environment: Environment): Value {
  const call = childOf(type, "function_call");
  if (call === undefined) return given;
  const value = plain(given);
  const [inner, fallback] = expressionsOf(childOf(call, "function_arguments"));
  const convert = (item: Value): Value => applyType(item, inner, environment);
  const kind = call.firstChild?.text;

  if (kind === "optional") return convert(value === null && fallback ? evaluate(fallback, environment) : given);
  if (kind === "list" && Array.isArray(value)) return value.map(convert);
  if (kind === "set" && Array.isArray(value)) return toSet(value.map(convert));
  if (kind === "map" && value instanceof Map) return new Map([...value].map(([key, item]) => [key, convert(item)]));
  const shape = childOf(childOf(inner, "collection_value"), "object");
  if (kind !== "object" || shape === undefined || !(value instanceof Map)) return given;
  return new Map(
    membersOf(shape).map(([{ text }, member]) => [text, applyType(value.get(text) ?? null, member, environment)]),
  );
}
