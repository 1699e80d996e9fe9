// examples/split-repos, with real Terraform on moto. A relay answers the smoke test.

import { cpSync } from "node:fs";
import { join } from "node:path";
import { GetAliasCommand, LambdaClient } from "@aws-sdk/client-lambda";
import { CreateBucketCommand, PutBucketVersioningCommand } from "@aws-sdk/client-s3";
import { expect, onTestFinished, test } from "vitest";
import { checkout } from "../../rig/environment.ts";
import { longTest } from "../../rig/long.ts";
import { Project } from "../../rig/project.ts";
import { startRelay } from "../../rig/relay.ts";
import { createRole } from "../../rig/releases.ts";
import { startMoto } from "../../rig/servers.ts";
import { code } from "../../rig/shop.ts";
import { expectLive, liveFunction, PROVIDER, Terraform } from "../../rig/terraform.ts";
import { invoked } from "../../rig/traffic.ts";

const Bucket = "acme-artifacts";
const DEPLOY = ["deploy", "--yes"];

async function openRepositories() {
  const moto = await startMoto();
  onTestFinished(() => moto.stop());
  await moto.s3.send(new CreateBucketCommand({ Bucket }));
  await moto.s3.send(new PutBucketVersioningCommand({ Bucket, VersioningConfiguration: { Status: "Enabled" } }));
  const relay = await startRelay(moto, (call, forward) =>
    call.url.endsWith("/invocations") ? invoked() : forward(call),
  );
  onTestFinished(() => relay.stop());
  const app = new Project({}, { env: { ...relay.env, LAMBDA_SHIP_STACK: "staging" } });
  const infra = new Project({ "provider.tf": PROVIDER }, { env: { ...moto.env, TF_VAR_stack: "staging" } });
  cpSync(join(checkout, "examples/split-repos/app"), app.dir, { recursive: true });
  cpSync(join(checkout, "examples/split-repos/infra"), infra.dir, { recursive: true });

  /** Requires that requests reach what the pointer has, and resolves to that. */
  const expectServing = async () => {
    const text = await moto.download({ s3_bucket: Bucket, s3_key: "shop/_meta/v1/current/staging.json" });
    const { api, worker } = JSON.parse(text.toString()).lambda_artifacts;
    const alias = new GetAliasCommand({ FunctionName: "shop-api-staging", Name: "live" });
    const { FunctionVersion } = await new LambdaClient(moto.clientConfig).send(alias);
    await expectLive(moto, "shop-api-staging", api);
    await expectLive(moto, `shop-api-staging:${FunctionVersion}`, api);
    await expectLive(moto, "shop-worker-staging", worker);
    return [api.source_code_hash, worker.source_code_hash];
  };
  return { moto, relay, app, infra, terraform: new Terraform(infra), expectServing };
}

test("from nothing through a deploy, both kinds of change, new functions and a rollback, the plan stays empty", async () => {
  const { moto, relay, app, infra, terraform, expectServing } = await openRepositories();
  const expectSettled = async () => (await Promise.all([expectServing(), terraform.expectEmptyPlan()]))[0];

  const [stopped] = await Promise.all([app.json(DEPLOY, { code: 2 }), terraform.init()]);
  expect(stopped.findings.map(({ rule, address }) => `${rule} ${address}`)).toEqual([
    "function-missing shop-api-staging",
    "function-missing shop-worker-staging",
  ]);
  await terraform.apply();
  const first = await app.json(DEPLOY);
  expect(first).toMatchObject({ status: "live", repaired: [], release: stopped.release });
  const firstCode = await expectSettled();

  // The plan of the infrastructure's change is saved before the code changes, and applied after it.
  infra.write({ "main.tf": infra.read("main.tf").replace("timeout       = 10", "timeout       = 20") });
  await terraform.exec("plan", "-input=false", "-out=tfplan");
  const second = await app.write({ "api/app.py": code("api 2"), "worker/app.py": code("worker 2") }).json(DEPLOY);
  expect([second.repaired, second.shift.status]).toEqual([["shop-api-staging", "shop-worker-staging"], "live"]);
  const secondCode = await expectServing();
  expect(secondCode.filter((hash) => firstCode.includes(hash))).toEqual([]);
  await terraform.apply("tfplan");
  expect(await expectServing()).toEqual(secondCode);

  const behind = await app.json(["verify"], { code: 2 });
  expect(behind.functions.find(({ kind }) => kind === "alias").message).toContain("differs in timeout");
  expect(await app.json(DEPLOY)).toMatchObject({ release: second.release, repaired: [], shift: { status: "live" } });
  expect(await expectSettled()).toEqual(secondCode);

  await terraform.apply('-replace=aws_lambda_function.shop["api"]', '-replace=aws_lambda_function.shop["worker"]');
  expect(await expectSettled()).toEqual(secondCode);
  expect((await app.checkout().json(["verify"])).release).toBe(second.release);
  relay.calls.length = 0;
  await app.json(DEPLOY);
  expect(relay.calls.filter(({ method }) => method !== "GET" && method !== "HEAD")).toEqual([]);

  expect(await app.checkout().json(["rollback", "--apply", "--yes"])).toMatchObject({
    status: "live",
    release: first.release,
  });
  expect(await expectSettled()).toEqual(firstCode);
  expect((await liveFunction(moto, "shop-worker-staging")).Configuration.Timeout).toBe(20);
  expect((await app.json(DEPLOY, { code: 2 })).findings.map(({ rule }) => rule)).toEqual(["old-code", "old-code"]);
});

longTest("the Terraform that deploy prints creates the functions, and check finds both ways to spoil it", async () => {
  const { moto, app, infra, terraform, expectServing } = await openRepositories();
  const { stderr } = await app.json(DEPLOY, { code: 2 });
  const printed = /^data "aws_s3_object".*^\}\n/ms.exec(stderr)[0];
  const role = `variable "lambda_role_arn" {\n  default = "${await createRole(moto)}"\n}\n`;
  infra.write({ "main.tf": printed, "role.tf": role });
  await terraform.exec("fmt", "-check", "main.tf");
  await terraform.init();
  await terraform.apply();
  await app.write({ "worker/app.py": code("worker 2") }).json(DEPLOY);
  await expectServing();
  await terraform.expectEmptyPlan();
  expect((await infra.json(["check"])).findings).toEqual([]);

  const spoiled = printed
    .replace("ignore_changes = [s3_bucket, s3_key, s3_object_version, source_code_hash]", "")
    .replace(/source_code_hash +(= local.lambda_artifacts\["worker"\].*)/, "$&\ncode_sha256 $1");
  const { findings } = await infra.write({ "main.tf": spoiled }).json(["check"], { code: 2 });
  expect(findings.map(({ rule, address }) => `${rule} ${address}`)).toEqual([
    "ignored-code aws_lambda_function.shop_worker_staging",
    "deployed-twice aws_lambda_function.shop_api_staging",
  ]);
});

longTest(
  "a function that Terraform gave a placeholder is adopted with the printed lines, and an empty plan",
  async () => {
    const { moto, app, infra, terraform } = await openRepositories();
    const settings = `function_name = "shop-worker-staging"\nrole = "${await createRole(moto)}"\nruntime = "python3.12"\nhandler = "app.handler"\n`;
    const placeholder = 'filename = "dummy.zip"\nlifecycle { ignore_changes = [filename, source_code_hash] }\n';
    const heading = 'resource "aws_lambda_function" "shop_worker_staging" {\n';
    infra.write({ "main.tf": `${heading}${settings}${placeholder}}\n` });
    await infra.exec("zip", ["-q", "dummy.zip", "main.tf"]);
    await terraform.init();
    await terraform.apply();
    const { stderr } = await app.json([...DEPLOY, "worker"]);
    const adopted = /^data "aws_s3_object".*^\}\n/ms.exec(stderr)[0].replace(heading, heading + settings);
    const { findings } = await infra
      .write({ "main.tf": adopted.replace("[filename, ", "[") })
      .json(["check"], { code: 2 });
    expect(findings.map(({ fix }) => fix)).toEqual(["add filename to its lifecycle's ignore_changes"]);
    infra.write({ "main.tf": adopted });
    await terraform.expectEmptyPlan();
  },
);
