import { expect, test } from "vitest";
import { Shop } from "../rig/releases.ts";
import { TFVARS } from "../rig/shop.ts";
import { faultsOf } from "./aliases/support.ts";

/** The start of a shared library for x86_64. */
const NATIVE = {
  content: Buffer.concat([Buffer.from("7f454c4602010100000000000000000003003e00", "hex"), Buffer.alloc(200)]),
};
const lambda = (body) =>
  `resource "aws_lambda_function" "api" {\n  filename = var.lambda_artifacts["api"].filename\n  ${body}\n}\n`;

async function open(files, config = {}) {
  return (await Shop.open({ packages: { api: { source: "api", runtime: "python3.12" } }, ...config })).write(files);
}

test.each([
  [{ runtime: "python3.13" }, { "api/fast.so": NATIVE }, ["aws_lambda_function.api failed"]],
  [{ architecture: "arm64" }, { "api/fast.so": NATIVE }, ["aws_lambda_function.api failed"]],
  [{ runtime: "python3.12", architecture: "x86_64" }, { "api/fast.so": NATIVE }, []],
  [{ runtime: "python3.13", architecture: "arm64" }, {}, []],
])("verify judges a function with %j against the package's files", async (settings, files, faults) => {
  const shop = await open(files);
  await shop.cloud.declare(shop, { api: settings }).buildAndApply({});
  expect(faultsOf(await shop.json(["verify"], { code: faults.length * 2 }))).toEqual(faults);
});

test.each([
  ['runtime = "python3.13"', 'runtime = "python3.12"'],
  ['architectures = ["arm64"]', 'architectures = ["x86_64"]'],
])("build stops at %s beside native code, each time, until the fix is followed", async (wrong, right) => {
  const shop = await open({ "api/fast.so": NATIVE, "main.tf": lambda(wrong) });
  for (const _run of [1, 2]) {
    const { code, fix } = await shop.failure(["build"]);
    expect([code, fix.replace(/ to (\S+),/, ' = "$1"')]).toEqual(["target-mismatch", expect.stringContaining(right)]);
  }
  expect(shop.exists(TFVARS)).toBe(false);
  expect((await shop.write({ "main.tf": lambda(right) }).build()).tfvars).toBe("written");
});

test("build passes plain files on any runtime, until they gain native code", async () => {
  const shop = await open({ "main.tf": lambda('runtime = "python3.13"\narchitectures = ["arm64"]') });
  await shop.build();
  expect((await shop.write({ "api/fast.so": NATIVE }).failure(["build"])).code).toBe("target-mismatch");
});

test.each([
  ["a value that is not literal", lambda('runtime = var.new ? "python3.13" : "python3.12"'), {}],
  ["a function that may not exist", lambda('count = var.number\nruntime = "python3.13"'), {}],
  ["another package's function", lambda('runtime = "python3.13"').replace('["api"]', '["other"]'), {}],
  ["a rule that is ignored", lambda('runtime = "python3.13"'), { check: { ignore: [{ rule: "target-mismatch" }] } }],
])("build does not stop at %s", async (_, main, config) => {
  const shop = await open({ "api/fast.so": NATIVE, "main.tf": main }, config);
  expect((await shop.build()).tfvars).toBe("written");
});
