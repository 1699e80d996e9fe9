// docs/guides/incident.md, followed with real Terraform on moto. test/deploy/aliases has the many variations.

import { GetAliasCommand, LambdaClient, UpdateAliasCommand } from "@aws-sdk/client-lambda";
import { afterAll, beforeAll, expect, test } from "vitest";
import { longTest } from "../../rig/long.ts";
import { firstExample } from "../../rig/manual.ts";
import { startMoto } from "../../rig/servers.ts";
import { code } from "../../rig/shop.ts";
import { codeFrom, liveFunction, Terraform } from "../../rig/terraform.ts";
import { COMMON, createProject, environment, lambda } from "./scenario.ts";

let moto;
let client;
beforeAll(async () => {
  moto = await startMoto();
  client = new LambdaClient(moto.clientConfig);
});
afterAll(() => moto.stop());

const [SEE, GO_BACK] = firstExample("docs/guides/incident.md").calls;

const alias = (of, name, version, more = "") => `
resource "aws_lambda_alias" "${name}" {
  name             = "${name}"
  function_name    = aws_lambda_function.${of}.function_name
  function_version = ${version}
  ${more}
}`;

/** The configuration of the version that a request to the alias reaches. */
async function reached(FunctionName, Name) {
  const { FunctionVersion } = await client.send(new GetAliasCommand({ FunctionName, Name }));
  return (await liveFunction(moto, `${FunctionName}:${FunctionVersion}`)).Configuration;
}

const moveAlias = (FunctionName, Name, FunctionVersion) =>
  client.send(new UpdateAliasCommand({ FunctionName, Name, FunctionVersion }));

test("the incident page ends an outage for each kind of alias, and for a target that names a version", async () => {
  const configuration = (constant) => `${COMMON}${lambda("api", "publish = true")}
${alias("api", "follows", "aws_lambda_function.api.version")}
${alias("api", "codedeploy", "aws_lambda_function.api.version", "lifecycle { ignore_changes = [function_version] }")}
${alias("api", "constant", `"${constant}"`)}
resource "aws_cloudwatch_event_rule" "hourly" { schedule_expression = "rate(1 hour)" }
resource "aws_cloudwatch_event_target" "api" {
  rule = aws_cloudwatch_event_rule.hourly.name
  arn  = aws_lambda_function.api.qualified_arn
}`;
  const project = await createProject(moto, { "main.tf": configuration(1) });
  const hashes = () =>
    Promise.all(["follows", "codedeploy", "constant"].map(async (name) => (await reached("api", name)).CodeSha256));
  const { release: good } = await project.json(["up", "--yes"]);
  const hash = project.tfvars().api.source_code_hash;

  project.write({ "api/app.py": code("bad"), "main.tf": configuration(2) });
  const bad = await project.json(["up", "--yes"]);
  expect(bad.status).toBe("applied");
  await moveAlias("api", "codedeploy", "2");
  expect(await hashes()).not.toContain(hash);
  expect((await project.json(SEE)).running).toMatchObject({ status: "release", releases: [bad.release] });

  const back = await project.remove("api").json([...GO_BACK, "--yes"], { code: 2 });
  expect(back).toMatchObject({ status: "incomplete", release: good, left: {} });
  expect(back.moved.map(({ arn, version }) => `${arn.split(":").at(-1)} ${version}`).sort()).toEqual([
    "codedeploy 1",
    "follows 1",
  ]);
  expect(back.verification.functions).toContainEqual(
    expect.objectContaining({ kind: "reference", status: "live", actual: hash }),
  );
  expect(back.remaining).toEqual([
    {
      message: expect.stringContaining("aws_lambda_alias.constant still serves the withdrawn code"),
      fix: expect.any(String),
    },
  ]);
  await moveAlias(
    ...(/--function-name (\S+) --name (\S+) --function-version (\d+)/.exec(back.remaining[0].fix).slice(1) as [
      string,
      string,
      string,
    ]),
  );
  expect(await hashes()).toEqual([hash, hash, hash]);
  expect((await project.json(SEE)).running).toMatchObject({ status: "release", releases: [good] });
  expect((await project.json(["verify"])).release).toBe(good);
});

longTest(
  "traffic goes back with broken files and a bad setting, which stays out until its commit is checked out",
  async () => {
    const configuration = (table) =>
      COMMON +
      lambda("shop", `publish = true\n${environment(`{ TABLE = "${table}" }`)}`) +
      alias("shop", "live", "aws_lambda_function.shop.version");
    const project = await createProject(moto, { "main.tf": configuration("orders") });
    const { release: good } = await project.json(["up", "--yes"]);
    const before = await reached("shop", "live");
    await project.write({ "api/app.py": code("bad"), "main.tf": configuration("secret-typo") }).json(["up", "--yes"]);

    const back = await project.write({ "main.tf": "resource {" }).ship([...GO_BACK, "--yes"]);
    expect([back.code, await reached("shop", "live")]).toEqual([2, before]);
    expect(back.stderr).toContain("the earlier version differs in environment.TABLE\n");
    expect(back.stdout + back.stderr).not.toContain("secret-typo");

    const refused = await project.write({ "main.tf": configuration("secret-typo") }).json(["check"], { code: 2 });
    expect(refused.findings.map(({ rule }) => rule)).toEqual(["settings-changed"]);

    const [, command] = /and run lambda-ship (rollback \w+ --apply --all)/.exec(back.stdout);
    const finished = await project.write({ "main.tf": configuration("orders") }).json([...command.split(" "), "--yes"]);
    expect(finished).toMatchObject({ status: "live", release: good });
    expect(await reached("shop", "live")).toMatchObject({
      CodeSha256: before.CodeSha256,
      Environment: before.Environment,
    });
    await new Terraform(project).expectEmptyPlan();
  },
);

longTest("an alias gets its earlier layer back at once, and $LATEST after the plan", async () => {
  const version = "aws_lambda_function.layered.version";
  const main = `${COMMON}${lambda("layered", "publish = true\nlayers = [aws_lambda_layer_version.deps.arn]")}
${alias("layered", "follows", version)}
${alias("layered", "codedeploy", version, "lifecycle { ignore_changes = [function_version] }")}
resource "aws_lambda_layer_version" "deps" {
  layer_name = "deps"
${codeFrom('var.lambda_artifacts["deps"]')}
}`;
  const packages = {
    api: { source: "api", layers: ["deps"] },
    deps: { source: "deps", layer: true, runtime: "python3.12" },
  };
  const project = await createProject(moto, { "main.tf": main, "deps/python/six.py": "" }, { packages });
  const { release: good } = await project.json(["up", "--yes"]);
  const bad = await project.write({ "deps/python/six.py": "# bad" }).json(["up", "--yes"]);
  expect(bad.status).toBe("applied");
  await moveAlias("layered", "codedeploy", "2");

  const back = await project.json([...GO_BACK, "--yes"]);
  expect(back).toMatchObject({
    status: "live",
    release: good,
    repaired: [],
    moved: [{ version: "1" }, { version: "1" }],
  });
  expect((await project.json(SEE)).running).toMatchObject({ status: "release", releases: [good] });
  await new Terraform(project).expectEmptyPlan();
});
