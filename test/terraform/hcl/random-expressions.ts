import fc from "fast-check";

const oneOf = (...texts) => fc.constantFrom(...texts);
const quoted = (...texts) => oneOf(...texts.map((text) => JSON.stringify(text).replaceAll("${", "$$${")));
const call = (name, ...parts) => fc.tuple(...parts).map((args) => `${name}(${args.join(", ")})`);
const listOf = (item) => fc.array(item, { maxLength: 3 }).map((items) => `[${items.join(", ")}]`);
const objectOf = (item) =>
  fc.dictionary(oneOf("a", "b", "api"), item, { maxKeys: 3 }).map(
    (all) =>
      `{ ${Object.entries(all)
        .map((pair) => pair.join(" = "))
        .join(", ")} }`,
  );
const mostly = (usual, odd) => fc.oneof({ arbitrary: usual, weight: 6 }, odd);

const word = quoted(
  "",
  "a",
  "b",
  "api",
  "api.v1",
  "Ab_c-1",
  "src/a.py",
  "/",
  "a/b/",
  "../x//y",
  " a\n",
  "1",
  "0",
  "01",
  "1.5",
  "0x1",
  "true",
  "Straße",
  "é😀",
  "a,b,",
);
const integer = oneOf("0", "1", "2", "3", "-1", "10");
const scalar = fc.oneof(word, integer, oneOf("true", "false", "null", "1.5", "0.1"));
const anything = fc.oneof(scalar, listOf(scalar), objectOf(scalar));
const text = mostly(word, anything);
const number = mostly(integer, scalar);
const items = fc.oneof(listOf(word), listOf(word), listOf(integer), listOf(scalar), listOf(listOf(word)));
const list = mostly(fc.oneof(items, items, call("toset", listOf(word)), call("tolist", listOf(word))), anything);
const map = mostly(
  fc.oneof(objectOf(word), objectOf(anything), call("tomap", objectOf(word)), call("tomap", objectOf(integer))),
  anything,
);
const key = mostly(quoted("a", "b", "api"), scalar);
const booleans = listOf(mostly(oneOf("true", "false"), scalar));
const pattern = quoted(
  "/[[:punct:]]/",
  "/a*/",
  "/^/",
  "/(a)(p)?/",
  "/\\.py$/",
  "/[^a-z]+/",
  "/(?i)A/",
  "/\\W/",
  "/./",
  "//",
  "/(?P<n>a)/",
  "/\\pL/",
  "/a|/",
  "/(/",
);
const yaml = oneOf(
  "no",
  "y",
  "On",
  "~",
  "",
  "1",
  "-2.50",
  "017",
  "0o17",
  "0x1F",
  "1_000",
  "1e3",
  ".inf",
  "2024-01-02",
  "1.2.3",
  "3.10",
  "'no'",
  "a b",
  "[a, off]",
  "!!str 1",
  "12:30",
  "+1",
);

const withoutSlashes = (quotedPattern) => quotedPattern.replace(/^"\/|\/"$/g, '"');

/** Arguments for each function that the evaluator knows: mostly fitting, sometimes of any type. */
export const ARGUMENTS = {
  alltrue: [booleans],
  anytrue: [booleans],
  basename: [text],
  can: [fc.oneof(call("tonumber", scalar), call("lookup", map, key))],
  coalesce: [text, scalar, word],
  coalescelist: [list, list],
  compact: [list],
  concat: [list, list],
  contains: [list, text],
  dirname: [text],
  distinct: [list],
  element: [list, number],
  endswith: [text, text],
  flatten: [fc.oneof(list, listOf(list))],
  format: [quoted("%s-%s", "%s/%d", "%v%%%v", "%s", "%s%s%s", "%03d%s", "%s%s%"), scalar, scalar],
  join: [text, list],
  jsondecode: [quoted("1", '{"a":[1,null]}', "", "{a}", "1e2", "12345678901234567890", '"x"', '{"a":1,"a":2}', "0.10")],
  keys: [map],
  length: [fc.oneof(text, list, map)],
  lookup: [map, key, scalar],
  lower: [text],
  merge: [map, map],
  one: [list],
  regex: [pattern.map(withoutSlashes), text],
  regexall: [pattern.map(withoutSlashes), text],
  replace: [text, fc.oneof(pattern, pattern, word), quoted("", "_", "$0-x", "$1x", "${1}x", "$2", "$$", "$&", "$n")],
  setsubtract: [list, list],
  setunion: [list, list],
  slice: [list, number, number],
  sort: [list],
  split: [quoted("", ",", "/", "a"), text],
  startswith: [text, text],
  strcontains: [text, text],
  tobool: [scalar],
  tolist: [list],
  tomap: [map],
  tonumber: [scalar],
  toset: [list],
  tostring: [anything],
  trimprefix: [text, text],
  trimspace: [text],
  trimsuffix: [text, text],
  try: [call("element", list, number), scalar],
  upper: [text],
  values: [map],
  yamldecode: [fc.tuple(oneOf("a", "a", "on", "1"), yaml).map((pair) => JSON.stringify(pair.join(": ")))],
  zipmap: [list, list],
};

const SYNTAX = {
  arithmetic: fc.tuple(number, oneOf("+", "-", "*", "/", "%", "<", ">="), number).map((parts) => parts.join(" ")),
  equality: fc.tuple(fc.oneof(scalar, list), oneOf("==", "!="), fc.oneof(scalar, list)).map((parts) => parts.join(" ")),
  condition: fc
    .oneof(
      ...[fc.oneof(word, integer), listOf(fc.oneof(word, integer))].map((side) =>
        fc.tuple(oneOf("true", "false", '"true"'), side, side),
      ),
    )
    .map(([a, b, c]) => `${a} ? ${b} : ${c}`),
  index: fc.tuple(fc.oneof(list, map), fc.oneof(number, key)).map(([whole, part]) => `(${whole})[${part}]`),
};

/** `count` expressions for each function and each kind of operator, as `[kind, text]`. */
export function randomExpressions(seed, count) {
  const calls = Object.entries(ARGUMENTS).map(([name, parts]) => [name, call(name, ...parts)]);
  return [...calls, ...Object.entries(SYNTAX)].flatMap(([kind, arbitrary]) =>
    [...new Set(fc.sample(arbitrary, { seed, numRuns: count, unbiased: true }))].map((text) => [kind, text]),
  );
}
