import { attributeTypes, type Expression, readExpression } from "../syntax/expression.ts";
import type { HclBody } from "../syntax/parse.ts";
import { asBoolean, asNumber, asText, orUnknown } from "./convert.ts";
import { CONSTANTS, evaluate, evaluateExpression } from "./evaluate.ts";
import { plain, toSet, toTypedMap, type Value } from "./values.ts";

const SCALARS: ReadonlyMap<string, (value: Value) => Value> = new Map(
  Object.entries({ string: asText, number: asNumber, bool: asBoolean }),
);

export function defaultOf(declaration: HclBody | undefined): Value | undefined {
  const written = declaration?.attributes.get("default");
  return written && evaluate(written.value, CONSTANTS);
}

/** What a `variable` block makes of the value that it is given. Undefined if that leaves it without one. */
export function variableValue(declaration: HclBody | undefined, given: Value | undefined): Value | undefined {
  const refusesNull = declaration?.attributes.get("nullable")?.value.text === "false";
  const value = given === undefined || (refusesNull && plain(given) === null) ? defaultOf(declaration) : given;
  const type = declaration?.attributes.get("type");
  return value === undefined ? undefined : applyType(value, type && readExpression(type.value));
}

/** Converts scalars, makes sets, and fills in `optional` attributes. */
function applyType(given: Value, type: Expression | undefined): Value {
  const value = plain(given);
  if (type?.kind === "variable" && typeof value !== "object") {
    const converted = orUnknown(() => SCALARS.get(type.name)?.(value) ?? value);
    return converted === value ? given : converted;
  }
  if (type?.kind !== "call") return given;
  const [inner, fallback] = type.args;
  const convert = (item: Value): Value => applyType(item, inner);
  const { name } = type;
  if (name === "optional") return convert(value === null && fallback ? evaluateExpression(fallback, CONSTANTS) : given);
  if (name === "list" && Array.isArray(value)) return value.map(convert);
  if (name === "set" && Array.isArray(value)) return toSet(value.map(convert));
  if (name === "map" && value instanceof Map) return toTypedMap([...value].map(([key, item]) => [key, convert(item)]));
  if (name !== "object" || !(value instanceof Map)) return given;
  return new Map([...attributeTypes(inner)].map(([key, own]) => [key, applyType(value.get(key) ?? null, own)]));
}
