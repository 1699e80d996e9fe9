import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { checkout } from "../rig/environment.ts";

const statementsOf = (name) => JSON.parse(readFileSync(join(checkout, `config/iam/${name}.json`), "utf8")).Statement;
const actionsOf = (name) => statementsOf(name).flatMap(({ Action }) => Action);

test("pull requests get no Lambda action, since GetFunction shows environment variables; verify and pull do", () => {
  expect(actionsOf("read-only").filter((action) => /^lambda:|^\*/.test(action))).toEqual([]);
  expect(actionsOf("verify")).toEqual([
    ...actionsOf("read-only"),
    "ecr:GetAuthorizationToken",
    "lambda:GetFunction",
    "lambda:GetAlias",
    "lambda:GetLayerVersion",
    "lambda:ListAliases",
    "lambda:GetProvisionedConcurrencyConfig",
  ]);
});

test("dev adds to publish only what it, invoke and logs call", () => {
  const added = ["lambda:UpdateFunctionCode", "lambda:PublishVersion", "lambda:InvokeFunction", "logs:FilterLogEvents"];
  expect(actionsOf("dev")).toEqual([...actionsOf("publish"), ...added]);
});

test("shift may move aliases and watch them, and may not change code", () => {
  const added = actionsOf("shift").filter((action) => !actionsOf("verify").includes(action));
  expect(added).toEqual([
    "s3:PutObject",
    "lambda:ListVersionsByFunction",
    "lambda:UpdateAlias",
    "lambda:InvokeFunction",
    "cloudwatch:GetMetricData",
    "cloudwatch:DescribeAlarms",
    "logs:FilterLogEvents",
  ]);
});

test("deploy reaches the named function alone, and cannot change its settings", () => {
  const own = statementsOf("deploy").filter(({ Action }) => Action.some((one) => /^lambda:(?!GetLayer)/.test(one)));
  expect(new Set(own.flatMap(({ Resource }) => Resource).map((arn) => arn.split("function:")[1]))).toEqual(
    new Set(["FUNCTION_NAME", "FUNCTION_NAME:*"]),
  );
  expect(actionsOf("deploy").filter((action) => /^lambda:(?!Get|List)/.test(action))).toEqual(
    ["UpdateFunctionCode", "PublishVersion", "UpdateAlias", "InvokeFunction"].map((name) => `lambda:${name}`),
  );
});

test("gc may delete a function's versions, and not the function", () => {
  const deleting = statementsOf("gc").filter(({ Action }) => Action.includes("lambda:DeleteFunction"));
  expect(deleting.map(({ Resource }) => Resource)).toEqual([
    "arn:aws:lambda:REGION:ACCOUNT:function:FUNCTION_PREFIX*:*",
  ]);
});

test.each(["read-only", "verify", "publish", "rollback", "shift", "deploy", "gc"])(
  "%s allows what a HEAD with a checksum needs of a KMS key",
  (name) => {
    expect(actionsOf(name)).toEqual(expect.arrayContaining(["kms:Decrypt", "kms:GenerateDataKey"]));
  },
);
