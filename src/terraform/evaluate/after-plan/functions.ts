import { derivedFrom, entriesOf, Hidden, hiddenIn, isMapping, member, oneOf, type Value } from "./values.ts";

/** Terraform calls these only during apply, so their result is unknown in every plan. */
const IMPURE = ["timestamp", "uuid", "bcrypt"];

export function isImpureCall(cause: string): boolean {
  return cause.endsWith("()");
}

const same = (value: Value): Value => value;
const isHidden = (value: Value): value is Hidden => value instanceof Hidden;
const list = (value: Value): Value[] => entriesOf(value).map(([, item]) => item);
const isEmpty = (value: Value): boolean => value === null || value === "" || (Array.isArray(value) && !value.length);
const flatten = (value: Value): Value[] => (Array.isArray(value) ? value.flatMap(flatten) : [value]);
const distinct = (value: Value): Value => (Array.isArray(value) ? [...new Set(value)] : value);

/** For a function whose result is hidden unless its argument is wholly there. */
function whenWhole(compute: (...args: Value[]) => Value): (...args: Value[]) => Value {
  return (...args) => (hiddenIn(args).length > 0 ? derivedFrom(...args) : compute(...args));
}

function firstFilled(...args: Value[]): Value {
  const [first, ...rest] = args.filter((arg) => !isEmpty(arg));
  return isHidden(first) ? oneOf(first, first, ...rest) : first;
}

/** These look at their arguments themselves; each other function fails, or is hidden, if an argument is. */
const LENIENT: Readonly<Record<string, (...args: Value[]) => Value>> = {
  try: (...args) => {
    const [first, ...rest] = args.filter((arg) => arg !== undefined);
    return isHidden(first) ? oneOf(first, first, ...rest) : first;
  },
  can: (value) => (hiddenIn(value).length > 0 ? derivedFrom(value) : value !== undefined),
  lookup: (map, key, fallback) => {
    const found = member(map, key);
    return found === undefined ? fallback : found;
  },
  coalesce: firstFilled,
  coalescelist: firstFilled,
};

/** The functions that decide whether a block exists, or that pass a value on. No other is computed. */
const STRICT: Readonly<Record<string, (...args: Value[]) => Value>> = {
  length: (value) => (typeof value === "string" ? [...value].length : entriesOf(value).length),
  keys: (map) => entriesOf(map).map(([key]) => key),
  values: list,
  element: (items, index) => member(items, Number(index) % entriesOf(items).length),
  slice: (items, from, to) => list(items).slice(Number(from), Number(to)),
  one: (items) => list(items)[0] ?? null,
  concat: (...lists) => lists.flatMap(list),
  flatten,
  merge: (...maps) => Object.fromEntries(maps.filter(isMapping).flatMap(Object.entries)),
  zipmap: (keys, items) =>
    hiddenIn(keys).length > 0
      ? derivedFrom(keys, items)
      : Object.fromEntries(list(keys).map((key, index) => [key, member(items, index)])),
  compact: whenWhole((items) => list(items).filter((item) => !isEmpty(item))),
  distinct: whenWhole(distinct),
  contains: whenWhole((items, item) => list(items).some((other) => JSON.stringify(other) === JSON.stringify(item))),
  alltrue: whenWhole((items) => list(items).every((item) => item === true)),
  anytrue: whenWhole((items) => list(items).includes(true)),
  lower: (text) => String(text).toLowerCase(),
  upper: (text) => String(text).toUpperCase(),
  trimspace: (text) => String(text).trim(),
  startswith: (text, start) => String(text).startsWith(String(start)),
  endswith: (text, end) => String(text).endsWith(String(end)),
  strcontains: (text, part) => String(text).includes(String(part)),
  tobool: same,
  tostring: same,
  toset: distinct,
  tolist: same,
  tomap: same,
  sensitive: same,
  nonsensitive: same,
};

export function callFunction(name: string, args: Value[]): Value {
  if (IMPURE.includes(name)) return new Hidden([`${name}()`], true);
  if (Object.hasOwn(LENIENT, name)) return LENIENT[name]?.(...args);
  if (args.includes(undefined)) return undefined;
  return Object.hasOwn(STRICT, name) && !args.some(isHidden) ? STRICT[name]?.(...args) : derivedFrom(...args);
}
