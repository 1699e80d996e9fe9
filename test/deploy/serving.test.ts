import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { open } from "../../src/index.ts";
import { baseEnv } from "../rig/environment.ts";
import { Project } from "../rig/project.ts";
import { listen } from "../rig/servers.ts";
import { base64Sha256 } from "../rig/zip.ts";
import { change, planJson } from "./check/plans.ts";

// A function can hold the right code and still not serve it. moto acts out none of this.

const ARN = "arn:aws:lambda:us-east-1:123456789012:function:api";
const SIGNED = Buffer.from("signed bytes");

/** The function `api`, in a state that "Terraform" prints and in a Lambda whose replies a test sets by path. */
async function deployed({ hcl = "", values = {}, more = [] } = {}) {
  const [replies, writes, warnings] = [new Map(), [], []];
  const server = createServer(async (request, response) => {
    // STS, which the log asks who deploys.
    if (request.url === "/") return void response.writeHead(403).end();
    const path = decodeURIComponent(request.url.split("?")[0]).replace(/^.*function:/, "");
    if (request.method !== "GET") writes.push([path, JSON.parse(await text(request))]);
    const reply = request.method === "GET" ? replies.get(path) : {};
    if (reply === undefined) response.writeHead(404, { "x-amzn-errortype": "ResourceNotFoundException" }).end();
    else response.end(Buffer.isBuffer(reply) ? reply : JSON.stringify(reply));
  });
  const project = new Project({
    "api/app.py": "",
    "main.tf": hcl,
    "show.json": planJson([]),
    terraform: { content: '#!/bin/sh\necho "$1" >> calls\n[ "$1" = plan ] || cat "$1.json"\n', mode: 0o755 },
  }).configure({ terraform: { binary: "./terraform" }, packages: { api: { source: "api" } } });
  const endpoint = `http://127.0.0.1:${await listen(server)}`;
  const ship = await open({
    cwd: project.dir,
    env: { ...baseEnv, AWS_ENDPOINT_URL: endpoint },
    onEvent: (event) => event.type === "warning" && warnings.push(event.message),
  });
  onTestFinished(async () => {
    await ship.close();
    server.close();
  });
  await ship.build();
  const { api } = project.tfvars();
  const resources = [["aws_lambda_function", { ...api, arn: ARN, version: "2", ...values }], ...more].map(
    ([type, attributes]) => ({ mode: "managed", type, name: "api", instances: [{ attributes }] }),
  );
  project.write({ "state.json": JSON.stringify({ version: 4, resources }) });
  const run = (name, settings = {}) =>
    replies.set(name, { Configuration: { CodeSha256: api.source_code_hash, ...settings } });
  run("api");
  const verdict = async () => (await ship.verify()).functions.at(-1);
  return { project, ship, replies, writes, warnings, run, verdict };
}

test.each([
  ["Inactive", "Idle", "live"],
  ["ActiveNonInvocable", undefined, "live"],
  ["Inactive", "DependencyError", "failed"],
  ["Inactive", "ImageDeleted", "failed"],
  ["Deactivated", undefined, "failed"],
  ["Deleting", undefined, "failed"],
])("a function that is %s (%s) is %s", async (State, StateReasonCode, status) => {
  const { run, verdict } = await deployed();
  run("api", { State, StateReasonCode });
  expect(await verdict()).toMatchObject({ status, message: status === "live" ? null : expect.stringContaining(State) });
});

test("on Managed Instances, $LATEST.PUBLISHED must have the code, and up publishes it", async () => {
  const { run, verdict, ship, writes } = await deployed();
  run("api", { CapacityProviderConfig: {} });
  run("api:$LATEST.PUBLISHED");
  expect((await verdict()).status).toBe("live");
  run("api:$LATEST.PUBLISHED", { CodeSha256: "old" });
  expect(await verdict()).toMatchObject({
    status: "drifted",
    actual: "old",
    message: expect.stringContaining("PUBLISHED"),
  });
  await ship.up({ yes: true });
  expect(writes.at(-1)).toEqual(["api/versions", { PublishTo: "LATEST_PUBLISHED" }]);
});

test("on Managed Instances, dev updates what is served", async () => {
  const { project, run, ship, writes } = await deployed();
  run("api", { FunctionArn: ARN, CapacityProviderConfig: {} });
  run("api:$LATEST.PUBLISHED", { CodeSha256: "old" });
  project.configure({ terraform: { binary: "./terraform" }, packages: { api: { source: "api" } }, dev: true });
  // These replies never change, so dev must find that its publishing has not helped.
  await expect(ship.dev({ once: true })).rejects.toMatchObject({ code: "update-failed" });
  expect(writes).toEqual([["api/versions", { PublishTo: "LATEST_PUBLISHED" }]]);
});

const FOLLOWS = "function_version = aws_lambda_function.api.version\n";
const CANARY = `${FOLLOWS}routing_config { additional_version_weights = { "1" = 0.1 } }`;
const refreshed = (weight) => ({ routing_config: [{ additional_version_weights: { 1: weight } }] });

test.each([
  ["weighted by hand", FOLLOWS, {}, 0.9, "drifted 90%"],
  ["weighted by hand and refreshed", FOLLOWS, refreshed(0.9), 0.9, "drifted 90%"],
  ["pointed at an old version and refreshed", FOLLOWS, { function_version: "1" }, 0, "drifted 100%"],
  ["weighted as declared", CANARY, refreshed(0.1), 0.1, "live 10%"],
  ["weighted more than declared", CANARY, refreshed(0.5), 0.5, "drifted 50%"],
  ["weighted by something else", `${FOLLOWS}lifecycle { ignore_changes = [routing_config] }`, {}, 0.5, "live 50%"],
  [
    "on the newest version, by a condition",
    "function_version = var.pin != null ? var.pin : aws_lambda_function.api.version",
    {},
    0.9,
    "drifted 90%",
  ],
  ["not weighted", FOLLOWS, {}, 0, "live"],
  ["declared to stay on an old version", 'function_version = "1"', { function_version: "1" }, 0, "live"],
])("an alias that is %s", async (_, body, state, weight, expected) => {
  const alias = { arn: `${ARN}:live`, function_version: "2", ...state };
  const { run, replies, verdict, warnings } = await deployed({
    hcl: `resource "aws_lambda_alias" "api" {\n${body}\n}`,
    more: [["aws_lambda_alias", alias]],
  });
  run("api:1", { CodeSha256: "old" });
  run("api:2");
  replies.set("api/aliases/live", {
    FunctionVersion: alias.function_version,
    RoutingConfig: { AdditionalVersionWeights: weight ? { 1: weight } : {} },
  });
  const { status, message } = await verdict();
  expect([status, ...((message ?? warnings.join()).match(/\d+%/) ?? [])].join(" ")).toBe(expected);
});

const environment = (value) => `environment { variables = ${value} }`;

test.each([
  ["written out", environment('{ A = "a" }'), false, "not-applied"],
  ["unknown in every plan", environment("{ A = timestamp() }"), false, "not-applied"],
  ["empty", environment("{}"), false, "live"],
  ["ignored", `${environment('{ A = "a" }')}\nlifecycle { ignore_changes = [environment] }`, false, "live"],
  ["in a variable that a plan finds empty", environment("var.env"), [], "live"],
  ["in a variable that a plan finds set", environment("var.env"), [{}], "not-applied"],
])("a function that lacks a block which is %s", async (_, body, planned, status) => {
  const { project, verdict } = await deployed({ hcl: `resource "aws_lambda_function" "api" {\n${body}\n}` });
  project.write({ "show.json": planJson([change("aws_lambda_function.api", "update", { environment: planned })]) });
  expect((await verdict()).status).toBe(status);
  expect(project.read("calls").includes("plan")).toBe(planned !== false);
});

const SIGNED_CODE = { filename: null, s3_bucket: "signed", s3_key: "job.zip" };
const JOB = ["aws_signer_signing_job", { signed_object: [{ s3: [{ bucket: "signed", key: "job.zip" }] }] }];

test.each([
  ["a job in the state", { values: SIGNED_CODE, more: [JOB] }],
  ["something else", { values: { ...SIGNED_CODE, code_signing_config_arn: "arn:config" } }],
])("code that %s signed is compared with the signed object, and repaired only from it", async (_, state) => {
  const { project, ship, replies, writes, run, verdict } = await deployed(state);
  replies.set("/signed/job.zip", SIGNED);
  expect((await verdict()).status).toBe("drifted");
  await ship.up({ yes: true });
  expect(writes).toEqual([["api/code", { S3Bucket: "signed", S3Key: "job.zip", Architectures: [], Publish: false }]]);

  run("api", { CodeSha256: base64Sha256(SIGNED) });
  const { release } = await ship.verify();
  expect(release).not.toBeNull();
  replies.delete("/signed/job.zip");
  await expect(ship.verify()).rejects.toMatchObject({ code: "artifact-missing" });
  project.remove("terraform");
  expect((await ship.pull()).release).toBe(release);
});
