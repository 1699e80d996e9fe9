// Where values must have one type, as in a list or the two sides of a condition, Terraform converts them: 1 beside "a" is "1".

import { notEvaluated } from "./convert.ts";
import { isSet, membersOf, toSet, type Value } from "./values.ts";

/** Values that are not known stay as they are. */
export function unify(values: readonly Value[]): Value[] {
  const kinds = new Set(values.map(kindOf).filter((kind) => kind !== undefined));
  if (kinds.size > 1 && (kinds.has("list") || kinds.has("map") || !kinds.has("string"))) {
    throw notEvaluated("values of different types in one place");
  }
  if (kinds.has("list") || kinds.has("map")) return unifyMembers(values);
  return values.map((value) => (kinds.size > 1 && kindOf(value) ? String(value) : value));
}

function kindOf(value: Value): string | undefined {
  if (Array.isArray(value)) return "list";
  if (value instanceof Map) return "map";
  return typeof value === "object" ? undefined : typeof value;
}

/** Collections of one shape are converted member by member. Others become lists or maps, whose members are all alike. */
function unifyMembers(values: readonly Value[]): Value[] {
  const collections = values.filter((value) => Array.isArray(value) || value instanceof Map);
  if (collections.length === 1) return [...values];
  const copies = collections.map((one) => new Map<string | number, Value>(one.entries()));
  const slots = copies.flatMap((copy) => [...copy.keys()].map((key) => ({ copy, key })));
  const haveOneShape = new Set(copies.map((copy) => JSON.stringify([...copy.keys()].sort()))).size === 1;
  const keys = [...(copies[0]?.keys() ?? [])];
  for (const group of haveOneShape ? keys.map((key) => copies.map((copy) => ({ copy, key }))) : [slots]) {
    const unified = unify(group.map(({ copy, key }) => copy.get(key) ?? null));
    for (const [index, { copy, key }] of group.entries()) copy.set(key, unified[index] ?? null);
  }
  return values.map((value) => {
    const copy = kindOf(value) && (copies.shift() as Map<string, Value>);
    const members = membersOf(value);
    if (!copy || membersOf(copy).every((member, index) => member === members[index])) return value;
    return Array.isArray(value) ? (isSet(value) ? toSet(membersOf(copy)) : membersOf(copy)) : copy;
  });
}
