import { expect, test } from "vitest";
import { parseHcl } from "../../../src/terraform/hcl/syntax/parse.ts";

test.each([
  ["a number with an exponent and no point", "-2E-3 * 1e3"],
  ["the same in a string", '"x 1e3"'],
  ["a provider's function", 'provider::aws::arn_parse("x")'],
  ["text longer than one read", `"${"😀y".repeat(5_000)}"`],
])("valid HCL is read as written: %s", async (_name, expression) => {
  const { attributes } = await parseHcl("main.tf", `a = ${expression}\n`);
  expect(attributes.get("a").value.text).toBe(expression);
});
