import { expect, test } from "vitest";
import { fileFunctions } from "../../../src/migrate/read/file-functions.ts";
import { attributesOf, PLAN_FUNCTIONS, unrecorded } from "../../../src/terraform/configuration/planned-values.ts";
import { evaluate } from "../../../src/terraform/hcl/evaluate/evaluate.ts";
import { dependenceOf } from "../../../src/terraform/hcl/evaluate/unknowns.ts";
import { fromJson, symbolOf, Unknown } from "../../../src/terraform/hcl/evaluate/values.ts";
import { variableValue } from "../../../src/terraform/hcl/evaluate/variables.ts";
import { parseHcl } from "../../../src/terraform/hcl/syntax/parse.ts";
import { Project } from "../../rig/project.ts";
import { EXPRESSIONS, FILES } from "./expressions.ts";

const NAMES = {
  subnet: attributesOf({ address: "subnet", values: { cidr: "10.0.0.0/24" }, unknown: { id: true } }),
  workspace: unrecorded("workspace"),
  later: new Unknown("later is unknown"),
};
const functions = { ...PLAN_FUNCTIONS, ...fileFunctions(new Project(FILES).dir) };

async function valueFor(text) {
  const { attributes } = await parseHcl("test.tf", `value = ${text}\n`);
  return evaluate(attributes.get("value").value, { lookUp: (name) => NAMES[name], functions });
}

test.each(EXPRESSIONS)("%j is computed", async (text, value) => {
  expect(await valueFor(text)).toEqual(fromJson(value));
});

test.each([
  ["length([subnet.id]) > 0", true],
  ["length(flatten([[subnet.id]]))", 1],
  ["[subnet.id] != null", true],
  ["keys({ A = subnet.id })", ["A"]],
  ["false ? subnet.id : subnet.cidr", "10.0.0.0/24"],
  ["subnet.id && false", false],
  ['{ role = later.arn, src = "api" }.src', "api"],
])("%s needs no unknown value", async (text, value) => {
  expect(await valueFor(text)).toEqual(value);
});

test.each([
  ['"id: ${subnet.id}"', ["subnet"], true],
  ["<<-EOT\n  %{ for n in [1] }${n}${subnet.id}%{ endfor }\n  EOT", ["subnet"], true],
  ['"a ${~ subnet.id}"', ["subnet"], true],
  ['"%{ if false }${subnet.id}%{ endif }"', [], true],
  ["jsonencode({ a = [subnet.id] })", ["subnet"], true],
  ["[for s in [subnet] : s.id]", ["subnet"], true],
  ["[for s in workspace : subnet.id]", ["subnet"], false],
  ['formatdate("YYYY", timestamp())', ["timestamp()"], true],
  ["sha256(subnet.cidr)", [], true],
  ["subnet.missing", ["subnet"], false],
  ['workspace == "prod" ? subnet.id : null', ["subnet"], false],
  ['workspace == "prod" ? subnet.id : "${subnet.id}!"', ["subnet"], true],
])("%j waits for %j; sure: %s", async (text, addresses, isSure) => {
  expect(dependenceOf(await valueFor(text))).toMatchObject({
    origins: addresses.map((address) => ({ address })),
    isSure,
  });
});

test.each([
  ['"${later}/src"', "later is unknown"],
  ['later ? "a" : "b"', "later is unknown"],
  ['try(later.x, "fallback")', "later is unknown"],
  ['try(later ? {}.missing : "a", "fallback")', "later is unknown"],
  ['coalesce(later, "fallback")', "later is unknown"],
  ['compact([later, "a"])', "later is unknown"],
  ["flatten([later])", "later is unknown"],
  ['[for x in ["a"] : x if later]', "later is unknown"],
  ['templatefile("a", {})', "Terraform fills values into a"],
  ['try(format("%v", [1]), "fallback")', "does not evaluate this %v"],
  ['upper(file("fn/a.py"))', "computed from the text of a file"],
  ['jsondecode(file("missing.json"))', "jsondecode() fails"],
  ['replace("api.v1", "/[[:punct:]]/", "_")', "this regular expression"],
  ['tolist(["a"]) == ["a"]', "have one type"],
  ["constructor()", "does not evaluate constructor()"],
])("%s is not guessed", async (text, reason) => {
  const value = await valueFor(text);
  expect(value).toBeInstanceOf(Unknown);
  expect(value.reason).toContain(reason);
});

test("two unknown values are taken to be equal only if they must be", async () => {
  const symbol = async (text) => symbolOf(await valueFor(text));
  expect(await symbol("upper(later.a)")).toBe(await symbol('upper(later["a"])'));
  expect(await symbol('try(later.zip, "a.zip")')).not.toBe(await symbol('try(later.zip, "b.zip")'));
});

test("a long chain of operations on an unknown value stays small", async () => {
  expect(symbolOf(await valueFor(`later${" + 1".repeat(50)}`)).length).toBeLessThan(1_000);
});

test.each([
  ["type = bool", "true", true],
  ["type = map(string)", { a: 1 }, { a: "1" }],
  ["type = set(number)", ["10", 9, 9], [9, 10]],
  ['type = object({ a = optional(string, "x"), b = optional(bool) })', {}, { a: "x", b: null }],
  ["nullable = false\ndefault = 1", null, 1],
  ["default = 1", null, null],
])("a variable with %j makes %j into %j", async (settings, given, value) => {
  const declaration = await parseHcl("test.tf", `${settings}\n`);
  expect(variableValue(declaration, fromJson(given))).toEqual(fromJson(value));
});
