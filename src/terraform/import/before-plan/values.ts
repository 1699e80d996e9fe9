import { compareText } from "../../../system/text.ts";

/** What an expression is worth before Terraform runs. Sets are sorted lists. */
export type Value =
  null | boolean | number | string | Value[] | Map<string, Value> | Unknown | Traced | Lookup | FileText;

/** A resource or module instance that a value came from. */
export interface Origin {
  address: string;
}

/** A value that only Terraform can know, or an expression that it would refuse. */
export class Unknown {
  readonly reason: string;
  /** Equal for two values that are sure to be equal, so that paths can be compared without being known. */
  readonly symbol: string;
  readonly origins: readonly Origin[];
  /** Whether `try` would go on to its next argument. */
  readonly isError: boolean;

  constructor(reason: string, symbol: string, origins: readonly Origin[] = [], isError = false) {
    this.reason = reason;
    this.symbol = symbol;
    this.origins = origins;
    this.isError = isError;
  }
}

/** An attribute of a resource or module, which remembers whose it is for as long as it is only passed along. */
export class Traced {
  readonly origin: Origin;
  readonly attribute: string;
  readonly resolve: () => Value;

  constructor(origin: Origin, attribute: string, resolve: () => Value) {
    this.origin = origin;
    this.attribute = attribute;
    this.resolve = resolve;
  }
}

/** An object whose members are worked out when they are asked for. */
export class Lookup {
  readonly select: (key: string) => Value;
  /** Set for a block whose count or for_each is not known: what any key gives. */
  readonly anyMember: Value | undefined;

  constructor(select: (key: string) => Value, anyMember?: Value) {
    this.select = select;
    this.anyMember = anyMember;
  }
}

/** The result of `file()`. It stays unread, so that a package names the file and does not copy it. */
export class FileText {
  readonly path: string;

  constructor(path: string) {
    this.path = path;
  }
}

/** Ends the evaluation of one expression, whose value is then unknown. */
export class NotKnown extends Error {}

export function unknown(reason: string, name: string = reason): Unknown {
  return new Unknown(reason, `<${name}>`);
}

export function plain(value: Value): Value {
  return value instanceof Traced ? plain(value.resolve()) : value;
}

/** The text of a value, with a symbol in place of each part that is not known. */
export function symbolOf(traced: Value): string {
  const value = plain(traced);
  if (value instanceof Unknown) return value.symbol;
  if (value instanceof FileText) return `<file ${value.path}>`;
  if (value instanceof Lookup) return "<object>";
  if (value instanceof Map) return `{${entriesOf(value).map(([key, item]) => `${key}=${symbolOf(item)}`)}}`;
  return Array.isArray(value) ? `[${value.map((item) => JSON.stringify(symbolOf(item)))}]` : String(value);
}

export function originsOf(value: Value): Origin[] {
  if (value instanceof Unknown) return [...value.origins];
  if (value instanceof Traced) return [value.origin, ...originsOf(value.resolve())];
  if (value instanceof Lookup) return originsOf(value.select("id"));
  return value instanceof Map || Array.isArray(value) ? [...new Set([...value.values()].flatMap(originsOf))] : [];
}

function refuse(value: Value, wanted: string): never {
  if (value instanceof FileText) throw new NotKnown("it is computed from the text of a file");
  throw new NotKnown(value instanceof Unknown ? value.reason : `a value is not ${wanted}`);
}

export function asText(traced: Value): string {
  const value = plain(traced);
  return typeof value === "object" ? refuse(value, "a string") : String(value);
}

export function asNumber(value: Value): number {
  const number = Number(asText(value));
  return Number.isNaN(number) ? refuse(value, "a number") : number;
}

export function asBoolean(value: Value): boolean {
  const text = asText(value);
  return text === "true" || text === "false" ? text === "true" : refuse(value, "true or false");
}

export function asList(traced: Value): Value[] {
  const value = plain(traced);
  return Array.isArray(value) ? value : refuse(value, "a list");
}

export function asMap(traced: Value): Map<string, Value> {
  const value = plain(traced);
  return value instanceof Map ? value : refuse(value, "a map");
}

/** The same text for equal values. Refuses a value with an unknown part. */
export function identityOf(traced: Value): string {
  const value = plain(traced);
  if (value instanceof Map) return JSON.stringify(entriesOf(value).map(([key, item]) => [key, identityOf(item)]));
  if (Array.isArray(value)) return JSON.stringify(value.map(identityOf));
  return value === null || typeof value !== "object" ? JSON.stringify(value) : refuse(value, "comparable");
}

const sets = new WeakSet<Value[]>();

export function toSet(items: readonly Value[]): Value[] {
  const distinct = new Map(items.map((item) => [symbolOf(item), item]));
  const set = [...distinct].sort(([a], [b]) => compareText(a, b)).map(([, item]) => item);
  sets.add(set);
  return set;
}

/** Keys and values, in the order that a `for` visits them. */
export function entriesOf(traced: Value): [Value, Value][] {
  const value = plain(traced);
  if (value instanceof Map) return [...value].sort(([a], [b]) => compareText(a, b));
  const list = asList(value);
  return list.map((item, index) => [sets.has(list) ? item : index, item]);
}

export function fromJson(data: unknown): Value {
  if (Array.isArray(data)) return data.map(fromJson);
  if (typeof data !== "object" || data === null) return (data ?? null) as Value;
  return new Map(Object.entries(data).map(([key, item]) => [key, fromJson(item)]));
}

/** The result of `read`, or the reason why it is not known. */
export function attempt<T>(read: () => T): T | Unknown {
  try {
    return read();
  } catch (error) {
    if (error instanceof NotKnown) return unknown(error.message);
    throw error;
  }
}
