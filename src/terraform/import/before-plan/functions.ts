import { existsSync, readFileSync } from "node:fs";
import { posix, resolve, sep } from "node:path";
import { parse as parseYaml } from "yaml";
import { messageOf } from "../../../system/errors.ts";
import { compareText } from "../../../system/text.ts";
import { matchFiles } from "../globs.ts";
import {
  asBoolean,
  asList,
  asMap,
  asNumber,
  asText,
  entriesOf,
  FileText,
  fromJson,
  identityOf,
  Lookup,
  NotKnown,
  plain,
  toSet,
  Unknown,
  type Value,
} from "./values.ts";

type Builtin = (...values: Value[]) => Value;

const isError = (value: Value): boolean => (plain(value) as Unknown | null)?.isError === true;
const isBlank = (value: Value): boolean => plain(value) === null || plain(value) === "";
const onText =
  (work: (...texts: string[]) => Value): Builtin =>
  (...values) =>
    work(...values.map(asText));

/** The functions that people use to name paths and to list functions. */
const BUILTINS: Readonly<Record<string, Builtin>> = {
  basename: onText((path) => posix.basename(path)),
  can: (value) => !isError(value) && identityOf(value) !== "",
  coalesce: (...values) => values.find((value) => !isBlank(value)) ?? null,
  coalescelist: (...lists) => lists.find((list) => asList(list).length > 0) ?? null,
  compact: (list) => asList(list).filter((item) => !isBlank(item)),
  concat: (...lists) => lists.flatMap(asList),
  contains: (list, item) => asList(list).map(identityOf).includes(identityOf(item)),
  dirname: onText((path) => posix.dirname(posix.normalize(path))),
  distinct: (list) => [...new Map(asList(list).map((item) => [identityOf(item), item])).values()],
  element: (list, index) => asList(list).at(asNumber(index) % asList(list).length) ?? null,
  endswith: onText((text, end) => text.endsWith(end)),
  flatten: (list) => flatten(list),
  format: (pattern, ...values) => format(asText(pattern), values),
  join: (glue, ...lists) => join(asText(glue), lists.flatMap(asList)),
  jsondecode: (text) => decode(text, JSON.parse),
  keys: (map) => entriesOf(asMap(map)).map(([key]) => key),
  length: (value) => (typeof plain(value) === "string" ? [...asText(value)] : entriesOf(value)).length,
  lookup: (map, key, fallback = null) => lookUp(map, asText(key), fallback),
  lower: onText((text) => text.toLowerCase()),
  merge: (...maps) => new Map(maps.flatMap((map) => (plain(map) === null ? [] : [...asMap(map)]))),
  one: (list) => asList(list)[0] ?? null,
  replace: onText(replace),
  setsubtract: (a, b) => toSet(asList(a).filter((item) => !asList(b).map(identityOf).includes(identityOf(item)))),
  setunion: (...sets) => toSet(sets.flatMap(asList)),
  sort: (list) => asList(list).map(asText).sort(compareText),
  split: onText((glue, text) => text.split(glue)),
  startswith: onText((text, start) => text.startsWith(start)),
  tobool: asBoolean,
  tolist: (list) => [...asList(list)],
  tomap: asMap,
  tonumber: asNumber,
  toset: (list) => toSet(asList(list)),
  tostring: asText,
  trimprefix: onText((text, start) => (text.startsWith(start) ? text.slice(start.length) : text)),
  trimspace: onText((text) => text.trim()),
  trimsuffix: onText((text, end) => (text.endsWith(end) ? text.slice(0, text.length - end.length) : text)),
  try: (...values) => values.find((value, index) => !isError(value) || index === values.length - 1) ?? null,
  upper: onText((text) => text.toUpperCase()),
  values: (map) => entriesOf(asMap(map)).map(([, item]) => item),
  yamldecode: (text) => decode(text, (source) => parseYaml(source, { merge: true })),
  zipmap: (keys, items) => new Map(asList(keys).map((key, index) => [asText(key), asList(items)[index] ?? null])),
};

const ON_PATHS: Readonly<Record<string, (path: string, ...rest: string[]) => Value>> = {
  abspath: (path) => path.replaceAll(sep, "/"),
  file: (path) => new FileText(path),
  fileexists: (path) => existsSync(path),
  fileset: (path, pattern = "") => toSet(matchFiles(path, pattern)),
};

export function callFunction(name: string, values: readonly Value[], workingDir: string): Value {
  const onPath = Object.hasOwn(ON_PATHS, name) ? ON_PATHS[name] : undefined;
  const builtin = Object.hasOwn(BUILTINS, name) ? BUILTINS[name] : undefined;
  try {
    if (builtin) return builtin(...values);
    if (onPath) return onPath(resolve(workingDir, asText(values[0] ?? null)), ...values.slice(1).map(asText));
  } catch (error) {
    // A missing file, a bad pattern or too few arguments: Terraform would refuse these as well.
    throw error instanceof NotKnown ? error : new NotKnown(`${name}() fails: ${messageOf(error).split("\n")[0]}`);
  }
  throw new NotKnown(`init does not evaluate ${name}()`);
}

function flatten(list: Value): Value[] {
  return asList(list).flatMap((item) => {
    const value = plain(item);
    if (value instanceof Unknown) throw new NotKnown(value.reason);
    return Array.isArray(value) ? flatten(value) : [item];
  });
}

/** `join("", archive[*].output_path)` is the old way to write `one(…)`, so a single item keeps its origin. */
function join(glue: string, items: readonly Value[]): Value {
  return items.length === 1 ? (items[0] as Value) : items.map(asText).join(glue);
}

function lookUp(traced: Value, key: string, fallback: Value): Value {
  const map = plain(traced);
  if (map instanceof Lookup) return map.select(key);
  return asMap(map).has(key) ? (asMap(map).get(key) as Value) : fallback;
}

function format(pattern: string, values: Value[]): string {
  return pattern.replace(/%./g, (verb) => {
    if (verb === "%%") return "%";
    if (!/[sdv]$/.test(verb)) throw new NotKnown(`init does not evaluate ${verb} in format()`);
    return asText(values.shift() ?? null);
  });
}

function replace(text: string, wanted: string, replacement: string): string {
  if (!/^\/.+\/$/.test(wanted)) return text.split(wanted).join(replacement);
  return text.replace(new RegExp(wanted.slice(1, -1), "g"), replacement.replace(/\$\{(\d+)\}/g, "$$$1"));
}

function decode(source: Value, parse: (text: string) => unknown): Value {
  const value = plain(source);
  return fromJson(parse(value instanceof FileText ? readFileSync(value.path, "utf8") : asText(value)));
}
