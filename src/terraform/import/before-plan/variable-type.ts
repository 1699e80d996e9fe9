import { attributeTypes, type Expression } from "../../hcl/expression.ts";
import { type Environment, evaluateExpression } from "./evaluate.ts";
import { plain, toSet, type Value } from "./values.ts";

/** What a variable's `type` does to its value: it makes sets, and fills in `optional` attributes. */
export function applyType(given: Value, type: Expression | undefined, outer: Environment): Value {
  if (type?.kind !== "call") return given;
  const [inner, fallback] = type.args;
  const value = plain(given);
  const convert = (item: Value): Value => applyType(item, inner, outer);
  const { name } = type;
  if (name === "optional") return convert(value === null && fallback ? evaluateExpression(fallback, outer) : given);
  if (name === "list" && Array.isArray(value)) return value.map(convert);
  if (name === "set" && Array.isArray(value)) return toSet(value.map(convert));
  if (name === "map" && value instanceof Map) return new Map([...value].map(([key, item]) => [key, convert(item)]));
  if (name !== "object" || !(value instanceof Map)) return given;
  const attributes = [...attributeTypes(inner)];
  return new Map(attributes.map(([key, own]) => [key, applyType(value.get(key) ?? null, own, outer)]));
}
