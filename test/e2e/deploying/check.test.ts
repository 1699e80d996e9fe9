import { readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { longTest } from "../../rig/long.ts";
import { Project } from "../../rig/project.ts";
import { startMoto } from "../../rig/servers.ts";
import { changesOf, PROVIDER, ROLE, Terraform } from "../../rig/terraform.ts";
import { base64Sha256 } from "../../rig/zip.ts";
import { COMMON, createProject, environment, HANDLER, lambda, summarize } from "./scenario.ts";

const TFVARS = "lambda-ship.auto.tfvars.json";
let moto;
beforeAll(async () => {
  moto = await startMoto();
});
afterAll(() => moto.stop());

/** Plans with plain Terraform, and checks that plan's JSON. */
async function planAndCheck(terraform, { code = 0, args = [] } = {}) {
  const plan = await terraform.plan();
  terraform.project.write({ "plan.json": JSON.stringify(plan) });
  return { plan, ...(await terraform.project.json(["check", "plan.json", ...args], { code })) };
}

longTest("a false policy diff is traced to its data source, and the fix leaves one change", async () => {
  const policy = (name, resource) => `
data "aws_iam_policy_document" "${name}" {
  dynamic "statement" {
    for_each = ["lambda:InvokeFunction"]
    content {
      actions   = [statement.value]
      resources = [${resource}]
    }
  }
}
data "aws_iam_policy_document" "${name}_merged" { source_policy_documents = [data.aws_iam_policy_document.${name}.json] }
resource "aws_iam_role_policy" "${name}" {
  role   = ${name === "direct" ? "aws_iam_role.lambda.id" : "var.role"}
  policy = data.aws_iam_policy_document.${name}_merged.json
}`;
  const main = (mode, arn, dependsOn) => `${COMMON}
${lambda("api", environment(`{ MODE = sensitive("${mode}") }`))}
${policy("direct", arn)}
module "caller" {
  source = "./caller"
  role   = aws_iam_role.lambda.id
  arn    = aws_lambda_function.api.arn
  ${dependsOn}
}`;
  const trapped = (mode) => main(mode, "aws_lambda_function.api.arn", "depends_on = [aws_lambda_function.api]");
  const project = await createProject(moto, {
    "main.tf": trapped("hunter1"),
    "caller/main.tf": `variable "role" {}\nvariable "arn" {}\n${policy("inner", "var.arn")}`,
  });
  await project.build();
  const terraform = new Terraform(project);
  await terraform.init();
  await terraform.apply();

  project.write({ "main.tf": trapped("hunter2") });
  const { plan, findings } = await planAndCheck(terraform);
  expect(changesOf(plan)).toMatchObject({
    "aws_iam_role_policy.direct": "update",
    "module.caller.aws_iam_role_policy.inner": "update",
  });
  expect(summarize(findings)).toEqual([
    "deferred-read warning data.aws_iam_policy_document.direct",
    "deferred-read warning module.caller.data.aws_iam_policy_document.inner",
  ]);
  expect(findings[0].message).toContain(
    "aws_lambda_function.api → data.aws_iam_policy_document.direct → data.aws_iam_policy_document.direct_merged → aws_iam_role_policy.direct",
  );
  expect(findings[1].fix).toContain("remove aws_lambda_function.api from the depends_on of module.caller");
  const strict = await project.ship(["check", "plan.json", "--strict"]);
  expect(strict.code).toBe(2);
  expect(strict.stdout + strict.stderr).not.toContain("hunter");

  const [, locals, local] = /^add (locals .*), and use (\S+) in/.exec(findings[0].fix);
  project.write({ "main.tf": `${main("hunter2", local, "")}\n${locals}\n` });
  const fixed = await planAndCheck(terraform, { args: ["--strict"] });
  expect(changesOf(fixed.plan)).toEqual({ "aws_lambda_function.api": "update" });
});

test.each(["terraform", "tofu"])(
  "without a config, a shared output_path is found in a plan that %s saved",
  async (binary) => {
    const archive = (path) => `
variable "name" {}
data "archive_file" "code" {
  type                    = "zip"
  source_content          = var.name
  source_content_filename = "app.py"
  output_path             = "\${path.module}/${path}"
}
output "zip" { value = data.archive_file.code }`;
    const project = new Project({
      "function/main.tf": archive("code.zip"),
      "main.tf": `
module "function" {
  count  = 2
  source = "./function"
  name   = count.index
}
output "zips" { value = module.function[*].zip }`,
    });
    const terraform = new Terraform(project, { binary });
    /** Plans, and resolves to the hash of the code that each instance would deploy. */
    const deployed = async () => {
      const zips = (await terraform.plan()).output_changes.zips.after;
      return zips.map(({ output_path }) => base64Sha256(readFileSync(project.path(output_path))));
    };
    await terraform.init();
    expect(new Set(await deployed()).size).toBe(1);
    expect(summarize((await project.json(["check", "tfplan"], { code: 2 })).findings)).toEqual([
      "shared-output-path error module.function[0].data.archive_file.code",
    ]);

    project.write({ "function/main.tf": archive("${var.name}.zip") });
    expect(new Set(await deployed()).size).toBe(2);
    expect((await project.json(["check", "--strict", "tfplan"])).findings).toEqual([]);
  },
);

longTest("without a config, an empty hash and a package that comes too late are found", async () => {
  const fromFile = (name) => `
resource "aws_lambda_function" "${name}" {
  function_name    = "${name}"
  role             = aws_iam_role.lambda.arn
  runtime          = "python3.12"
  handler          = "app.handler"
  filename         = "${name}.zip"
  source_code_hash = fileexists("${name}.zip") ? filebase64sha256("${name}.zip") : null
  depends_on       = [terraform_data.package]
}`;
  const main = `${PROVIDER}${ROLE}${fromFile("empty")}${fromFile("late")}
resource "terraform_data" "package" {
  provisioner "local-exec" { command = "for zip in empty late; do python3 -m zipfile -c $zip.zip api/app.py; done" }
}`;
  const project = new Project({ "api/app.py": HANDLER, "empty.zip": "", "main.tf": main }, { env: moto.env });
  const terraform = new Terraform(project);
  await terraform.init();
  expect(summarize((await planAndCheck(terraform, { code: 2 })).findings)).toEqual([
    "empty-hash error aws_lambda_function.empty",
    "local-package error aws_lambda_function.late",
    "local-package warning aws_lambda_function.empty",
  ]);
  const { code, stderr } = await terraform.run("apply", "-no-color", "tfplan");
  expect(code).toBe(1);
  expect(stderr.replace(/\s+/g, " ").match(/function returned an inconsistent result/g)).toHaveLength(2);

  project.configure({ packages: { api: { source: "api" } } });
  await project.write({ "main.tf": COMMON + lambda("empty") + lambda("late") }).build();
  expect((await project.json(["check", "--strict"])).findings).toEqual([]);
});

describe("against the config, on OpenTofu", () => {
  const ARM_LIBRARY = Buffer.concat([
    Buffer.from("\x7fELF\x02\x01", "latin1"),
    Buffer.alloc(12),
    Buffer.from([183, 0]),
  ]);
  const functions = (wrong) =>
    [
      lambda("runtime", "", { runtime: wrong ? "nodejs22.x" : "python3.11" }),
      lambda("handler", "", { handler: wrong ? "main.handler" : "app.handler" }),
      lambda("region", wrong ? 'region = "eu-west-1"' : ""),
      lambda("cpu", wrong ? "" : 'architectures = ["arm64"]', { pkg: "native" }),
      lambda("portable", 'architectures = ["arm64"]'),
    ].join("");
  let project;
  let terraform;
  const check = async (code, ...args) => (await project.json(["check", "plan.json", ...args], { code })).findings;

  beforeAll(async () => {
    const files = { "main.tf": COMMON + functions(false), "native/app.py": HANDLER, "native/fast.so": ARM_LIBRARY };
    project = await createProject(moto, files, {
      defaults: { runtime: "python3.12" },
      packages: { api: { source: "api" }, native: { source: "native", architecture: "arm64" } },
      terraform: { binary: "tofu" },
      stacks: { prod: { store: { prefix: "prod" } } },
    });
    await project.build();
    terraform = new Terraform(project, { binary: "tofu" });
    await terraform.init();
  });

  test("a runtime, handler, region or architecture that does not fit is found, and the fixes work", async () => {
    project.write({ "main.tf": COMMON + functions(true) });
    const { findings } = await planAndCheck(terraform, { code: 2 });
    // The other language has no handler in the zip either.
    expect(summarize(findings)).toEqual(
      ["cpu", "handler", "region", "runtime", "runtime"].map(
        (name) => `target-mismatch error aws_lambda_function.${name}`,
      ),
    );
    project.write({ "main.tf": COMMON + functions(false) });
    expect((await planAndCheck(terraform)).findings).toEqual([]);
  });

  test("another stack's file is found", async () => {
    await project.build("--stack", "prod");
    const findings = await check(2, "--stack", "prod");
    expect(findings).toHaveLength(5);
    expect(findings[0]).toMatchObject({
      rule: "stale-artifact",
      message: expect.stringContaining("another stack's file"),
    });
  });

  test("a forgotten build is found, unless the release was chosen on purpose", async () => {
    const { release } = await project.build();
    project.write({ "native/app.py": `${HANDLER}# edited\n` });
    expect(await check(2)).toEqual([
      {
        rule: "stale-artifact",
        level: "error",
        address: "aws_lambda_function.cpu",
        message: 'the sources of the package "native" have changed since the last build',
        fix: "run lambda-ship build, and plan again",
      },
    ]);
    expect(
      (
        await project
          .checkout()
          .remove("native")
          .write({ [TFVARS]: project.read(TFVARS) })
          .ship(["check", "plan.json", "--ignore", "stale-artifact"])
      ).code,
    ).toBe(0);
    await project.json(["pull", release]);
    expect(await check(0)).toEqual([]);

    await project.build();
    expect((await check(2))[0].fix).toMatch(/^plan again/);
    expect((await project.json(["check"])).findings).toEqual([]);
  });
});
