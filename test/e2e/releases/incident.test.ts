// An incident from beginning to end, with real Terraform. test/releases has the many variations.

import { GetAliasCommand, LambdaClient } from "@aws-sdk/client-lambda";
import { afterAll, beforeAll, expect } from "vitest";
import { longTest } from "../../rig/long.ts";
import { startMoto } from "../../rig/servers.ts";
import { code, createShop } from "../../rig/shop.ts";
import { codeFrom, liveFunction, PROVIDER, VARIABLE } from "../../rig/terraform.ts";

const TFVARS = "infra/lambda-ship.prod.tfvars.json";
const PROD = ["--stack", "prod"];
let moto;
beforeAll(async () => {
  moto = await startMoto();
});
afterAll(() => moto.stop());

function configuration({ role = "first", smokeTest = "true" } = {}) {
  return `${PROVIDER}${VARIABLE}
variable "team" {}
resource "aws_iam_role" "lambda" {
  name        = "\${var.team}-\${terraform.workspace}"
  description = "${role}"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "lambda.amazonaws.com" } }]
  })
}
resource "aws_lambda_function" "api" {
  function_name = "\${terraform.workspace}-api"
  role          = aws_iam_role.lambda.arn
  runtime       = "python3.12"
  handler       = "app.handler"
  publish       = true
${codeFrom('var.lambda_artifacts["api"]')}
}
resource "aws_lambda_alias" "live" {
  name             = "live"
  function_name    = aws_lambda_function.api.function_name
  function_version = aws_lambda_function.api.version
}
resource "terraform_data" "smoke_test" {
  triggers_replace = [aws_lambda_alias.live.function_version]
  provisioner "local-exec" { command = "${smokeTest}" }
}
`;
}

longTest(
  "a failed deployment, a plain apply and a changed role are each rolled back, and nothing else is touched",
  async () => {
    const { project } = await createShop(moto, {
      packages: { api: { source: "api" } },
      terraform: { dir: "infra", varFiles: ["shared values.tfvars"] },
      stacks: { staging: null, prod: { terraform: { workspace: "prod" } } },
    });
    project.write({ "infra/main.tf": configuration(), "shared values.tfvars": 'team = "shop"' });
    await project.exec(
      "sh",
      ["-c", "terraform init && terraform workspace new prod && terraform workspace select default"],
      { cwd: "infra" },
    );
    const edit = (version) => project.write({ "api/app.py": code(version) });
    const ship = (...args) => project.json([...args, ...PROD]);
    const served = async () => {
      const alias = await new LambdaClient(moto.clientConfig).send(
        new GetAliasCommand({ FunctionName: "prod-api", Name: "live" }),
      );
      const versions = ["prod-api", `prod-api:${alias.FunctionVersion}`];
      return Promise.all(versions.map(async (name) => (await liveFunction(moto, name)).Configuration.CodeSha256));
    };
    const pasteNextStep = ({ stdout }) =>
      project.exec("sh", ["-c", `${/Next: (.*)/.exec(stdout)[1]} -auto-approve -input=false`]);

    // The next step of a promotion reaches prod's workspace, with both var-files.
    const { release: good } = await project.build("--stack", "staging");
    await pasteNextStep(await project.ship(["promote", "--from", "staging", "--to", "prod", "--release", good]));
    const hash = project.tfvars(TFVARS).api.source_code_hash;
    expect(await served()).toEqual([hash, hash]);
    expect((await ship("pull")).release).toBe(good);

    edit("fails").write({ "infra/main.tf": configuration({ smokeTest: "false" }) });
    expect((await project.failure(["up", "--yes", ...PROD])).code).toBe("terraform-failed");
    expect((await ship("history")).releases).toMatchObject([
      { failure: "failed", deployed: true },
      { id: good, deployed: false },
    ]);
    const first = await project.remove("api").json(["rollback", "--apply", "--yes", ...PROD]);
    expect(first).toMatchObject({ status: "live", release: good, left: { "terraform_data.smoke_test": "replace" } });
    expect(first.stages).toEqual([
      { changes: { "aws_lambda_function.api": "update", "aws_lambda_alias.live": "update" } },
    ]);
    expect(await served()).toEqual([hash, hash]);

    edit("plain").write({ "infra/main.tf": configuration() });
    const { release: plain } = await ship("build");
    expect((await project.ship(["verify", ...PROD])).stdout).toContain("1 of 1 function and 1 of 1 alias differ");
    await pasteNextStep(await project.ship(["build", ...PROD]));
    expect(
      (
        await project
          .checkout()
          .remove("infra/main.tf", "api")
          .json(["pull", ...PROD])
      ).release,
    ).toBe(plain);

    // Terraform cannot update the function without its role.
    project.write({ "infra/main.tf": configuration({ role: "unreviewed" }) });
    const second = await ship("rollback", "--apply", "--yes");
    expect(second).toMatchObject({
      status: "live",
      release: good,
      stages: [],
      left: { "aws_iam_role.lambda": "update" },
    });
    expect(await served()).toEqual([hash, hash]);

    const { stages } = await ship("rollback", good, "--apply", "--yes", "--all");
    expect(stages[0].changes).toMatchObject({ "aws_iam_role.lambda": "update" });
    expect((await ship("history")).releases.map(({ rolledBack }) => rolledBack)).toEqual([true, true, false]);
  },
);
