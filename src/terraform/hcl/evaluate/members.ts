import { asText, entriesOf, orUnknown } from "./convert.ts";
import { derivedFrom, oneOf } from "./unknowns.ts";
import { Invalid, isSet, Lookup, membersOf, plain, symbolOf, Traced, Unknown, type Value } from "./values.ts";

/** `collection[key]` */
export function select(collection: Value, key: Value): Value {
  const whole = plain(collection);
  if (whole instanceof Lookup && whole.anyMember !== undefined) return whole.anyMember;
  const name = orUnknown(() => asText(key));
  const symbol = (): string => `${symbolOf(whole)}[${symbolOf(key)}]`;
  if (whole instanceof Unknown) {
    const member = derivedFrom([collection, key], whole, symbol());
    const keepsOrigin = collection instanceof Traced && typeof name === "string";
    return keepsOrigin ? new Traced(collection.origin, `${collection.attribute}.${name}`, () => member) : member;
  }
  if (name instanceof Unknown) return oneOf(name, whole instanceof Lookup ? [whole] : membersOf(whole), symbol());
  if (whole instanceof Lookup) return whole.select(name);
  const found = whole instanceof Map ? whole.get(name) : itemAt(whole, name);
  if (found !== undefined) return found;
  return derivedFrom([collection], new Invalid(`there is no element ${JSON.stringify(name)}`), symbol());
}

function itemAt(list: Value, index: string): Value | undefined {
  return Array.isArray(list) && !isSet(list) && /^[-+]?[\d.]+$/.test(index) ? list[Number(index)] : undefined;
}

/** `collection[*].a.b` */
export function splat(collection: Value, keys: readonly Value[]): Value {
  const whole = plain(collection);
  if (whole instanceof Unknown) return keys.reduce(select, select(whole, "*"));
  const single = whole instanceof Lookup ? (whole.anyMember ?? whole) : whole;
  const items = Array.isArray(whole) ? whole : whole === null ? [] : [single];
  return items.map((item) => keys.reduce(select, item));
}

/** Runs `each` for the members of a collection; for an unknown one, once, to learn what the result depends on. */
export function iterate<T extends Value>(collection: Value, each: (key: Value, item: Value) => T[]): T[] | Unknown {
  const entries = orUnknown(() => entriesOf(collection));
  if (Array.isArray(entries)) return entries.flatMap(([key, item]) => each(key, item));
  const whole = derivedFrom([collection], entries, symbolOf(collection));
  return oneOf(whole, [[], each(select(whole, "*key"), select(whole, "*"))]);
}
