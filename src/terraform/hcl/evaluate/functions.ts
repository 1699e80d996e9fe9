import { posix } from "node:path";
import { messageOf } from "../../../system/errors.ts";
import { compareText } from "../../../system/text.ts";
import {
  asBoolean,
  asInteger,
  asList,
  asMap,
  asNumber,
  asSequence,
  asText,
  entriesOf,
  identityOf,
  invalid,
  NotKnown,
  notEvaluated,
} from "./convert.ts";
import { select } from "./members.ts";
import { asciiOnly, format, jsondecode, regex, regexall, replace, yamldecode } from "./text-functions.ts";
import { unify } from "./unify.ts";
import { isAwaited, isInvalid, oneOf } from "./unknowns.ts";
import {
  Invalid,
  isTypedMap,
  Lookup,
  membersOf,
  plain,
  Traced,
  toSet,
  toTypedMap,
  Unknown,
  type Value,
} from "./values.ts";

export type Builtin = (...args: Value[]) => Value;
export type Functions = Readonly<Record<string, Builtin>>;

const isBlank = (value: Value): boolean => plain(value) === null || plain(value) === "";
const isEmptyList = (value: Value): boolean => Array.isArray(plain(value)) && asList(value).length === 0;
const holdsInvalid = (value: Value): boolean => isInvalid(value) || membersOf(value).some(holdsInvalid);
const booleansIn = (list: Value): boolean[] => asList(list).map((item) => plain(item) !== null && asBoolean(item));
const onText =
  (work: (...texts: string[]) => Value): Builtin =>
  (...args) =>
    work(...args.map(asText));
const unlessNull =
  (convert: (value: Value) => Value): Builtin =>
  (value) =>
    plain(value) === null ? null : convert(value);

/** The functions that people use to name paths, to list functions, and to decide whether a block exists. */
export const BUILTINS = {
  alltrue: (list) => booleansIn(list).every(Boolean),
  anytrue: (list) => booleansIn(list).some(Boolean),
  basename: onText((path) => posix.basename(path) || (path === "" ? "." : "/")),
  can: (value) => !holdsInvalid(value) && identityOf(value) !== "",
  coalesce: (...args) => firstOf(unify(args).filter((arg) => !isBlank(arg))),
  coalescelist: (...lists) =>
    firstOf(
      lists
        .map((list) => (plain(list) instanceof Unknown ? list : asSequence(list)))
        .filter((list) => !isEmptyList(list)),
    ),
  // An unknown item might be blank, which makes the result unknown. A resource's attribute is assumed not to be.
  compact: (list) =>
    asList(list)
      .filter((item) => !isBlank(item))
      .map((item) => (item instanceof Traced ? item : asText(item))),
  concat: (...lists) => lists.flatMap(asSequence),
  contains,
  dirname: onText((path) => posix.normalize(path.replace(/[^/]*$/, "")).replace(/(?<=.)\/$/, "")),
  distinct: (list) => [...new Map(unify(asList(list)).map((item) => [identityOf(item), item])).values()],
  element: (list, index) => select(list, wrap(asInteger(index), asList(list).length)),
  endswith: onText((text, end) => text.endsWith(end)),
  flatten,
  format: (pattern, ...args) => format(asText(pattern), args),
  join: (glue, ...lists) => join(asText(glue), lists.flatMap(asList)),
  jsondecode: onText(jsondecode),
  keys: (map) => entriesOf(asMap(map)).map(([key]) => key),
  length: (value) => (typeof plain(value) === "string" ? asciiOnly(asText(value)) : entriesOf(value)).length,
  lookup,
  lower: onText((text) => asciiOnly(text).toLowerCase()),
  merge: (...maps) => new Map(maps.flatMap((map) => (plain(map) === null ? [] : [...asMap(map)]))),
  one: (list) => (asList(list).length > 1 ? new Invalid("one() is given several items") : (asList(list)[0] ?? null)),
  regex: onText(regex),
  regexall: onText(regexall),
  replace: onText(replace),
  setsubtract,
  setunion: (...sets) => toSet(unify(sets.flatMap((set) => unify(asList(set))))),
  slice,
  sort: (list) => asList(list).map(asText).sort(compareText),
  split: onText((glue, text) => (glue === "" ? [...text] : text.split(glue))),
  startswith: onText((text, start) => text.startsWith(start)),
  strcontains: onText((text, part) => text.includes(part)),
  tobool: unlessNull(asBoolean),
  tolist: unlessNull((list) => unify(asList(list))),
  tomap: unlessNull(tomap),
  tonumber: unlessNull(asNumber),
  toset: unlessNull((list) => toSet(unify(asList(list)))),
  tostring: unlessNull(asText),
  trimprefix: onText((text, start) => (text.startsWith(start) ? text.slice(start.length) : text)),
  trimspace: onText((text) => text.replace(/^\p{White_Space}+|\p{White_Space}+$/gu, "")),
  trimsuffix: onText((text, end) => (text.endsWith(end) ? text.slice(0, text.length - end.length) : text)),
  try: (...args) => firstOf(args.filter((arg, index) => !holdsInvalid(arg) || index === args.length - 1)),
  upper: onText((text) => asciiOnly(text).toUpperCase()),
  values: (map) => entriesOf(asMap(map)).map(([, item]) => item),
  yamldecode: onText(yamldecode),
  zipmap,
} satisfies Functions;

export function callFunction(name: string, args: readonly Value[], own: Functions): Value {
  const builtin = [own, BUILTINS as Functions].find((functions) => Object.hasOwn(functions, name))?.[name];
  if (builtin === undefined) throw notEvaluated(`${name}()`);
  // Terraform stops at a faulty argument, even if the result does not need it.
  const fault =
    name === "try" || name === "can"
      ? undefined
      : [...args, ...args.flatMap(membersOf)].find((arg) => arg instanceof Invalid);
  if (fault) throw new NotKnown(fault);
  try {
    return builtin(...args);
  } catch (error) {
    if (error instanceof NotKnown) throw error;
    // A missing file, or a pattern that only Go can read: Terraform may well get a value.
    throw new NotKnown(new Unknown(`${name}() fails: ${messageOf(error).split("\n")[0]}`));
  }
}

/** The first of the candidates. If that is unknown, it may yet turn out to be blank or invalid, and give way. */
function firstOf([first = new Invalid("every argument is empty"), ...rest]: Value[]): Value {
  const value = first instanceof Traced ? first : plain(first);
  return value instanceof Unknown && !rest.every(isBlank) ? oneOf(value, [value, ...rest]) : first;
}

function lookup(map: Value, key: Value, ...fallback: Value[]): Value {
  const members = plain(map);
  const isOpen = members instanceof Unknown || members instanceof Lookup || plain(key) instanceof Unknown;
  if (isOpen) return firstOf([select(map, key), ...fallback]);
  const known = asMap(map);
  if (fallback[0] === undefined) return select(map, key);
  const [converted = null] = isTypedMap(known) ? unify([fallback[0], ...known.values()]) : fallback;
  if (
    isTypedMap(known) &&
    typeof converted === "string" &&
    [...known.values()].some((one) => /^(number|boolean)$/.test(typeof one))
  ) {
    throw notEvaluated("a default of another type than its map");
  }
  return known.has(asText(key)) ? select(map, key) : converted;
}

function contains(list: Value, item: Value): boolean {
  if (plain(item) === null) throw notEvaluated("contains() for null");
  const isFound = asList(list).map(identityOf).includes(identityOf(item));
  if (isFound && typeof plain(item) === "object") throw notEvaluated("whether two collections have one type");
  return isFound;
}

function slice(list: Value, from: Value, to: Value): Value[] {
  const [items, start, end] = [asSequence(list), asInteger(from), asInteger(to)];
  if (start < 0 || start > end || end > items.length) throw invalid("slice() is out of range");
  return items.slice(start, end);
}

function setsubtract(a: Value, b: Value): Value[] {
  const all = unify([...unify(asList(a)), ...unify(asList(b))]);
  const removed = all.splice(asList(a).length).map(identityOf);
  return toSet(all.filter((item) => !removed.includes(identityOf(item))));
}

function zipmap(keys: Value, items: Value): Value {
  const values = plain(items);
  if (!(values instanceof Unknown) && asSequence(items).length !== asList(keys).length)
    throw invalid("zipmap() is given lists of different lengths");
  return new Map(asList(keys).map((key, index) => [asText(key), select(items, index)]));
}

function tomap(value: Value): Value {
  const map = asMap(value);
  const members = unify([...map.values()]);
  return toTypedMap([...map.keys()].map((key, index) => [key, members[index] ?? null]));
}

function wrap(index: number, length: number): number {
  return length === 0 ? 0 : ((index % length) + length) % length;
}

function flatten(list: Value): Value[] {
  return asList(list).flatMap((item) => {
    const value = plain(item);
    // An unknown item may be a list, unless Terraform has it only after apply: then the plan would show the whole result as unknown.
    const mayBeList = value instanceof Unknown ? !isAwaited(value) : Array.isArray(value);
    return mayBeList ? flatten(item) : [item];
  });
}

/** `join("", archive[*].output_path)` is the old way to write `one(…)`, so a single item keeps its origin. */
function join(glue: string, items: readonly Value[]): Value {
  const [only] = items;
  return items.length === 1 && (only instanceof Traced || only instanceof Unknown)
    ? only
    : items.map(asText).join(glue);
}
