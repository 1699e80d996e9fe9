import { describe, expect, test } from "vitest";
import { GUARD } from "../../src/migrate/write/guard.ts";
import { Project } from "../rig/project.ts";
import { codeFrom, VARIABLE } from "../rig/terraform.ts";
import { archive, CODE, lambda, migrate, runInit } from "./helpers.ts";

const GUARD_FILE = "lambda-ship.guard.auto.tfvars.json";
const lock = (version, registry = "registry.terraform.io") =>
  `provider "${registry}/hashicorp/archive" {\n  version = "9.0.0"\n}\n\nprovider "${registry}/hashicorp/aws" {\n  version     = "${version}"\n  constraints = ">= 6.30.0"\n}\n`;
const wired = (name, extra = "") =>
  `resource "aws_lambda_function" "${name}" {\n${codeFrom('var.lambda_artifacts["api"]')}\n${extra}\n}\n`;
const MIGRATED = { "lambda-ship.yaml": "packages: { api: { source: api } }\n", "api/app.py": CODE };
const withCodeHash = (text) =>
  text.split(/^resource /m).flatMap((block) => (block.includes("code_sha256") ? /" "(\w+)"/.exec(block)[1] : []));

describe("code_sha256", () => {
  test.each([
    ["6.27.0", lock("6.27.0"), ["api"]],
    ["7.0.0 for OpenTofu, with CRLF", lock("7.0.0", "registry.opentofu.org").replaceAll("\n", "\r\n"), ["api"]],
    ["6.26.0", lock("6.26.0"), []],
    ["6.3.0", lock("6.3.0"), []],
    ["5.100.0", lock("5.100.0"), []],
    ["nothing", "", ["api"]],
  ])("where %s is locked", async (_, text, expected) => {
    const signed = lambda("signed", { code_signing_config_arn: '"arn"' }, { from: "data.archive_file.api" });
    const files = { "main.tf": archive("api") + lambda("api") + signed, "api/app.py": CODE };
    expect(withCodeHash((await migrate({ ...files, ".terraform.lock.hcl": text })).main)).toEqual(expected);
  });

  const required = (version) =>
    `terraform {\n required_providers {\n aws = {\n source = "hashicorp/aws"\n version = "${version}"\n}\n}\n}\n`;
  test.each([
    ...["~> 6.0", ">= 4.0", "6.27.0", "> 5, < 7", "~> 6.27.1", "<= 6.27", "!= 6.30.0"].map((one) => [
      required(one),
      ["api"],
    ]),
    ...["~> 5.0", "~> 6.26.0", ">= 4.0, < 6.27", "= 5.100.0", "6.3.0"].map((one) => [required(one), []]),
    ['terraform {\n required_providers {\n aws = "~> 3.0"\n}\n}\n', []],
    ['provider "aws" {\n version = "~> 2.0"\n}\n', []],
  ])("before terraform init, with %j", async (versions, expected) => {
    const files = { "main.tf": archive("api") + lambda("api"), "api/app.py": CODE, "versions.tf": versions };
    expect(withCodeHash((await migrate(files)).main)).toEqual(expected);
  });

  test("is added to a migrated project, where Lambda will report our hash", async () => {
    const blocks = [
      wired("plain"),
      wired("signed", 'code_signing_config_arn = "arn"'),
      wired("image", 'package_type = "Image"'),
      wired("ignored", "lifecycle {\n ignore_changes = [s3_key]\n}"),
      wired("layer").replace("aws_lambda_function", "aws_lambda_layer_version"),
      wired("job").replace(/(s3_key|filename) = .*/g, "$1 = aws_signer_signing_job.job.signed_object[0].s3[0].key"),
      wired("each", "for_each = var.lambda_artifacts").replaceAll('var.lambda_artifacts["api"]', "each.value"),
    ];
    const files = { "main.tf": VARIABLE + blocks.join(""), ".terraform.lock.hcl": lock("6.46.0") };
    const { main } = await migrate({ ...MIGRATED, ...files });
    expect(withCodeHash(main)).toEqual(["plain", "each"]);
    expect(main).toMatch(/code_sha256 += each.value.source_code_hash\n/);
  });

  test("is left out of a module that a root module with an older provider calls", async () => {
    const call = `${VARIABLE}module "f" {\n  source = "../f"\n  lambda_artifacts = var.lambda_artifacts\n}\n`;
    const files = { ...MIGRATED, "f/main.tf": VARIABLE + wired("f"), "a/main.tf": call, "b/main.tf": call };
    const locks = { "a/.terraform.lock.hcl": lock("6.46.0"), "b/.terraform.lock.hcl": lock("5.0.0") };
    const { project } = await migrate({ ...files, ...locks }, { terraform: ["a", "b"] });
    expect(withCodeHash(project.read("f/main.tf"))).toEqual([]);
    await runInit(project.write({ "b/.terraform.lock.hcl": lock("6.27.0") }), { write: true });
    expect(withCodeHash(project.read("f/main.tf"))).toEqual(["f"]);
    expect(project.exists("f/lambda-ship.tf")).toBe(false);
  });
});

describe("the guard", () => {
  test("comes with a new lambda-ship.tf, and with --write where the variable is declared", async () => {
    const fresh = await runInit(new Project({ "main.tf": "" }));
    expect(fresh.project.read("lambda-ship.tf")).toContain(GUARD);
    const { project } = await runInit(new Project({ ...MIGRATED, "lambda-ship.tf": VARIABLE, "main.tf": "" }));
    expect(project.read("lambda-ship.tf")).toBe(VARIABLE);
    await runInit(project, { write: true });
    expect(project.read("lambda-ship.tf")).toBe(`${VARIABLE}\n${GUARD}`);
  });

  test("is not written when the config turns it off", async () => {
    const { project } = await migrate({ "lambda-ship.yaml": "guard: false\npackages: {}\n", "main.tf": "" });
    expect(project.read("lambda-ship.tf")).not.toContain("external");
  });

  test("goes into a Terragrunt unit's source, as code_sha256 does", async () => {
    const files = {
      "live/dev/terragrunt.hcl": 'terraform {\n  # source = "../old"\n  source = "../..//modules/f"\n}\n',
      "live/dev/.terraform.lock.hcl": lock("6.46.0"),
      "modules/f/main.tf": `variable "name" {}\n${VARIABLE}${wired("f")}`,
    };
    const { project, written, warnings } = await migrate({ ...MIGRATED, ...files }, { terraform: ["live/dev"] });
    expect(written).toEqual(["lambda-ship.yaml", ".gitignore", "modules/f/lambda-ship.tf", "modules/f/main.tf"]);
    expect(project.read("modules/f/lambda-ship.tf")).toBe(GUARD);
    expect(warnings.join()).not.toContain("others call");
  });

  test.each([
    ["nothing", "", "."],
    ["only the state folder", ".lambda-ship/\n", "."],
    ["tfvars, except ours", ".lambda-ship/\n*.tfvars.json\n!lambda-ship.*.tfvars.json\n", "."],
    ["nothing beside the workspace", "", "../infra"],
  ])("has its file ignored where git ignores %s", async (_, text, dir) => {
    const project = new Project({ "app/.gitignore": text, [`app/${dir}/main.tf`]: "" });
    await runInit(new Project({}, { dir: project.path("app") }), { terraform: [dir] });
    await project.commit();
    expect(await project.exec("git", ["check-ignore", `app/${dir}/${GUARD_FILE}`])).toContain(GUARD_FILE);
  });
});
