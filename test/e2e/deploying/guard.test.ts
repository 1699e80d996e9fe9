import { cpSync } from "node:fs";
import { expect, test } from "vitest";
import { CODE } from "../../migrate/helpers.ts";
import { checkout } from "../../rig/environment.ts";
import { Project } from "../../rig/project.ts";
import { TFVARS } from "../../rig/shop.ts";
import { Terraform } from "../../rig/terraform.ts";

test.each(["terraform", "tofu"])("the guard that init writes stops only a stale %s plan", async (binary) => {
  const project = new Project({
    "main.tf": 'resource "terraform_data" "api" {\n  input = var.lambda_artifacts["api"].source_code_hash\n}\n',
    "api/app.py": CODE,
  }).configure({ terraform: { binary }, packages: { api: { source: "api" } } });
  // As npx has it: on no PATH, in a folder that can go.
  const cache = new Project();
  for (const name of ["bin", "dist", "package.json"])
    cpSync(`${checkout}/${name}`, cache.path(name), { recursive: true });
  const terraform = new Terraform(project, { binary });
  const refusal = async () => {
    const { code, stderr } = await terraform.run("plan", "-input=false", "-no-color");
    expect(code).toBe(1);
    return stderr.replace(/\s+/g, " ");
  };
  await project.json(["init"]);
  await project.exec("node", [cache.path("bin/lambda-ship.js"), "build"]);
  await terraform.init();
  await terraform.exec("fmt", "-check");
  await terraform.plan();

  const laterJob = project.checkout().remove("api");
  await new Terraform(laterJob, { binary }).init();
  await new Terraform(laterJob, { binary }).apply("tfplan");
  await new Terraform(laterJob.write({ [TFVARS]: project.read(TFVARS) }), { binary }).expectEmptyPlan();

  project.write({ "api/app.py": `${CODE}# edited\n` });
  await terraform.apply("tfplan");
  expect(await refusal()).toContain('the sources of "api" have changed. Run lambda-ship build');
  await terraform.exec("plan", "-refresh-only");
  await project.json(["preview", "--var-file", "plan.tfvars.json"]);
  await project.json(["preview", "--var-file", "plan.tfvars.json"]);
  await terraform.exec("plan", "-var-file=plan.tfvars.json");
  expect((await project.json(["check"])).findings).toEqual([]);

  cache.remove("dist");
  expect(await refusal()).toContain("Run lambda-ship build (or npx lambda-ship build)");
  await terraform.exec("plan", "-destroy");
  await project.write({ "api/app.py": CODE }).build();
  await terraform.expectEmptyPlan();
  project.write({ "api/app.py": "" });
  await terraform.exec("destroy", "-auto-approve");
});
