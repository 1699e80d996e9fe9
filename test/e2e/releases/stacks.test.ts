import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import { baseEnv, checkout, cliPath } from "../../rig/environment.ts";
import { longTest } from "../../rig/long.ts";
import { Project } from "../../rig/project.ts";
import { startMoto } from "../../rig/servers.ts";
import { expectLive, PROVIDER } from "../../rig/terraform.ts";

const tfvarsOf = (stack) => `infra/${stack}/lambda-ship.auto.tfvars.json`;

let moto;
beforeAll(async () => {
  moto = await startMoto();
});
afterAll(() => moto.stop());

async function createProject(files, packages) {
  const stacks = {};
  for (const name of ["dev", "prod"])
    stacks[name] = {
      terraform: { dir: `infra/${name}` },
      store: { bucket: await moto.createBucket(), prefix: "shop" },
    };
  const bin = new Project({ "lambda-ship": { content: `#!/bin/sh\nexec node "${cliPath}" "$@"\n`, mode: 0o755 } }).dir;
  const env = { ...moto.env, PATH: `${bin}:${baseEnv.PATH}` };
  return new Project({ "infra/dev/main.tf": "", "infra/prod/main.tf": "", ...files }, { env }).configure({
    packages,
    stacks,
  });
}

test("stacks with a bucket each get the same bytes, from one run of each command", async () => {
  const random = (source, inputs) => ({
    source,
    build: { use: "command", run: `echo ${source} >> ../runs; mkdir -p out; echo $$ > out/f`, output: "out", inputs },
  });
  const project = await createProject({ "a/f": "", "b/f": "" }, { a: random("a"), b: random("b", ["f"]) });
  const { b } = (await project.build("--stack", "prod")).packages;
  project.remove("runs");

  const preview = (await project.json(["preview", "--stack", "*", "--only", "b"])).stacks;
  expect(preview.dev.packages.b).toMatchObject({ digest: b.digest, artifact: null, changes: { added: ["f"] } });
  const { dev, prod } = (await project.build("--stack", "*")).stacks;
  expect([project.read("runs"), prod.packages.b.status]).toEqual(["a\n", "unchanged"]);
  for (const name of ["a", "b"]) {
    const [one, other] = [dev, prod].map(({ packages }) => packages[name].artifact);
    expect([one.s3_bucket === other.s3_bucket, one.s3_key]).toEqual([false, other.s3_key]);
    expect({ ...one, s3_bucket: "", s3_object_version: "" }).toEqual({
      ...other,
      s3_bucket: "",
      s3_object_version: "",
    });
  }
  expect((await project.build("--stack", "dev", "--only", "b")).tfvars).toBe("current");

  await project.build("--stack", "dev", "--only", "b", "--refresh");
  const again = (await project.build("--stack", "*", "--only", "b")).stacks;
  expect([again.dev.tfvars, again.prod.tfvars]).toEqual(["current", "current"]);
});

const recipe = (folder) => join(checkout, "examples", folder, "promote.yml");
const gitlab = parse(readFileSync(recipe("gitlab-ci"), "utf8"));

test("the GitHub recipe deploys with the commands of the GitLab one", () => {
  const { jobs } = parse(readFileSync(recipe("github-actions"), "utf8"));
  const commandsOf = (lines) => lines.flatMap((line) => line?.match(/^(lambda-ship|terraform) .*/gm) ?? []);
  for (const job of ["dev", "prod"])
    expect(commandsOf(jobs[job].steps.map(({ run }) => run))).toEqual(commandsOf(gitlab[job].script));
});

longTest("the recipe takes a release to production without its sources", async () => {
  const rootModule = (stack) => `${PROVIDER}
variable "lambda_artifacts" { type = any }
resource "aws_iam_role" "lambda" {
  assume_role_policy = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "lambda.amazonaws.com" } }] })
}
resource "aws_lambda_function" "api" {
  function_name     = "${stack}-api"
  role              = aws_iam_role.lambda.arn
  runtime           = "nodejs20.x"
  handler           = "index.handler"
  s3_bucket         = var.lambda_artifacts.api.s3_bucket
  s3_key            = var.lambda_artifacts.api.s3_key
  s3_object_version = var.lambda_artifacts.api.s3_object_version
  source_code_hash  = var.lambda_artifacts.api.source_code_hash
}`;
  const project = await createProject(
    {
      "api/index.js": "exports.handler = () => 1;",
      "infra/dev/main.tf": rootModule("dev"),
      "infra/prod/main.tf": rootModule("prod"),
    },
    { api: { source: "api", runtime: "nodejs20.x", handler: "index.handler" } },
  );
  const run = (lines) => project.exec("sh", ["-ec", lines.join("\n")]);
  await run([...gitlab.preview.script, ...gitlab.dev.script]);
  project.remove("api");
  await run([". ./release.env", ...gitlab.prod.script]);
  await expectLive(moto, "prod-api", project.tfvars(tfvarsOf("prod")).api);

  const { dev, prod } = (await project.json(["verify", "--stack", "*"])).stacks;
  expect([dev.release, prod.release].map((id) => `RELEASE=${id}\n`)).toEqual(
    Array(2).fill(project.read("release.env")),
  );
  expect((await project.ship(["sbom", "--stack", "prod"])).stdout).toBe(project.read("sbom.cdx.json"));
});
