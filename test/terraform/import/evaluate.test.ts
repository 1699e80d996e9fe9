import { expect, test } from "vitest";
import { parseHcl } from "../../../src/terraform/hcl/parse.ts";
import { evaluate } from "../../../src/terraform/import/before-plan/evaluate.ts";
import { plain, Unknown, unknown } from "../../../src/terraform/import/before-plan/values.ts";
import { EXPRESSIONS, FILES } from "../../e2e/adoption/expressions.ts";
import { Project } from "../../rig/project.ts";

const { dir } = new Project(FILES);

async function valueOfText(expression) {
  const { attributes } = await parseHcl("test.tf", `x = ${expression}\n`);
  return evaluate(attributes.get("x").value, {
    workingDir: dir,
    lookUp: (name) => unknown(`${name} is unknown`, name),
  });
}

function toJson(traced) {
  const value = plain(traced);
  if (value instanceof Map) return Object.fromEntries([...value].map(([key, item]) => [key, toJson(item)]));
  return Array.isArray(value) ? value.map(toJson) : value;
}

test.each(EXPRESSIONS)("%s", async (expression, expected) => {
  expect(toJson(await valueOfText(expression))).toEqual(expected);
});

test.each([
  ["{ a = { b = 1 } }.a.b != { c = 1 }.c", false],
  ["-{ a = 1 }.a + { b = 3 }.b", 2],
  ["!{ a = true }.a", false],
  ["[{ a = [1] }, { a = [2] }].*.a.0", [1, 2]],
])("each step of %s applies to the term before it", async (expression, expected) => {
  expect(await valueOfText(expression)).toEqual(expected);
});

test.each([
  ['"${later}/src"', "later is unknown"],
  ['later ? "a" : "b"', "later is unknown"],
  ['try(later.x, "fallback")', "later is unknown"],
  ['coalesce(later, "fallback")', "later is unknown"],
  ['[for x in ["a"] : x if later]', "later is unknown"],
  ['templatefile("a", {})', "init does not evaluate templatefile()"],
  ['upper(file("fn/a.py"))', "computed from the text of a file"],
  ['"%{if true}a%{endif}"', "template directives"],
  ['jsondecode(file("missing.json"))', "jsondecode() fails"],
  ["constructor()", "init does not evaluate constructor()"],
])("%s is not guessed", async (expression, reason) => {
  const value = await valueOfText(expression);
  expect(value).toBeInstanceOf(Unknown);
  expect(value.reason).toContain(reason);
});

test("an unknown member leaves the rest of an object known", async () => {
  expect(await valueOfText('{ role = later.arn, src = "api" }.src')).toBe("api");
});
