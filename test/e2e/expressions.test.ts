import { isDeepStrictEqual } from "node:util";
import { expect, test } from "vitest";
import { CONSTANTS, evaluate } from "../../src/terraform/hcl/evaluate/evaluate.ts";
import { BUILTINS } from "../../src/terraform/hcl/evaluate/functions.ts";
import { fromJson, Invalid, membersOf, Unknown } from "../../src/terraform/hcl/evaluate/values.ts";
import { parseHcl } from "../../src/terraform/hcl/syntax/parse.ts";
import { Project } from "../rig/project.ts";
import { Terraform } from "../rig/terraform.ts";
import { EXPRESSIONS, FILES } from "../terraform/hcl/expressions.ts";
import { ARGUMENTS, randomExpressions } from "../terraform/hcl/random-expressions.ts";

test.each(["terraform", "tofu"])("%s agrees with the values that the evaluator is held to", async (binary) => {
  const outputs = EXPRESSIONS.map(([text], index) => `output "n${index}" {\n  value = ${text}\n}\n`);
  const plan = await new Terraform(new Project({ ...FILES, "main.tf": outputs.join("") }), { binary }).plan();
  expect(EXPRESSIONS.map(([text], index) => [text, plan.output_changes[`n${index}`].after])).toEqual(EXPRESSIONS);
});

test("for random expressions, the evaluator gives what terraform console gives, or says that it does not know", async () => {
  expect(Object.keys(ARGUMENTS)).toEqual(Object.keys(BUILTINS));
  const cases = randomExpressions(Number(process.env.LAMBDA_SHIP_SEED ?? 1), 80);
  // As text, since one value that JSON cannot hold would fail the whole list.
  const rows = cases.map(([, text]) => `    try(jsonencode(${text}), "\\"refused\\""),\n`);
  const project = new Project({ "main.tf": `locals {\n  all = [\n${rows.join("")}  ]\n}\n` });
  const printed = await project.exec("terraform", ["console"], { input: "base64encode(jsonencode(local.all))\n" });
  const theirs = JSON.parse(Buffer.from(JSON.parse(printed), "base64").toString()).map((json) =>
    fromJson(JSON.parse(json, (_, value) => (value === 0 ? 0 : value))),
  );

  const { attributes } = await parseHcl("test.tf", cases.map(([, text], index) => `n${index} = ${text}\n`).join(""));
  const isUnknown = (value) => value instanceof Unknown || membersOf(value).some(isUnknown);
  const known = cases.flatMap(([kind, text], index) => {
    const value = evaluate(attributes.get(`n${index}`).value, CONSTANTS);
    const ours = value instanceof Invalid ? "refused" : value;
    return isUnknown(ours) ? [] : { kind, text, ours, theirs: theirs[index] };
  });
  expect(known.filter(({ ours, theirs }) => !isDeepStrictEqual(ours, theirs))).toEqual([]);
  // "Unknown" is always right, so it must not be the usual answer.
  expect(known.length).toBeGreaterThan(cases.length * 0.8);
  expect(new Set(known.filter(({ ours }) => ours !== "refused").map(({ kind }) => kind))).toEqual(
    new Set(cases.map(([kind]) => kind)),
  );
});
