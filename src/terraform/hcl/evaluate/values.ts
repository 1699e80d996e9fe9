import { compareText } from "../../../system/text.ts";

/** As much of an expression's value as we can tell. Sets are sorted lists. */
export type Value = null | boolean | number | string | Value[] | Map<string, Value> | Unknown | Lazy | Lookup;

/** What a value came from: an instance of a resource or module, or a call such as `timestamp()`. */
export interface Origin {
  address: string;
}

export interface Dependence {
  origins: readonly Origin[];
  /**
   * True if the value surely needs one of `origins`, so that Terraform has it only after apply; or, without origins,
   * if Terraform surely has it during the plan. False if that depends on something that we cannot see.
   */
  isSure: boolean;
}

/** A value that we do not have. */
export class Unknown implements Dependence {
  readonly reason: string;
  /** Equal for two values that are sure to be equal, so that paths can be compared without being known. */
  readonly symbol: string;
  readonly origins: readonly Origin[];
  readonly isSure: boolean;

  constructor(reason: string, symbol = `<${reason}>`, { origins = [], isSure = false }: Partial<Dependence> = {}) {
    this.reason = reason;
    this.symbol = symbol;
    this.origins = origins;
    this.isSure = isSure;
  }
}

/** An expression that Terraform would refuse, so that `try` goes on to its next argument. */
export class Invalid extends Unknown {}

/** A member that is worked out only when it is read, since its siblings may depend on the reader. */
export class Lazy {
  readonly resolve: () => Value;

  constructor(resolve: () => Value) {
    this.resolve = resolve;
  }
}

/** An attribute of a resource or module. Through locals, variables and outputs it keeps its origin. */
export class Traced extends Lazy {
  readonly origin: Origin;
  readonly attribute: string;

  constructor(origin: Origin, attribute: string, resolve: () => Value) {
    super(resolve);
    this.origin = origin;
    this.attribute = attribute;
  }
}

/** An object whose members can be asked for, but not listed. */
export class Lookup {
  readonly select: (key: string) => Value;
  /** Set for a block whose count or for_each is not known: what any key gives. */
  readonly anyMember: Value | undefined;

  constructor(select: (key: string) => Value, anyMember?: Value) {
    this.select = select;
    this.anyMember = anyMember;
  }
}

export function plain(value: Value): Value {
  return value instanceof Lazy ? plain(value.resolve()) : value;
}

/** Of a list or a map; none of anything else. */
export function membersOf(value: Value): Value[] {
  return value instanceof Map || Array.isArray(value) ? [...value.values()] : [];
}

export function sortedEntries(map: ReadonlyMap<string, Value>): [string, Value][] {
  return [...map].sort(([a], [b]) => compareText(a, b));
}

/** The text of a value, with a symbol in place of each part that is not known. */
export function symbolOf(given: Value): string {
  const value = plain(given);
  const quoted = (item: Value): string =>
    typeof plain(item) === "string" ? JSON.stringify(plain(item)) : symbolOf(item);
  if (value instanceof Unknown) return value.symbol;
  if (value instanceof Lookup) return "<object>";
  if (value instanceof Map) return `{${sortedEntries(value).map(([key, item]) => `${key}=${symbolOf(item)}`)}}`;
  return Array.isArray(value) ? `[${value.map(quoted)}]` : String(value);
}

const sets = new WeakSet<Value[]>();

export function toSet(items: readonly Value[]): Value[] {
  const set = [...new Map(items.map((item) => [symbolOf(item), item]))]
    .sort(([a, x], [b, y]) =>
      typeof x === "number" && typeof y === "number"
        ? x - y
        : Number(x === null) - Number(y === null) || compareText(a, b),
    )
    .map(([, item]) => item);
  sets.add(set);
  return set;
}

export function isSet(list: Value[]): boolean {
  return sets.has(list);
}

const maps = new WeakSet<Map<string, Value>>();

/** Marks it as a map, whose members have one type, and not an object. */
export function toTypedMap(entries: Iterable<[string, Value]>): Map<string, Value> {
  const map = new Map(entries);
  maps.add(map);
  return map;
}

export function isTypedMap(map: Map<string, Value>): boolean {
  return maps.has(map);
}

export function fromJson(data: unknown): Value {
  if (data instanceof Unknown) return data;
  if (Array.isArray(data)) return data.map(fromJson);
  if (typeof data !== "object" || data === null) return (data ?? null) as Value;
  return new Map(Object.entries(data).map(([key, item]) => [key, fromJson(item)]));
}
