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

/** For what Terraform refuses too. */
export function invalid(reason: string): NotKnown {
  return new NotKnown(new Invalid(reason));
}

/** For what Terraform may well have a value for. */
export function notEvaluated(what: string): NotKnown {
  return new NotKnown(new Unknown(`lambda-ship does not evaluate ${what}`));
}

/** If `given` is an attribute of a resource, the unknown result still names that resource as its origin. */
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
  const text = asText(value);
  if (/^[-+]?(?=.{1,15}$)(\d+\.?\d*|\.\d+)$/.test(text)) return Number(text) || 0;
  if (/^[-+]?([\d.]+([ep][-+]?\d+)?|inf)$/i.test(text)) throw notEvaluated(`the number ${text}`);
  return refuse(value, "a number");
}

export function asInteger(value: Value): number {
  const number = asNumber(value);
  return Number.isInteger(number) ? number : refuse(value, "a whole number");
}

export function asBoolean(value: Value): boolean {
  const text = asText(value);
  const isBoolean = /^(true|false|1|0)$/.test(text) && typeof plain(value) !== "number";
  return isBoolean ? text === "true" || text === "1" : refuse(value, "true or false");
}

export function asList(given: Value): Value[] {
  const value = plain(given);
  return Array.isArray(value) ? value : refuse(given, "a list");
}

/** A list whose items have positions, which those of a set lack. */
export function asSequence(given: Value): Value[] {
  const list = asList(given);
  return isSet(list) ? refuse(given, "a list") : list;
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
