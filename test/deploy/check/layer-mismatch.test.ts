import { truncateSync } from "node:fs";
import { expect, test } from "vitest";
import { open } from "../../../src/index.ts";
import { Project } from "../../rig/project.ts";
import { change, planJson } from "./plans.ts";

const ARN = "arn:aws:lambda:eu-west-1:123456789012:layer:deps:1";
const MAIN = `resource "aws_lambda_layer_version" "deps" {}
resource "aws_lambda_function" "api" { layers = [aws_lambda_layer_version.deps.arn] }`;

/** Builds, and resolves to a function that checks a plan with these values. Without any, the layer is new. */
async function built(project, defaults = { runtime: "nodejs22.x" }) {
  const packages = { api: { source: "api" }, deps: { source: "deps", layer: true } };
  project.write({ "main.tf": MAIN }).configure({ defaults, packages });
  const use = async (work) => {
    const ship = await open({ cwd: project.dir });
    return work(ship).finally(() => ship.close());
  };
  await use((ship) => ship.build());
  return async (values) => {
    const { api, deps } = project.tfvars();
    const unknown = (name) => (values ? {} : { after_unknown: { [name]: true } });
    const plan = planJson([
      change("aws_lambda_layer_version.deps", "create", { ...deps, arn: values && ARN }, unknown("arn")),
      change("aws_lambda_function.api", "create", { ...api, ...values }, unknown("layers")),
    ]);
    const { findings } = await use((ship) =>
      ship.check({ plan: project.write({ "plan.json": plan }).path("plan.json") }),
    );
    return findings
      .filter(({ rule }) => /^(layer-mismatch|import-missing)$/.test(rule))
      .map(({ rule, message }) => `${rule}: ${message}`);
  };
}

test("an import must be in one of the plan's layers, if all of them are known", async () => {
  const code = 'require("common"); try { require("maybe") } catch {}\nexports.handler = () => require("later")';
  const project = new Project({ "api/index.js": code, "deps/common/index.js": "" });
  const check = await built(project);
  expect(await check()).toEqual([]);
  expect(await check({ layers: [ARN] })).toEqual([]);
  expect(await check({ layers: [] })).toEqual([
    expect.stringMatching(/^import-missing: "index.js" imports "common", .* no layers/),
  ]);
  expect(await check({ layers: [ARN.replace("deps", "vendor")] })).toEqual([]);
  expect(await check({ layers: [], environment: [{ variables: { NODE_PATH: "/mnt/efs" } }] })).toEqual([]);

  await built(project.remove("deps/common").write({ "deps/other/index.js": "" }));
  expect(await check()).toEqual([expect.stringMatching(/^layer-mismatch: .*none of its layers has it/)]);
});

test("so must a Python import", async () => {
  const code = "import boto3, common.db\ndef handler(event, context): pass";
  const project = new Project({ "api/app.py": code, "deps/common/db.py": "" });
  const check = await built(project, { runtime: "python3.13", handler: "app.handler" });
  expect(await check()).toEqual([]);
  expect(await check({ layers: [] })).toEqual([
    expect.stringMatching(/^import-missing: "app.py" imports "common", .* no layers/),
  ]);
});

test("code and the plan's layers together must be within Lambda's limit", { tags: ["slow"] }, async () => {
  const project = new Project({ "api/data": "", "deps/data": "" });
  for (const folder of ["api", "deps"]) truncateSync(project.path(folder, "data"), 140 * 2 ** 20);
  const check = await built(project);
  expect(await check()).toEqual([expect.stringContaining("293.6 MB unzipped")]);
  expect(await check({ layers: [] })).toEqual([]);
});
