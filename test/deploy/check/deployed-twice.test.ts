import { expect, test } from "vitest";
import { change, review } from "./plans.ts";

const F = "aws_lambda_function.f";
const CODE = { function_name: "shop-api", s3_key: `shop/api/${"1".repeat(64)}.zip`, architectures: ["x86_64"] };
const FROM_POINTER = "s3_bucket = local.a\ns3_key = local.b\nsource_code_hash = local.c";
const POINTER = change("data.aws_s3_object.current", "no-op", {
  key: "shop/_meta/v1/current/prod.json",
  body: JSON.stringify({ lambda_artifacts: { api: { s3_key: `shop/api/${"2".repeat(64)}.zip` } } }),
});
const LISTED = { functions: new Map([["api", ["shop-api"]]]), packages: new Map(), wanted: new Map(), buckets: [] };

async function rulesFor(argumentsText, ignored, changes, more = {}) {
  const main = `resource "aws_lambda_function" "f" {\n${argumentsText}\nlifecycle { ignore_changes = ${ignored} }\n}`;
  const { findings } = await review(changes, { files: { "main.tf": main }, ...more });
  return findings.map(({ rule, fix }) => `${rule}: ${fix}`);
}

test.each([
  ["[s3_bucket, s3_key, source_code_hash]", []],
  ["[s3_key, source_code_hash]", []],
  ["all", []],
  ["[s3_bucket, s3_key]", ["deployed-twice: add source_code_hash to its lifecycle's ignore_changes"]],
  ["[]", ["deployed-twice: add s3_bucket, s3_key, source_code_hash to its lifecycle's ignore_changes"]],
])("without a config, code from the pointer with ignore_changes = %s", async (ignored, expected) => {
  expect(await rulesFor(FROM_POINTER, ignored, [POINTER, change(F, "no-op", CODE)])).toEqual(expected);
});

test("a function that takes other code is none of the pointer's business", async () => {
  expect(
    await rulesFor(FROM_POINTER, "[]", [POINTER, change(F, "no-op", { s3_key: CODE.s3_key.replace("api", "other") })]),
  ).toEqual([]);
});

test.each([
  ['s3_key = "placeholder.zip"', "no-op", []],
  ['s3_key = "placeholder.zip"', "update", [expect.stringContaining('or remove functions from the package "api"')]],
  ['s3_key = "api.zip"\nsource_code_hash = local.hash', "no-op", [expect.stringContaining("deployed-twice")]],
])("a function that the config lists, with %j and the action %s", async (text, action, expected) => {
  const before = { ...CODE, s3_key: action === "update" ? "earlier.zip" : CODE.s3_key };
  expect(await rulesFor(text, "[]", [change(F, action, CODE, { before })], { expected: LISTED })).toEqual(expected);
});

test("a new architecture would upload the frozen code, unless the function is replaced", async () => {
  const planned = (action) => [change(F, action, { ...CODE, architectures: ["arm64"] }, { before: CODE })];
  expect(await rulesFor(FROM_POINTER, "all", planned("update"))).toEqual([expect.stringContaining(`-replace=${F}`)]);
  expect(await rulesFor(FROM_POINTER, "all", planned("delete+create"))).toEqual([]);
});

test("a placeholder's filename that is removed while its successors are ignored leaves the function no code", async () => {
  const planned = [change(F, "update", { filename: null, s3_key: null }, { before: { filename: "dummy.zip" } })];
  expect(await rulesFor(FROM_POINTER, "[s3_bucket, s3_key, source_code_hash]", planned)).toEqual([
    "ignored-code: add filename to its lifecycle's ignore_changes",
  ]);
});
