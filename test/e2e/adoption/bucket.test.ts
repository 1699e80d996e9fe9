import * as s3 from "@aws-sdk/client-s3";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { Project } from "../../rig/project.ts";
import { s3Error, startRelay } from "../../rig/relay.ts";
import { startMoto } from "../../rig/servers.ts";

let moto;
beforeAll(async () => {
  moto = await startMoto();
});
afterAll(() => moto.stop());

const create = (bucket) => ["init", "--bucket", bucket, "--create-bucket"];

async function encryptionOf(Bucket) {
  const { ServerSideEncryptionConfiguration } = await moto.s3.send(new s3.GetBucketEncryptionCommand({ Bucket }));
  return ServerSideEncryptionConfiguration.Rules[0].ApplyServerSideEncryptionByDefault;
}

test("the bucket is versioned, encrypted, private, and in the provider's region", async () => {
  const Bucket = "acme-artifacts";
  const project = new Project({ "main.tf": 'provider "aws" {\n  region = "eu-west-1"\n}\n' }, { env: moto.env });
  expect((await project.json(create(Bucket))).bucket).toEqual({ name: Bucket, region: "eu-west-1", created: true });

  expect((await moto.s3.send(new s3.GetBucketLocationCommand({ Bucket }))).LocationConstraint).toBe("eu-west-1");
  expect((await moto.s3.send(new s3.GetBucketVersioningCommand({ Bucket }))).Status).toBe("Enabled");
  expect(await encryptionOf(Bucket)).toEqual({ SSEAlgorithm: "AES256" });
  const block = await moto.s3.send(new s3.GetPublicAccessBlockCommand({ Bucket }));
  expect(Object.values(block.PublicAccessBlockConfiguration)).toEqual([true, true, true, true]);
  expect(await project.json(create(Bucket))).toMatchObject({ files: [], bucket: { created: false } });
});

test("a stack's bucket is made from the config, with its key", async () => {
  const stacks = { prod: { store: { bucket: "acme-prod", prefix: "shop", kmsKeyId: "alias/code" } } };
  await new Project({}, { env: moto.env })
    .configure({ packages: {}, stacks })
    .json(["init", "--stack", "prod", "--create-bucket"]);
  expect(await encryptionOf("acme-prod")).toEqual({ SSEAlgorithm: "aws:kms", KMSMasterKeyID: "alias/code" });
});

test("a bucket that exists is not changed, and a failure writes nothing", async () => {
  const Bucket = await moto.createBucket({ versioned: false });
  const project = new Project({}, { env: moto.env });
  expect((await project.failure(create(Bucket))).code).toBe("bucket-not-versioned");
  expect((await moto.s3.send(new s3.GetBucketVersioningCommand({ Bucket }))).Status).toBeUndefined();
  expect((await project.failure(create("s3://acme"))).code).toBe("usage");
  expect(project.exists("lambda-ship.yaml")).toBe(false);
});

test.each([
  ["bucket-name-taken", /^[^?]*$/, s3Error(409, "BucketAlreadyExists"), "choose another"],
  [
    "bucket-incomplete",
    /publicAccessBlock/,
    s3Error(403, "AccessDenied"),
    "(s3:PutBucketPublicAccessBlock, s3:PutEncryptionConfiguration)",
  ],
])("%s says what is left to do, and writes nothing", async (code, refused, reply, fix) => {
  const relay = await startRelay(moto, (call, forward) =>
    call.method === "PUT" && refused.test(call.url) ? reply : forward(call),
  );
  onTestFinished(() => relay.stop());
  const project = new Project({}, { env: relay.env });
  expect(await project.failure(create(code))).toMatchObject({ code, fix: expect.stringContaining(fix) });
  expect(project.exists("lambda-ship.yaml")).toBe(false);
});

test("a bucket that S3 does not show at once is waited for", async () => {
  let misses = 2;
  const relay = await startRelay(moto, (call, forward) =>
    call.method === "PUT" && call.url.includes("versioning") && misses-- > 0
      ? s3Error(404, "NoSuchBucket")
      : forward(call),
  );
  onTestFinished(() => relay.stop());
  await new Project({}, { env: relay.env }).json(create("acme-late"));
  expect((await moto.s3.send(new s3.GetBucketVersioningCommand({ Bucket: "acme-late" }))).Status).toBe("Enabled");
});

test("the hint for a stack's missing bucket makes it in that stack's region", async () => {
  const stacks = { prod: { store: { bucket: "acme-hinted", prefix: "shop", region: "eu-west-1" } } };
  const project = new Project({}, { env: moto.env }).configure({ packages: {}, stacks });
  const { code, fix } = await project.failure(["history", "--stack", "prod"]);
  expect(code).toBe("bucket-missing");
  const { bucket } = await project.json(fix.split("lambda-ship ")[1].split(" "));
  expect(bucket).toEqual({ name: "acme-hinted", region: "eu-west-1", created: true });
});

test.each([
  ["code-123456789012-us-east-1-an", "account-regional"],
  ["code-123456789012-us-east-1", undefined],
])("the bucket %s is created in the namespace %s", async (name, namespace) => {
  const sent = [];
  const relay = await startRelay(moto, (call, forward) => {
    if (call.method === "PUT" && !call.url.includes("?")) sent.push(call.headers["x-amz-bucket-namespace"]);
    return forward(call);
  });
  onTestFinished(() => relay.stop());
  expect((await new Project({}, { env: relay.env }).json(create(name))).bucket.created).toBe(true);
  expect(sent).toEqual([namespace]);
});
