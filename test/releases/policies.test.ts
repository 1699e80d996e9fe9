import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { checkout } from "../rig/environment.ts";

function actionsOf(name) {
  const { Statement } = JSON.parse(readFileSync(join(checkout, `config/iam/${name}.json`), "utf8"));
  return Statement.flatMap(({ Action }) => Action);
}

test("pull requests get no Lambda action, since GetFunction shows environment variables; verify and pull do", () => {
  expect(actionsOf("read-only").filter((action) => /^lambda:|^\*/.test(action))).toEqual([]);
  expect(actionsOf("verify")).toEqual([
    ...actionsOf("read-only"),
    "ecr:GetAuthorizationToken",
    "lambda:GetFunction",
    "lambda:GetAlias",
    "lambda:GetLayerVersion",
  ]);
});

test("dev adds to publish only what it, invoke and logs call", () => {
  const added = ["lambda:UpdateFunctionCode", "lambda:InvokeFunction", "logs:FilterLogEvents"];
  expect(actionsOf("dev")).toEqual([...actionsOf("publish"), ...added]);
});

test.each(["read-only", "verify", "publish", "gc"])(
  "%s allows what a HEAD with a checksum needs of a KMS key",
  (name) => {
    expect(actionsOf(name)).toEqual(expect.arrayContaining(["kms:Decrypt", "kms:GenerateDataKey"]));
  },
);
