import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { Project } from "../rig/project.ts";
import { Terraform, VARIABLE } from "../rig/terraform.ts";
import { base64Sha256 } from "../rig/zip.ts";

const ROOT = `${VARIABLE}
module "function" {
  count    = 30
  source   = "./function"
  artifact = var.lambda_artifacts["api"]
}
output "ours" { value = distinct(module.function[*].ours) }
output "archive_file" { value = distinct(module.function[*].archive_file) }
`;

const MODULE = `
variable "artifact" {}
data "archive_file" "code" {
  type        = "zip"
  source_dir  = "\${path.root}/api"
  output_path = "\${path.module}/code.zip"
}
output "ours" { value = var.artifact.source_code_hash }
output "archive_file" { value = data.archive_file.code.output_base64sha256 }
`;

test("thirty module instances that share a package get one hash in every plan, where archive_file gives them several", async () => {
  const project = new Project({
    "main.tf": ROOT,
    "function/main.tf": MODULE,
    "api/data": randomBytes(400_000).toString("hex"),
  });
  const terraform = new Terraform(project.configure({ packages: { api: { source: "api" } } }));
  await terraform.init();
  const theirs = new Set();
  // archive_file's fault is a race, so plan until it has shown.
  for (let round = 0; round < 5 || (theirs.size < 2 && round < 30); round++) {
    await project.build();
    const { output_changes } = await terraform.plan();
    expect(output_changes.ours.after).toEqual([base64Sha256(readFileSync(project.zip("api")))]);
    for (const hash of output_changes.archive_file.after) theirs.add(hash);
  }
  expect(theirs.size).toBeGreaterThan(1);
});
