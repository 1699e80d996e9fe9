import * as lambda from "@aws-sdk/client-lambda";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { startRelay } from "../../rig/relay.ts";
import { createRole, markDeployed } from "../../rig/releases.ts";
import { startMoto } from "../../rig/servers.ts";
import { code, createShop } from "../../rig/shop.ts";

const PAGE = 50;
let moto;
beforeAll(async () => {
  moto = await startMoto();
});
afterAll(() => moto.stop());

/** What AWS does and moto does not: pages of 50 functions, and a function that reads its code by reference. */
function likeAws(referenced) {
  return async (call, forward) => {
    const reply = await forward(call);
    const { pathname, searchParams } = new URL(call.url, moto.url);
    if (!pathname.startsWith("/2015-03-31/functions")) return reply;
    const document = JSON.parse(reply.body);
    if (document.Functions) {
      const start = Number(searchParams.get("Marker") ?? 0);
      document.NextMarker = start + PAGE < document.Functions.length ? String(start + PAGE) : undefined;
      document.Functions = document.Functions.sort((a, b) => a.FunctionName.localeCompare(b.FunctionName)).slice(
        start,
        start + PAGE,
      );
    } else if (pathname.endsWith("/filler-0")) {
      document.Code.ResolvedS3Object = {
        S3Bucket: referenced.s3_bucket,
        S3Key: referenced.s3_key,
        S3ObjectVersion: referenced.s3_object_version,
      };
    }
    return { status: reply.status, headers: {}, body: JSON.stringify(document) };
  };
}

test("gc keeps what a function, a version or a layer has, or Lambda reads by reference, past the first 50 functions", async () => {
  const { project } = await createShop(moto, { packages: { api: { source: "api" } } });
  const built = {};
  for (const name of ["function", "version", "layer", "referenced", "garbage", "current"]) {
    built[name] = (await project.write({ "api/app.py": code(name) }).build()).packages.api;
  }
  await markDeployed(project);
  const client = new lambda.LambdaClient(moto.clientConfig);
  const Role = await createRole(moto);
  const zip = async (name) => ({ ZipFile: await moto.download(built[name].artifact) });
  const create = async (FunctionName, name) =>
    client.send(
      new lambda.CreateFunctionCommand({
        FunctionName,
        Role,
        Runtime: "python3.12",
        Handler: "app.handler",
        Code: await zip(name),
      }),
    );
  for (let index = 0; index < PAGE; index++) await create(`filler-${index}`, "current");
  await create("last", "version");
  await client.send(new lambda.PublishVersionCommand({ FunctionName: "last" }));
  await client.send(new lambda.UpdateFunctionCodeCommand({ FunctionName: "last", ...(await zip("function")) }));
  await client.send(new lambda.PublishLayerVersionCommand({ LayerName: "deps", Content: await zip("layer") }));

  const relay = await startRelay(moto, likeAws(built.referenced.artifact));
  onTestFinished(relay.stop);
  const { unreferenced } = await project.json(["gc", "--keep", "1", "--older-than", "0s"], {
    env: { AWS_ENDPOINT_URL_LAMBDA: relay.url },
  });
  expect(unreferenced.map(({ digest }) => digest)).toEqual([built.garbage.digest]);
});
