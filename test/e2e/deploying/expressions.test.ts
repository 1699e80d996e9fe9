import { expect, test } from "vitest";
import { Project } from "../../rig/project.ts";
import { Terraform } from "../../rig/terraform.ts";
import { COMPUTED } from "../../terraform/evaluate/expressions.ts";

test.each(["terraform", "tofu"])("%s agrees with the values that the evaluator is held to", async (binary) => {
  const project = new Project({
    "main.tf": `output "all" {\n value = [\n${COMPUTED.map(([text]) => text).join(",\n")}\n]\n}`,
  });
  const plan = await new Terraform(project, { binary }).plan();
  expect(plan.output_changes.all.after).toEqual(COMPUTED.map(([, value]) => value));
});
