import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { json, text } from "node:stream/consumers";
import { afterAll, beforeAll, expect, test } from "vitest";
import { imageArtifact } from "../../src/store/artifact.ts";
import { LocalStore } from "../../src/store/local-store.ts";
import { recordRelease } from "../../src/store/records/releases.ts";
import { Project } from "../rig/project.ts";
import { listen } from "../rig/servers.ts";
import { planJson } from "./check/plans.ts";

// What moto cannot act out: updates in progress, throttling, failures, image digests, and who is asking.

const image = (digit) => `123456789012.dkr.ecr.us-east-1.amazonaws.com/model@sha256:${digit.repeat(64)}`;
const arnOf = (name, region = "us-east-1") => `arn:aws:lambda:${region}:123456789012:function:${name}`;
const failure = (status, type) => ({ status, type });

const layerArn = (name) => `arn:aws:lambda:us-east-1:123456789012:layer:${name}:1`;
const ASSUMED_ROLE = `<AssumeRoleResponse><AssumeRoleResult><Credentials>
  <AccessKeyId>role-key</AccessKeyId><SecretAccessKey>secret</SecretAccessKey><SessionToken>token</SessionToken>
</Credentials></AssumeRoleResult></AssumeRoleResponse>`;

let replies;
/** By the name of a function, layer or role: the access key and region of the last request for it. */
let signatures;
let url;
let updates;
const server = createServer(async (request, response) => {
  const isSts = request.url === "/";
  const target = decodeURIComponent(isSts ? await text(request) : request.url);
  if (target.includes("GetCallerIdentity")) return response.writeHead(403).end();
  const [, name] = /:(?:function:|layer:|role\/)(\w+)/.exec(target);
  signatures[name] = /Credential=([^/]+)\/\d+\/([^/]+)/.exec(request.headers.authorization).slice(1).join(" ");
  if (isSts) return response.end(ASSUMED_ROLE);
  if (request.method === "PUT") updates[name] = await json(request);
  const { status = 200, type = "", ...body } = replies[name].length > 1 ? replies[name].shift() : replies[name][0];
  response
    .writeHead(status, { "content-type": "application/json", "x-amzn-errortype": type })
    .end(JSON.stringify(body));
});
beforeAll(async () => {
  url = `http://127.0.0.1:${await listen(server)}`;
});
afterAll(() => server.close());

/** A workspace whose "Terraform" prints an empty plan, and a state with these functions, given the tfvars entry of a zip. */
async function deployed(functions) {
  const files = {
    "api/app.py": "",
    terraform: { content: '#!/bin/sh\n[ "$1" = plan ] || cat "$1.json"\n', mode: 0o755 },
  };
  const project = new Project(files, { env: { AWS_ENDPOINT_URL: url } });
  await project.configure({ terraform: { binary: "./terraform" }, packages: { api: { source: "api" } } }).build();
  const tfvars = JSON.parse(project.read("lambda-ship.auto.tfvars.json"));
  const { api } = tfvars.lambda_artifacts;
  tfvars.lambda_artifacts.model = { ...api, filename: null, source_code_hash: null, image_uri: image("a") };
  const all = Object.entries(functions(api, { Configuration: { CodeSha256: api.source_code_hash } }));
  const resources = all.map(([name, { state }]) => ({
    mode: "managed",
    type: state.arn?.includes(":layer:") ? "aws_lambda_layer_version" : "aws_lambda_function",
    name,
    instances: [{ attributes: { arn: arnOf(name), ...state } }],
  }));
  replies = Object.fromEntries(all.map(([name, { live }]) => [name, live]));
  signatures = {};
  updates = {};
  return project.write({
    "show.json": planJson([]),
    "state.json": JSON.stringify({ version: 4, resources }),
    "lambda-ship.auto.tfvars.json": JSON.stringify(tfvars),
  });
}

test("verify waits out an update and throttling, asks each function's region, and names each fault", async () => {
  const project = await deployed((state, good) => ({
    updating: { state, live: [{ Configuration: { CodeSha256: "old", LastUpdateStatus: "InProgress" } }, good] },
    throttled: { state, live: [failure(429, "TooManyRequestsException"), good] },
    abroad: { state: { ...state, arn: arnOf("abroad", "ap-south-1") }, live: [good] },
    deleted: { state, live: [failure(404, "ResourceNotFoundException")] },
    failed: { state, live: [{ Configuration: { ...good.Configuration, LastUpdateStatus: "Failed" } }] },
    image: { state: { image_uri: image("a") }, live: [{ Code: { ImageUri: image("a") } }] },
    retagged: {
      state: { image_uri: image("a") },
      live: [{ Code: { ImageUri: "model:hotfix", ResolvedImageUri: image("b") } }],
    },
    older: { state: { image_uri: image("c") }, live: [{ Code: { ImageUri: image("c") } }] },
    layer: { state: { ...state, arn: layerArn("layer") }, live: [{ Content: good.Configuration }] },
    republished: { state: { ...state, arn: layerArn("republished") }, live: [{ Content: { CodeSha256: "other" } }] },
    attached: {
      state: { ...state, layers: [layerArn("layer"), layerArn("not_ours")] },
      live: [{ Configuration: { ...good.Configuration, Layers: [{ Arn: layerArn("layer") }] } }],
    },
    detached: { state: { ...state, layers: [layerArn("layer")] }, live: [good] },
    neighbour: { state: { image_uri: image("e") }, live: [] },
    foreign: { state: { s3_bucket: "b", s3_key: `other-project/api/${"d".repeat(64)}.zip` }, live: [] },
  }));
  const store = new LocalStore(project.path(".lambda-ship/store"));
  await recordRelease(store, null, new Map([["model", imageArtifact(image("c"))]]), async () => ({ commit: null }));
  const { functions, release } = await project.json(["verify"], { code: 2 });
  expect(Object.fromEntries(functions.map(({ address, status }) => [address.split(".")[1], status]))).toEqual({
    updating: "live",
    throttled: "live",
    abroad: "live",
    deleted: "missing",
    failed: "failed",
    image: "live",
    retagged: "drifted",
    older: "not-applied",
    layer: "live",
    republished: "drifted",
    attached: "live",
    detached: "drifted",
  });
  expect(signatures).toMatchObject({ abroad: "rig-access-key ap-south-1", image: "rig-access-key us-east-1" });
  expect(release).toBeNull();
  expect(project.exists(".lambda-ship/store/_meta/v1/deployments")).toBe(false);
});

test("being denied is an error, and neither drift nor a pass", async () => {
  const project = await deployed((state) => ({ api: { state, live: [failure(403, "AccessDeniedException")] } }));
  expect(await project.failure(["verify"])).toMatchObject({
    code: "access-denied",
    message: `access denied: lambda:GetFunction on ${arnOf("api")}`,
  });
});

test("--profile signs the requests to Lambda, or with --role-arn the one that assumes the role", async () => {
  const project = await deployed((state, good) => ({ api: { state, live: [good] } }));
  project.write({ credentials: "[ops]\naws_access_key_id = ops-key\naws_secret_access_key = secret\n" });
  const env = { AWS_SHARED_CREDENTIALS_FILE: project.path("credentials") };
  await project.json(["verify", "--profile", "ops"], { env });
  expect(signatures).toEqual({ api: "ops-key us-east-1" });
  await project.json(["verify", "--profile", "ops", "--role-arn", "arn:aws:iam::123456789012:role/reader"], { env });
  expect(signatures).toEqual({ reader: "ops-key us-east-1", api: "role-key us-east-1" });
});

test("up repairs each function the way that it takes its code, and exits 2 if the repair does not hold", async () => {
  const hotfix = { Configuration: { CodeSha256: "hotfix" } };
  const inS3 = { filename: null, s3_bucket: "replica", s3_key: "api.zip", s3_object_version: "v1" };
  const project = await deployed((state) => ({
    local: { state: { ...state, architectures: ["arm64"] }, live: [hotfix] },
    copied: { state: { ...state, ...inS3, architectures: ["x86_64"] }, live: [hotfix] },
    referenced: {
      state: { ...state, ...inS3, architectures: ["x86_64"] },
      live: [{ ...hotfix, Code: { ResolvedS3Object: { S3Bucket: "replica", S3Key: "hotfix.zip" } } }],
    },
    layer: { state: { ...state, arn: layerArn("layer") }, live: [{ Content: hotfix.Configuration }] },
  }));
  expect(await project.json(["up", "--yes"], { code: 2 })).toMatchObject({ status: "drifted", stages: [] });
  const copied = {
    S3Bucket: "replica",
    S3Key: "api.zip",
    S3ObjectVersion: "v1",
    Architectures: ["x86_64"],
    Publish: false,
  };
  expect(updates).toEqual({
    local: { ZipFile: readFileSync(project.zip("api"), "base64"), Architectures: ["arm64"], Publish: false },
    copied,
    referenced: { ...copied, S3ObjectStorageMode: "REFERENCE" },
  });
});
