// The first examples of the guides that need S3, taken from their pages. The others are in test/docs/.
import { readFileSync } from "node:fs";
import { CreateFunctionCommand, LambdaClient } from "@aws-sdk/client-lambda";
import { GetObjectCommand } from "@aws-sdk/client-s3";
import { afterAll, beforeAll, expect, test } from "vitest";
import { blocksOf, firstExample, follow, readPage } from "../rig/manual.ts";
import { Project } from "../rig/project.ts";
import { createRole } from "../rig/releases.ts";
import { startMoto } from "../rig/servers.ts";
import { code } from "../rig/shop.ts";
import { expectLive, liveFunction, PROVIDER, ROLE } from "../rig/terraform.ts";

const BUCKET = "acme-artifacts";

let moto;
beforeAll(async () => {
  moto = await startMoto();
});
afterAll(() => moto.stop());

async function projectWith(files) {
  await moto.createBucket({ name: BUCKET });
  return new Project(files, { env: moto.env });
}

test("migrate: from archive_file to a verified deploy, with the edits that the page shows", async () => {
  const [diff] = blocksOf(readPage("docs/guides/migrate.md"), "diff");
  const settings = `  function_name = "api"
  role          = aws_iam_role.lambda.arn
  runtime       = "python3.13"
  handler       = "app.handler"

`;
  const sideOf = (dropped) =>
    diff
      .replace(dropped, "")
      .replace(/^./gm, "")
      .replace(/^resource.*\n/m, `$&${settings}`);
  const project = new Project(
    { "api/app.py": code(1), "infra/main.tf": sideOf(/^\+.*\n/gm), "infra/provider.tf": PROVIDER + ROLE },
    { env: moto.env },
  );
  await project.commit();

  const printed = await follow(project, firstExample("docs/guides/migrate.md").calls);
  expect(project.read("infra/main.tf")).toBe(sideOf(/^-.*\n/gm));
  expect(printed.at(-1)).toContain("is live");
  const { api } = project.tfvars("infra/lambda-ship.auto.tfvars.json");
  expect(api.s3_bucket).toBe(BUCKET);
  await expectLive(moto, "api", api);
});

test("configure", async () => {
  const { yaml, calls } = firstExample("docs/guides/configure.md");
  const project = await projectWith({
    "lambda-ship.yaml": yaml,
    "api/app.py": code(1),
    "worker/app.py": code(2),
    "envs/staging/main.tf": "",
  });
  await follow(project, calls);
  const keys = Object.values(project.tfvars("envs/staging/lambda-ship.auto.tfvars.json")).map((entry) => entry.s3_key);
  expect(keys).toEqual([expect.stringMatching(/^shop\/api\//), expect.stringMatching(/^shop\/worker\//)]);
  expect((await moto.versions(BUCKET)).map(({ Key }) => Key)).toEqual(expect.arrayContaining(keys));
});

test("deploy code without Terraform", async () => {
  const { yaml, calls } = firstExample("docs/guides/deploy-code.md");
  const project = await projectWith({ "lambda-ship.yaml": yaml, "worker/app.py": code(3), "app.py": code(0) });
  await project.exec("zip", ["-q", "placeholder.zip", "app.py"]);
  const FunctionName = "shop-worker-staging";
  const settings = { FunctionName, Role: await createRole(moto), Runtime: "python3.12", Handler: "app.handler" };
  const Code = { ZipFile: readFileSync(project.path("placeholder.zip")) };
  await new LambdaClient(moto.clientConfig).send(new CreateFunctionCommand({ ...settings, Code }));

  await follow(project, calls);
  const [, Key] = /key += "(.*?)"/.exec(readPage("docs/guides/deploy-code.md"));
  const pointer = await moto.s3.send(new GetObjectCommand({ Bucket: BUCKET, Key }));
  const { worker } = JSON.parse(await pointer.Body.transformToString()).lambda_artifacts;
  expect((await liveFunction(moto, FunctionName)).Configuration.CodeSha256).toBe(worker.source_code_hash);
});
