import { derivedFrom } from "./unknowns.ts";
import { Invalid, isSet, Lookup, plain, sortedEntries, Unknown, type Value } from "./values.ts";

/** Ends a computation that needs a value which is not at hand, or is of the wrong type. */
export class NotKnown extends Error {
  override readonly cause: Unknown;

  constructor(cause: Unknown) {
    super(cause.reason);
    this.cause = cause;
  }
}

/** The result of `compute`, or what stopped it. */
export function orUnknown<T>(compute: () => T): T | Unknown {
  try {
    return compute();
  } catch (error) {
    if (error instanceof NotKnown) return error.cause;
    throw error;
  }
}

/** The cause keeps the origin of a traced value. */
function refuse(given: Value, wanted: string): never {
  const value = plain(given);
  const reason = `a value is not ${wanted}`;
  if (value instanceof Lookup) throw new NotKnown(new Unknown(reason));
  if (!(value instanceof Unknown)) throw new NotKnown(new Invalid(reason));
  throw new NotKnown(value === given ? value : derivedFrom([given], value, value.symbol));
}

export function asText(given: Value): string {
  const value = plain(given);
  return typeof value === "object" ? refuse(given, "a string") : String(value);
}

export function asNumber(value: Value): number {
  const number = Number(asText(value));
  return Number.isNaN(number) ? refuse(value, "a number") : number;
}

export function asBoolean(value: Value): boolean {
  const text = asText(value);
  return text === "true" || text === "false" ? text === "true" : refuse(value, "true or false");
}

export function asList(given: Value): Value[] {
  const value = plain(given);
  return Array.isArray(value) ? value : refuse(given, "a list");
}

export function asMap(given: Value): Map<string, Value> {
  const value = plain(given);
  return value instanceof Map ? value : refuse(given, "a map");
}

/** Keys and values, in the order that a `for` visits them. */
export function entriesOf(given: Value): [Value, Value][] {
  const value = plain(given);
  if (value instanceof Map) return sortedEntries(value);
  const list = asList(given);
  return list.map((item, index) => [isSet(list) ? item : index, item]);
}

/** The same text for equal values. Refuses a value with an unknown part. */
export function identityOf(given: Value): string {
  const value = plain(given);
  if (value instanceof Map) return `{${sortedEntries(value).map((entry) => entry.map(identityOf))}}`;
  if (Array.isArray(value)) return `[${value.map(identityOf)}]`;
  return value === null || typeof value !== "object" ? JSON.stringify(value) : refuse(given, "comparable");
}
