import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import { block, lambda, variables } from "../../migrate/helpers.ts";
import { baseEnv, checkout, cliPath } from "../../rig/environment.ts";
import { longTest } from "../../rig/long.ts";
import { succeed } from "../../rig/process.ts";
import { Project } from "../../rig/project.ts";
import { startMoto } from "../../rig/servers.ts";
import { expectLive, PROVIDER, ROLE } from "../../rig/terraform.ts";
import { network } from "../deploying/scenario.ts";

const examples = join(checkout, "examples");
const TFVARS = "infra/lambda-ship.auto.tfvars.json";
const read = (name) => readFileSync(join(examples, name), "utf8");

let moto;
let bin;
beforeAll(async () => {
  moto = await startMoto();
  bin = new Project({ "lambda-ship": { content: `#!/bin/sh\nexec node "${cliPath}" "$@"\n`, mode: 0o755 } }).dir;
});
afterAll(() => moto.stop());

/** The tests reach no registry, so this stands in for terraform-aws-modules/lambda, with the same inputs. */
const STAND_IN =
  ROLE +
  variables("function_name", "runtime", "handler", "create_package") +
  block('variable "s3_existing_package"', { type: "map(string)" }) +
  lambda("this", {
    function_name: "var.function_name",
    role: "aws_iam_role.lambda.arn",
    runtime: "var.runtime",
    handler: "var.handler",
    filename: undefined,
    source_code_hash: undefined,
    s3_bucket: "var.s3_existing_package.bucket",
    s3_key: "var.s3_existing_package.key",
    s3_object_version: "var.s3_existing_package.version_id",
  });

async function copyOf(example) {
  const env = { ...moto.env, ARTIFACT_BUCKET: await moto.createBucket(), PATH: `${bin}:${baseEnv.PATH}` };
  const project = new Project({}, { env });
  cpSync(join(examples, example), project.dir, { recursive: true });
  return project;
}

async function communityModule(functionName) {
  const project = await copyOf("community-module");
  const main = project
    .read("infra/main.tf")
    .replace(/source .*\n.*version .*/, 'source = "./stand-in"')
    .replace('function_name = "api"', `function_name = "${functionName}"`);
  return project.write({ "infra/main.tf": main + PROVIDER, "infra/stand-in/main.tf": STAND_IN });
}

longTest("the Makefile deploys the community module's example", async () => {
  const project = (await communityModule("make")).write({ Makefile: read("makefile/Makefile") });
  expect(await project.exec("make", ["deploy"])).toMatch(/\n1 ok\.\n.*Apply complete!.*lambda-ship verify\n/s);
  await expectLive(moto, "make", project.tfvars(TFVARS).api);
});

longTest("the GitLab jobs preview, plan and apply, the last with only the plan job's artifacts", async () => {
  const { preview, plan, apply } = parse(read("gitlab-ci/gitlab-ci.yml"));
  const run = (project, { script }) => project.exec("sh", ["-ec", script.join("\n")]);
  const planner = await communityModule("gitlab");
  const applier = planner.checkout().remove("api");
  await run(planner, preview);
  expect(await moto.versions(planner.env.ARTIFACT_BUCKET)).toEqual([]);

  await run(planner, plan);
  for (const path of [...plan.artifacts.paths, "infra/.terraform.lock.hcl"])
    cpSync(planner.path(path), applier.path(path));
  await run(applier, apply);
  await expectLive(moto, "gitlab", planner.tfvars(TFVARS).api);
});

longTest("the GitHub recipes deploy in one job, and in two", async () => {
  const { deploy } = parse(read("github-actions/deploy.yml")).jobs;
  const { plan, apply } = parse(read("github-actions/reviewed-plan.yml")).jobs;
  const project = await communityModule("github");
  for (const [version, jobs] of [[deploy], [plan, apply]].entries()) {
    project.write({ "api/version": String(version) });
    for (const { run } of jobs.flatMap(({ steps }) => steps))
      if (run) await project.exec("sh", ["-ec", run], { env: { PLAN_KEY: "key" } });
    await expectLive(moto, "github", project.tfvars(TFVARS).api);
  }
});

longTest("the Terragrunt example deploys with the commands in its header, and check reads its module", async () => {
  const project = (await copyOf("terragrunt")).write({ "modules/worker/provider.tf": PROVIDER });
  expect((await project.json(["init"])).files.map(({ file }) => file)).toEqual([".gitignore"]);
  const commands = /^(# .*\n)+/.exec(project.read("lambda-ship.yaml"))[0].replace(/^# /gm, "");
  expect(commands).toMatch(/lambda-ship verify\n$/);
  await project.exec("sh", ["-ec", commands], { env: { TF_CLI_ARGS_apply: "-auto-approve" } });
  await expectLive(moto, "prod-worker", project.tfvars("live/prod/lambda-ship.auto.tfvars.json").worker);

  const block = `dynamic "vpc_config" {
    for_each = [1]
    content {
      subnet_ids         = [aws_subnet.main.id]
      security_group_ids = [aws_security_group.main.id]
    }
  }`;
  const main = project.read("modules/worker/main.tf").replace(/}\n$/, `${block}\n}\n`);
  project.write({ "modules/worker/main.tf": main + network("main") });
  await project.exec("terragrunt", ["plan", `-out=${project.path("tfplan")}`], { cwd: "live/prod" });
  const { findings } = await project.json(["check", project.path("tfplan"), "--stack", "prod"], { code: 2 });
  expect(findings.map(({ rule }) => rule)).toEqual(["unknown-block"]);
});

test("the GitHub workflow uploads its plan only encrypted, and not at all without a key", async () => {
  const { plan, apply } = parse(read("github-actions/reviewed-plan.yml")).jobs;
  const run = (project, { steps }, name, PLAN_KEY) =>
    project.exec("sh", ["-ec", steps.find((step) => step.name === name).run], { env: { PLAN_KEY } });
  const planner = new Project({ "infra/tfplan": "password=hunter2", [TFVARS]: "{}" });
  await expect(run(planner, plan, "Encrypt the plan", "")).rejects.toThrow("add the secret");
  await run(planner, plan, "Encrypt the plan", "key");
  const uploaded = plan.steps.at(-1).with.path.trim().split("\n");
  const applier = new Project(Object.fromEntries(uploaded.map((path) => [path, readFileSync(planner.path(path))])));
  for (const path of uploaded) expect(applier.read(path)).not.toContain("hunter2");
  await run(applier, apply, "Decrypt the plan", "key");
  expect(applier.read("infra/tfplan")).toBe("password=hunter2");
});

test("the examples are formatted", async () => {
  await succeed("terraform", ["fmt", "-check", "-recursive", "-diff", examples]);
});
