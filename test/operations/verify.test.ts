import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { afterAll, beforeAll, expect, test } from "vitest";
import { imageArtifact } from "../../src/store/artifact.ts";
import { LocalStore } from "../../src/store/local-store.ts";
import { recordRelease } from "../../src/store/records/releases.ts";
import { Project } from "../rig/project.ts";
import { listen } from "../rig/servers.ts";
import { planJson } from "../terraform/rules/plans.ts";

// What moto cannot act out: updates in progress, throttling, failures and image digests.

const image = (digit) => `123456789012.dkr.ecr.us-east-1.amazonaws.com/model@sha256:${digit.repeat(64)}`;
const arnOf = (name, region = "us-east-1") => `arn:aws:lambda:${region}:123456789012:function:${name}`;
const failure = (status, type) => ({ status, type });

let replies;
let regions;
let url;
let updates;
const server = createServer(async (request, response) => {
  const [, name] = /:function:(\w+)/.exec(decodeURIComponent(request.url));
  if (request.method === "PUT") updates.push(await json(request));
  regions[name] = /Credential=[^/]+\/\d+\/([^/]+)/.exec(request.headers.authorization)[1];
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
  const instances = all.map(([name, { state }]) => ({ index_key: name, attributes: { arn: arnOf(name), ...state } }));
  const resources = [{ mode: "managed", type: "aws_lambda_function", name: "f", instances }];
  replies = Object.fromEntries(all.map(([name, { live }]) => [name, live]));
  regions = {};
  updates = [];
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
    neighbour: { state: { image_uri: image("e") }, live: [] },
    foreign: { state: { s3_bucket: "b", s3_key: `other-project/api/${"d".repeat(64)}.zip` }, live: [] },
  }));
  const store = new LocalStore(project.path(".lambda-ship/store"));
  await recordRelease(store, null, new Map([["model", imageArtifact(image("c"))]]), async () => null);
  const { functions, release } = await project.json(["verify"], { code: 2 });
  expect(Object.fromEntries(functions.map(({ arn, status }) => [arn.split(":").at(-1), status]))).toEqual({
    updating: "live",
    throttled: "live",
    abroad: "live",
    deleted: "missing",
    failed: "failed",
    image: "live",
    retagged: "drifted",
    older: "not-applied",
  });
  expect(regions).toMatchObject({ abroad: "ap-south-1", image: "us-east-1" });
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

test("up repairs a function from the local store, and exits 2 if the repair does not hold", async () => {
  const hotfix = { Configuration: { CodeSha256: "hotfix" } };
  const project = await deployed((state) => ({
    api: { state: { ...state, architectures: ["arm64"] }, live: [hotfix] },
  }));
  expect(await project.json(["up", "--yes"], { code: 2 })).toMatchObject({ status: "drifted", stages: [] });
  const ZipFile = readFileSync(project.zip("api"), "base64");
  expect(updates).toEqual([{ ZipFile, Architectures: ["arm64"], Publish: false }]);
});
