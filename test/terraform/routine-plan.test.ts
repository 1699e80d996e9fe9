import JSZip from "jszip";
import { expect, test } from "vitest";
import { readRoutinePlan } from "../../src/terraform/plan/routine-plan.ts";
import { Project } from "../rig/project.ts";

const state = (function_version) =>
  JSON.stringify({
    version: 4,
    terraform_version: "1.15.5",
    resources: [
      ["aws_lambda_function", { s3_key: "old.zip", version: "1", timeout: 3 }],
      ["aws_lambda_alias", { function_version }],
      ["aws_s3_object", { s3_key: "old.zip" }],
    ].map(([type, attributes]) => ({ mode: "managed", type, name: "api", instances: [{ attributes }] })),
  });

async function read(text, stored = "1") {
  const zip = new JSZip().file("tfstate", state("1")).file("tfstate-prev", state(stored));
  const project = new Project({ plan: { content: await zip.generateAsync({ type: "nodebuffer" }) } });
  return readRoutinePlan(project.path("plan"), text);
}

const NO_CHANGES = "No changes. Your infrastructure matches the configuration.\n\nTerraform has compared";
const KEY = '      ~ s3_key  = "old.zip" -> "new.zip"';
const update = (
  lines,
  { heading = "aws_lambda_function.api will be updated in-place", count = "0 to add, 1 to change" } = {},
) =>
  `Terraform will perform the following actions:

  # ${heading}
  ~ resource "aws_lambda_function" "api" {
        id      = "api"
${lines.join("\n")}
        # (9 unchanged attributes hidden)
    }

Plan: ${count}, 0 to destroy.`;

test("a plan that changes nothing, or only code, is read without show", async () => {
  expect((await read(NO_CHANGES)).hasChanges).toBe(false);
  const plan = await read(update([KEY, '      ~ version = "1" -> (known after apply)']).replaceAll("\n", "\r\n"));
  expect(plan.changes).toHaveLength(1);
  expect(plan.at("aws_lambda_function.api")).toMatchObject({
    action: "update",
    before: { s3_key: "old.zip" },
    values: { s3_key: "new.zip", version: undefined, timeout: 3 },
    unknown: { version: true },
  });
});

test.each([
  ["another setting", update([KEY, '      ~ handler = "a" -> "b"'])],
  ["a number", update([KEY, "      ~ timeout = 3 -> 9"])],
  ["a new block", update([KEY, "      + environment {", "        }"])],
  ["a sensitive value", update(["      ~ s3_key  = (sensitive value)"])],
  ["a move", update([KEY, "  # (moved from aws_lambda_function.old)"])],
  ["another type", update([KEY], { heading: "aws_s3_object.api will be updated in-place" })],
  ["a deferred read", update([KEY, "  # data.aws_iam_policy_document.d will be read during apply"])],
  ["a resource that it did not see", update([KEY], { count: "0 to add, 2 to change" })],
  ["a creation", update([KEY], { count: "1 to add, 1 to change" })],
  ["only an output", 'Changes to Outputs:\n  + name = "api"'],
  ["drift", `Note: Objects have changed outside of Terraform\n\n${NO_CHANGES}`],
])("a plan with %s is left to show", async (_, text) => {
  expect(await read(text)).toBeUndefined();
});

test("so is one that finds an alias moved by hand", async () => {
  expect(await read(NO_CHANGES, "2")).toBeUndefined();
});
