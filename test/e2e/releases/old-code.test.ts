// Old code in the plans of real Terraform. test/releases has the many variations.

import { LambdaClient, UpdateAliasCommand } from "@aws-sdk/client-lambda";
import { afterAll, beforeAll, expect } from "vitest";
import { longTest } from "../../rig/long.ts";
import { startMoto } from "../../rig/servers.ts";
import { code, createShop, TFVARS } from "../../rig/shop.ts";
import { codeFrom, PROVIDER, ROLE, VARIABLE } from "../../rig/terraform.ts";

let moto;
beforeAll(async () => {
  moto = await startMoto();
});
afterAll(() => moto.stop());

const configuration = (...names) => `${PROVIDER}${ROLE}${VARIABLE}
resource "aws_lambda_function" "each" {
  for_each      = toset(${JSON.stringify(names)})
  function_name = each.key
  role          = aws_iam_role.lambda.arn
  runtime       = "python3.12"
  handler       = "app.handler"
  publish       = true
${codeFrom('var.lambda_artifacts["api"]')}
}
resource "aws_lambda_alias" "live" {
  name             = "live"
  function_name    = aws_lambda_function.each["api"].function_name
  function_version = aws_lambda_function.each["api"].version
}
`;

longTest("a plan undoes neither a new function nor an alias that was moved back by hand", async () => {
  const packages = { api: { source: "api" } };
  const { project, bucket } = await createShop(moto, { packages });
  const findingsOf = async (...args) =>
    (await project.json(args, { code: 2 })).findings.map(({ rule, address }) => `${rule} ${address}`);
  await project.write({ "main.tf": configuration("api"), ".gitignore": ".*\n*.tfvars.json\n*.tfstate*\n" }).commit();
  const { release: good } = await project.json(["up", "--yes"]);
  await project.write({ "api/app.py": code("never deployed") }).build();
  const withoutAdmin = await project.write({ "api/app.py": code("bad") }).commit();
  const newest = await project.write({ "main.tf": configuration("api", "admin") }).commit();
  await project.json(["up", "--yes"]);
  expect((await project.json(["history"])).releases[0].changes.updated).toEqual(["api"]);

  await project.exec("git", ["checkout", "-q", withoutAdmin]);
  expect(await findingsOf("up", "--yes")).toEqual(['old-code aws_lambda_function.each["admin"]']);

  await project.exec("git", ["checkout", "-q", newest]);
  const move = (FunctionVersion) =>
    new LambdaClient(moto.clientConfig).send(
      new UpdateAliasCommand({ FunctionName: "api", Name: "live", FunctionVersion }),
    );
  await move("1");
  // Without the log, as after plain applies, the state's last word on the alias tells.
  const elsewhere = { store: { bucket, prefix: "shop" }, packages, stacks: { other: { output: TFVARS } } };
  await project.configure(elsewhere).build("--stack", "other");
  expect(await findingsOf("check", "--stack", "other")).toEqual(["old-code aws_lambda_alias.live"]);
  expect((await project.json(["rollback"])).release).toBe(good);
});
