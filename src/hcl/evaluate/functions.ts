import { posix } from "node:path";
import { parse as parseYaml } from "yaml";
import { messageOf } from "../../system/errors.ts";
import { compareText } from "../../system/text.ts";
import { asBoolean, asList, asMap, asNumber, asText, entriesOf, identityOf, NotKnown } from "./convert.ts";
import { select } from "./members.ts";
import { isAwaited, isInvalid, oneOf } from "./unknowns.ts";
import { fromJson, Invalid, membersOf, plain, Traced, toSet, Unknown, type Value } from "./values.ts";

export type Builtin = (...args: Value[]) => Value;
export type Functions = Readonly<Record<string, Builtin>>;

const isBlank = (value: Value): boolean => plain(value) === null || plain(value) === "";
const isEmptyList = (value: Value): boolean => Array.isArray(plain(value)) && asList(value).length === 0;
const holdsInvalid = (value: Value): boolean => isInvalid(value) || membersOf(value).some(holdsInvalid);
const contains = (list: Value, item: Value): boolean => asList(list).map(identityOf).includes(identityOf(item));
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
  alltrue: (list) => asList(list).every(asBoolean),
  anytrue: (list) => asList(list).some(asBoolean),
  basename: onText((path) => posix.basename(path)),
  can: (value) => !holdsInvalid(value) && identityOf(value) !== "",
  coalesce: (...args) => firstOf(args.filter((arg) => !isBlank(arg))),
  coalescelist: (...lists) => firstOf(lists.filter((list) => !isEmptyList(list))),
  // An unknown item may be blank, but a resource's attribute is taken not to be.
  compact: (list) => asList(list).filter((item) => !isBlank(item) && (item instanceof Traced || asText(item) !== "")),
  concat: (...lists) => lists.flatMap(asList),
  contains,
  dirname: onText((path) => posix.normalize(path.replace(/[^/]*$/, "")).replace(/(?<=.)\/$/, "")),
  distinct: (list) => [...new Map(asList(list).map((item) => [identityOf(item), item])).values()],
  element: (list, index) => select(list, wrap(asNumber(index), asList(list).length)),
  endswith: onText((text, end) => text.endsWith(end)),
  flatten,
  format: (pattern, ...args) => format(asText(pattern), args),
  join: (glue, ...lists) => join(asText(glue), lists.flatMap(asList)),
  jsondecode: onText((text) => fromJson(JSON.parse(text))),
  keys: (map) => entriesOf(asMap(map)).map(([key]) => key),
  length: (value) => (typeof plain(value) === "string" ? [...asText(value)] : entriesOf(value)).length,
  lookup,
  lower: onText((text) => text.toLowerCase()),
  merge: (...maps) => new Map(maps.flatMap((map) => (plain(map) === null ? [] : [...asMap(map)]))),
  one: (list) => (asList(list).length > 1 ? new Invalid("one() is given several items") : (asList(list)[0] ?? null)),
  replace: onText(replace),
  setsubtract: (a, b) => toSet(asList(a).filter((item) => !contains(b, item))),
  setunion: (...sets) => toSet(sets.flatMap(asList)),
  slice: (list, from, to) => asList(list).slice(asNumber(from), asNumber(to)),
  sort: (list) => asList(list).map(asText).sort(compareText),
  split: onText((glue, text) => text.split(glue)),
  startswith: onText((text, start) => text.startsWith(start)),
  strcontains: onText((text, part) => text.includes(part)),
  tobool: unlessNull(asBoolean),
  tolist: unlessNull((list) => [...asList(list)]),
  tomap: unlessNull(asMap),
  tonumber: unlessNull(asNumber),
  toset: unlessNull((list) => toSet(asList(list))),
  tostring: unlessNull(asText),
  trimprefix: onText((text, start) => (text.startsWith(start) ? text.slice(start.length) : text)),
  trimspace: onText((text) => text.trim()),
  trimsuffix: onText((text, end) => (text.endsWith(end) ? text.slice(0, text.length - end.length) : text)),
  try: (...args) => firstOf(args.filter((arg, index) => !holdsInvalid(arg) || index === args.length - 1)),
  upper: onText((text) => text.toUpperCase()),
  values: (map) => entriesOf(asMap(map)).map(([, item]) => item),
  yamldecode: onText((text) => fromJson(parseYaml(text, { merge: true }))),
  zipmap: (keys, items) => new Map(asList(keys).map((key, index) => [asText(key), select(items, index)])),
} satisfies Functions;

export function callFunction(name: string, args: readonly Value[], own: Functions): Value {
  const builtin = [own, BUILTINS as Functions].find((functions) => Object.hasOwn(functions, name))?.[name];
  if (builtin === undefined) throw notEvaluated(`${name}()`);
  try {
    return builtin(...args);
  } catch (error) {
    if (error instanceof NotKnown) throw error;
    // A missing file, or a pattern that only Go can read: Terraform may well get a value.
    throw new NotKnown(new Unknown(`${name}() fails: ${messageOf(error).split("\n")[0]}`));
  }
}

function notEvaluated(what: string): NotKnown {
  return new NotKnown(new Unknown(`lambda-ship does not evaluate ${what}`));
}

/** The first of the candidates. If that is unknown, it may yet turn out to be blank or invalid, and give way. */
function firstOf([first = new Invalid("every argument is empty"), ...rest]: Value[]): Value {
  const value = first instanceof Traced ? first : plain(first);
  return value instanceof Unknown && !rest.every(isBlank) ? oneOf(value, [value, ...rest]) : first;
}

function lookup(map: Value, key: Value, ...fallback: Value[]): Value {
  const members = plain(map);
  if (!(members instanceof Map) || plain(key) instanceof Unknown) return firstOf([select(map, key), ...fallback]);
  return members.has(asText(key)) || fallback[0] === undefined ? select(map, key) : fallback[0];
}

function wrap(index: number, length: number): number {
  return length === 0 ? 0 : ((index % length) + length) % length;
}

function flatten(list: Value): Value[] {
  return asList(list).flatMap((item) => {
    const value = plain(item);
    // An unknown item may be a list. But if one that Terraform waits for were, the plan itself would show that.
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

function format(pattern: string, args: Value[]): string {
  return pattern.replace(/%./g, (verb) => {
    if (verb === "%%") return "%";
    const arg = plain(args.shift() ?? null);
    const isSimple = /[sd]$/.test(verb) || (verb === "%v" && (typeof arg !== "object" || arg instanceof Unknown));
    if (!isSimple) throw notEvaluated(`this ${verb} in format()`);
    return asText(arg);
  });
}

function replace(text: string, wanted: string, replacement: string): string {
  if (!/^\/.+\/$/.test(wanted)) return text.split(wanted).join(replacement);
  return text.replace(new RegExp(wanted.slice(1, -1), "g"), replacement.replace(/\$\{(\d+)\}/g, "$$$1"));
}
