import { expect, test } from "vitest";
import { directUpdatesOf } from "../../../src/build/guard/direct-update.ts";
import { functionArn } from "../../rig/cloud.ts";
import { Shop } from "../../rig/releases.ts";

const STACKS = {
  sandbox: { dev: true, terraform: { workspace: "sandbox" } },
  prod: { terraform: { workspace: "prod" } },
};

test("only a stack that says so itself may be changed", async () => {
  const shop = await Shop.open({ dev: true, stacks: STACKS });
  await shop.up({}, "--stack", "prod");
  const error = await shop.edit({ api: 2 }).failure(["dev", "--once", "--stack", "prod"]);
  expect(error).toMatchObject({ code: "not-a-dev-stack", fix: 'choose "sandbox" with --stack' });
  expect((await shop.failure(["dev", "--once", "--stack", "sandbox"])).code).toBe("no-functions");
  expect(shop.cloud.updates).toEqual([]);
});

test("a state that belongs to another stack, or to another account, is refused", async () => {
  const shop = await Shop.open({ stacks: { ...STACKS, sandbox: { dev: true } } });
  await shop.up({}, "--stack", "prod");
  await shop.up({}, "--stack", "sandbox");
  const args = ["dev", "--once", "--stack", "sandbox"];
  const wrongState = await shop.edit({ api: 2 }).failure(args, { env: { TF_WORKSPACE: "prod" } });
  expect(wrongState).toMatchObject({ code: "foreign-function", message: expect.stringContaining('the stack "prod"') });
  expect(shop.cloud.updates).toEqual([]);
  await shop.json(args);
  shop.edit({ api: 3 }).cloud.updates.length = 0;
  shop.cloud.attributes.api = { arn: functionArn("default", "api").replace("123456789012", "210987654321") };
  expect((await shop.failure(args)).message).toContain("deployed to the account 123456789012");
  expect(shop.cloud.updates).toEqual([]);
});

test("it first names the functions, their aliases, and those that a plain apply would not put right", async () => {
  const shop = await Shop.open({ dev: true });
  await shop.up({});
  shop.write({
    "main.tf": 'resource "aws_lambda_function" "api" { code_sha256 = var.lambda_artifacts.api.source_code_hash }',
  });
  const attributes = { arn: `${functionArn("default", "api")}:live`, function_version: "3" };
  shop.cloud.otherResources = [
    { mode: "managed", type: "aws_lambda_alias", name: "live", instances: [{ attributes }] },
  ];
  const { stdout, stderr } = await shop.edit({ api: 2 }).ship(["dev", "--once"]);
  expect(stderr).toContain(`dev will replace the code of:\n  api      ${functionArn("default", "api")}\n  worker `);
  expect(stderr).toContain("default-api is reached through the alias live, which keeps its code");
  expect(stderr).toContain("a plain apply can leave dev's code in default-worker.");
  expect(stdout).toMatch(/^[\d:]{8} {2}~ api {2}live in default-api {2}[\d.]+ s\n1 function updated, 1 unchanged.\n$/);
});

test("a layer, and code for another CPU, wait for up", async () => {
  const shop = await Shop.open({ dev: true });
  await shop.up({});
  const attributes = { ...shop.tfvars().worker, arn: "arn:aws:lambda:us-east-1:123456789012:layer:deps:1" };
  shop.cloud.otherResources = [
    { mode: "managed", type: "aws_lambda_layer_version", name: "deps", instances: [{ attributes }] },
  ];
  shop.cloud.attributes.api = { architectures: ["x86_64"] };
  shop.config.packages.api.architecture = "arm64";
  const { functions } = await shop
    .configure(shop.config)
    .edit({ api: 2, worker: 2 })
    .json(["dev", "--once"], { code: 2 });
  expect(functions.map(({ address, status }) => `${address} ${status}`)).toEqual([
    "aws_lambda_function.api needs-up",
    "aws_lambda_function.worker updated",
    "aws_lambda_layer_version.deps needs-up",
  ]);
});

test("its releases are live for verify and history, kept by gc while they run, and no place to go back to", async () => {
  const shop = await Shop.open({ dev: true });
  const first = await shop.up({});
  await shop.edit({ api: "try 1" }).json(["dev", "--once"]);
  const second = await shop.up({ api: 2 });
  for (const api of ["try 2", "try 3"]) await shop.edit({ api }).json(["dev", "--once"]);
  const { release } = await shop.json(["verify"]);
  const { releases, deployments } = await shop.json(["history"]);
  expect(releases.map(({ id, dev, deployed }) => [id, dev, deployed])).toEqual([
    [release, true, true],
    [second, false, false],
    [first, false, false],
  ]);
  expect(deployments.map((one) => one.release)).toEqual([second, first]);

  expect(await shop.chosenBy("rollback")).toBe(second);
  const { unreferenced } = await shop.json(["gc", "--keep", "2", "--older-than", "0"]);
  expect(unreferenced.map(({ name }) => name)).toEqual(["api", "api"]);
  expect(await shop.chosenBy("rollback", "--apply", "--yes")).toBe(second);
  expect(await shop.chosenBy("rollback")).toBe(first);
});

test("code that dev tried first is an ordinary release once it is deployed", async () => {
  const shop = await Shop.open({ dev: true });
  await shop.up({});
  await shop.edit({ api: 2 }).json(["dev", "--once"]);
  const tried = await shop.up({});
  await shop.up({ api: 3 });
  expect(await shop.chosenBy("rollback")).toBe(tried);
});

test("the guard hears of code that a plain apply would leave in place, until up has passed", async () => {
  const shop = await Shop.open({ dev: true });
  const noted = () => directUpdatesOf({ stateDir: shop.path(".lambda-ship"), stack: null });
  await shop.up({});
  await shop.edit({ api: "debug" }).json(["dev", "--once"]);
  expect(noted()).toEqual(["api"]);
  await shop.up({ api: 1 });
  expect(noted()).toEqual([]);

  shop.write({ "main.tf": 'resource "aws_lambda_function" "api" {\n code_sha256 = var.hash\n}' });
  await shop.edit({ api: "debug" }).json(["dev", "--once"]);
  expect(noted()).toEqual([]);
});
