// `deploy` in several regions and accounts, and with images, on moto.

import { CreateRepositoryCommand, ECRClient, PutImageCommand } from "@aws-sdk/client-ecr";
import { CreateFunctionCommand, LambdaClient } from "@aws-sdk/client-lambda";
import { fromTemporaryCredentials } from "@aws-sdk/credential-providers";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { Project } from "../../rig/project.ts";
import { startRelay } from "../../rig/relay.ts";
import { createRole } from "../../rig/releases.ts";
import { startMoto } from "../../rig/servers.ts";
import { code } from "../../rig/shop.ts";
import { expectLive, liveFunction } from "../../rig/terraform.ts";
import { invoked } from "../../rig/traffic.ts";

const DEPLOY = ["deploy", "--yes"];
const EUROPE = "eu-west-1";
const EMPTY_ZIP = Buffer.from(`504b0506${"00".repeat(18)}`, "hex");
let moto;
let Role;
beforeAll(async () => {
  moto = await startMoto();
  Role = await createRole(moto);
});
afterAll(() => moto.stop());

async function createFunction(FunctionName, region, image = undefined) {
  const zip = { Runtime: "python3.12", Handler: "app.handler", Code: { ZipFile: EMPTY_ZIP } };
  const settings = image ? { PackageType: "Image", Code: { ImageUri: image } } : zip;
  const lambda = new LambdaClient({ ...moto.clientConfig, region });
  return (await lambda.send(new CreateFunctionCommand({ FunctionName, Role, ...settings }))).FunctionArn;
}

test("a function in another region gets the zip from that region's bucket, once the printed fix is followed", async () => {
  const relay = await startRelay(moto, (call, forward) =>
    call.url.endsWith("/invocations") ? invoked() : forward(call),
  );
  onTestFinished(() => relay.stop());
  await createFunction("edge", "us-east-1");
  const european = await createFunction("edge", EUROPE);
  const store = { bucket: await moto.createBucket(), prefix: "shop" };
  const app = new Project({ "edge/app.py": code(1) }, { env: relay.env });
  app.configure({ store, packages: { edge: { source: "edge", functions: ["edge", european] } } });
  const [{ fix }] = (await app.json(DEPLOY, { code: 2 })).findings;
  const region = /region: \[(.*?)\]/.exec(fix)[1].split(", ");

  const regions = { [EUROPE]: { bucket: await moto.createBucket({ region: EUROPE }) } };
  app.configure({ store: { ...store, regions }, packages: { edge: { source: "edge", region, functions: ["edge"] } } });
  const { repaired, stderr } = await app.json(DEPLOY);
  expect([repaired, stderr]).toEqual([
    ["edge@us-east-1", `edge@${EUROPE}`],
    expect.stringContaining(`["edge@${EUROPE}"]`),
  ]);
  const pointer = await moto.download({ s3_bucket: store.bucket, s3_key: "shop/_meta/v1/current/_default.json" });
  const entries = JSON.parse(pointer.toString()).lambda_artifacts;
  for (const one of region) await expectLive(moto, "edge", entries[`edge@${one}`], one);
  expect(entries[`edge@${EUROPE}`].s3_bucket).toBe(regions[EUROPE].bucket);

  expect((await app.failure(["invoke", "edge"])).code).toBe("function-ambiguous");
  await app.json(["invoke", "edge", "--function", `edge@${EUROPE}`]);
  expect(decodeURIComponent(relay.calls.at(-1).url)).toContain(`${european}/invocations`);
});

test("an image goes to each region from its replica, and back on a rollback", async () => {
  const push = async (region, imageTag) => {
    const ecr = new ECRClient({ ...moto.clientConfig, region });
    await ecr.send(new CreateRepositoryCommand({ repositoryName: "model" })).catch(() => {});
    const layers = [{ digest: `sha256:${imageTag.at(-1).repeat(64)}`, size: 1 }];
    const imageManifest = JSON.stringify({
      schemaVersion: 2,
      mediaType: "application/vnd.oci.image.manifest.v1+json",
      layers,
    });
    const { image } = await ecr.send(new PutImageCommand({ repositoryName: "model", imageTag, imageManifest }));
    return `123456789012.dkr.ecr.${region}.amazonaws.com/model@${image.imageId.imageDigest}`;
  };
  const regions = ["us-east-1", EUROPE];
  const pushEverywhere = (tag) => Promise.all(regions.map((region) => push(region, tag)));
  const placeholders = await pushEverywhere("v0");
  const functions = await Promise.all(
    regions.map((region, index) => createFunction("model", region, placeholders[index])),
  );
  const running = () =>
    Promise.all(regions.map(async (region) => (await liveFunction(moto, "model", region)).Code.ImageUri));
  const store = { bucket: await moto.createBucket(), prefix: "shop" };
  const app = new Project({}, { env: moto.env });
  const use = (image) => app.configure({ store, packages: { model: { image, functions } } });

  const first = await pushEverywhere("v1");
  await use(first[0]).json(DEPLOY);
  expect(await running()).toEqual(first);
  const { findings } = await use(await push("us-east-1", "v2")).json(DEPLOY, { code: 2 });
  expect([findings[0].fix, await running()]).toEqual([
    expect.stringContaining(`replicate the repository to ${EUROPE}`),
    first,
  ]);
  const replica = await push(EUROPE, "v2");
  await app.json(DEPLOY);
  expect((await running())[1]).toBe(replica);
  await app.json(["rollback", "--apply", "--yes"]);
  expect(await running()).toEqual(first);
});

test("names are looked up in the account of --role-arn, and a stack that was deployed there refuses a namesake", async () => {
  const roleArn = "arn:aws:iam::210987654321:role/deploy";
  const credentials = fromTemporaryCredentials({
    masterCredentials: moto.clientConfig.credentials,
    clientConfig: moto.clientConfig,
    params: { RoleArn: roleArn },
  });
  const namesake = await createFunction("api", "us-east-1");
  const theirRole = await createRole(moto, (await credentials()).accessKeyId);
  const settings = { Role: theirRole, Runtime: "python3.12", Handler: "app.handler", Code: { ZipFile: EMPTY_ZIP } };
  await new LambdaClient({ ...moto.clientConfig, credentials }).send(
    new CreateFunctionCommand({ FunctionName: "api", ...settings }),
  );
  const app = new Project({ "api/app.py": code(1) }, { env: moto.env });
  app.configure({ packages: { api: { source: "api", functions: ["api"] } } });
  const { verification } = await app.json([...DEPLOY, "--role-arn", roleArn]);
  expect(verification.functions).toMatchObject([
    { arn: namesake.replace("123456789012", "210987654321"), status: "live" },
  ]);
  expect((await app.failure(DEPLOY)).code).toBe("foreign-function");
});
