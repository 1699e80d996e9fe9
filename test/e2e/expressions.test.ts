import { expect, test } from "vitest";
import { EXPRESSIONS, FILES } from "../hcl/expressions.ts";
import { Project } from "../rig/project.ts";
import { Terraform } from "../rig/terraform.ts";

test.each(["terraform", "tofu"])("%s agrees with the values that the evaluator is held to", async (binary) => {
  const outputs = EXPRESSIONS.map(([text], index) => `output "n${index}" {\n  value = ${text}\n}\n`);
  const plan = await new Terraform(new Project({ ...FILES, "main.tf": outputs.join("") }), { binary }).plan();
  expect(EXPRESSIONS.map(([text], index) => [text, plan.output_changes[`n${index}`].after])).toEqual(EXPRESSIONS);
});
