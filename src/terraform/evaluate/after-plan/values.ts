/** A value that we do not have. */
export class Hidden {
  /** What Terraform waits for: addresses, or calls such as `timestamp()`. None if it has the value already. */
  readonly causes: readonly string[];
  /** False if that is a guess: the causes may not apply, or there may be others. */
  readonly isSure: boolean;

  constructor(causes: readonly string[], isSure: boolean) {
    this.causes = causes;
    this.isSure = isSure;
  }
}

/** Terraform has it, but we do not compute it. */
export const UNCOMPUTED = new Hidden([], true);
/** We cannot even tell whether Terraform has it. */
export const UNREADABLE = new Hidden([], false);

export type Mapping = { [key: string]: Value };
/** A set is a list here. `undefined` is an error, such as a missing key, for `try` to catch. */
export type Value = undefined | null | string | number | boolean | Hidden | Value[] | Mapping;

export function isMapping(value: Value): value is Mapping {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof Hidden);
}

export function hiddenIn(value: Value): Hidden[] {
  if (value instanceof Hidden) return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(hiddenIn) : [];
}

/** The result of some computation that needs all of `inputs`. */
export function derivedFrom(...inputs: Value[]): Hidden {
  const hidden = hiddenIn(inputs);
  const certain = hidden.filter(({ causes, isSure }) => isSure && causes.length > 0);
  const causes = [...new Set(hidden.flatMap(({ causes }) => causes))];
  return new Hidden(causes, certain.length > 0 || hidden.every(({ isSure }) => isSure));
}

/** One of `options`, chosen by a value that we do not have. */
export function oneOf(chooser: Hidden, ...options: Value[]): Hidden {
  const { causes, isSure } = derivedFrom(chooser, ...options);
  const waits = (value: Value): boolean => hiddenIn(value).some((part) => part.isSure && part.causes.length > 0);
  return new Hidden(causes, isSure && (causes.length === 0 || waits(chooser) || options.every(waits)));
}

export function member(collection: Value, key: Value): Value {
  if (collection instanceof Hidden) return derivedFrom(collection, key);
  if (key instanceof Hidden) return oneOf(key, ...entriesOf(collection).map(([, value]) => value));
  if (typeof collection !== "object" || collection === null || typeof key === "object") return undefined;
  return Object.hasOwn(collection, String(key)) ? (collection as Mapping)[String(key)] : undefined;
}

export function entriesOf(collection: Value): [string | number, Value][] {
  if (Array.isArray(collection)) return [...collection.entries()];
  return isMapping(collection) ? Object.entries(collection).sort(([a], [b]) => (a < b ? -1 : 1)) : [];
}

/** A mapping whose members are computed when they are read. */
export function lazyMapping(keys: Iterable<string>, compute: (key: string) => Value): Mapping {
  const mapping: Mapping = {};
  for (const key of new Set(keys)) Object.defineProperty(mapping, key, { enumerable: true, get: () => compute(key) });
  return mapping;
}

/** Planned values, with `hidden` wherever `marks` says that a value is known only after apply. */
export function withUnknowns(known: unknown, marks: unknown, hidden: Hidden): Value {
  if (marks === true) return hidden;
  if (typeof marks !== "object" || marks === null) return (known ?? null) as Value;
  const parts = (known ?? {}) as Record<string, unknown>;
  const part = (key: string): Value => withUnknowns(parts[key], (marks as Record<string, unknown>)[key], hidden);
  const keys = [...new Set([...Object.keys(parts), ...Object.keys(marks)])];
  return Array.isArray(marks) ? keys.map(part) : lazyMapping(keys, part);
}
