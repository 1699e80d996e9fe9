import { readFileSync } from "node:fs";
import * as lambda from "@aws-sdk/client-lambda";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { functionArn } from "../../rig/cloud.ts";
import { startRelay } from "../../rig/relay.ts";
import { createRole, Shop } from "../../rig/releases.ts";
import { startMoto } from "../../rig/servers.ts";

const EAGER = ["gc", "--versions", "--yes", "--keep", "2", "--older-than", "0", "--grace", "0"];
let moto;
beforeAll(async () => {
  moto = await startMoto();
});
afterAll(() => moto.stop());

/** What AWS has and moto lacks. `named` gives the ARN of the version that has each. */
function likeAws(named) {
  const json = (status, body, type = "") => ({
    status,
    headers: { "x-amzn-errortype": type },
    body: JSON.stringify(body),
  });
  return (call, forward) => {
    const { pathname, searchParams } = new URL(call.url, moto.url);
    const version = `${decodeURIComponent(pathname.split("/")[3])}:${searchParams.get("Qualifier")}`;
    if (pathname.endsWith("/provisioned-concurrency"))
      return json(200, { ProvisionedConcurrencyConfigs: [{ FunctionArn: named.warm }] });
    if (pathname.includes("/event-source-mappings"))
      return json(
        200,
        searchParams.has("Marker") ? { EventSourceMappings: [{ FunctionArn: named.queue }] } : { NextMarker: "2" },
      );
    if (pathname.endsWith("/policy"))
      return version === named.policy ? json(200, { Policy: "{}" }) : json(404, {}, "ResourceNotFoundException");
    if (call.method === "DELETE" && version === named.refused) return json(409, {}, "ResourceConflictException");
    return forward(call);
  };
}

test("gc --versions deletes only the versions that nothing names, and then their zips", async () => {
  const shop = await Shop.open({ packages: { api: { source: "api" }, edge: { source: "worker" } } });
  const client = new lambda.LambdaClient(moto.clientConfig);
  const [Role, named] = [await createRole(moto), {}];
  const relay = await startRelay(moto, likeAws(named));
  onTestFinished(relay.stop);
  shop.env = { AWS_ENDPOINT_URL_LAMBDA: relay.url, AWS_ENDPOINT_URL_STS: moto.url };
  const publish = async (name, isFirst) => {
    const [FunctionName, ZipFile] = [`default-${name}`, readFileSync(shop.zip(name))];
    const settings = { FunctionName, Role, Runtime: "python3.12", Handler: "app.handler" };
    if (isFirst) await client.send(new lambda.CreateFunctionCommand({ ...settings, Code: { ZipFile } }));
    else await client.send(new lambda.UpdateFunctionCodeCommand({ FunctionName, ZipFile }));
    const { Version } = await client.send(new lambda.PublishVersionCommand({ FunctionName }));
    return `${functionArn("default", name)}:${Version}`;
  };
  const reasons = ["garbage", "alias", "weight", "queue", "warm", "policy", "target", "qualifier", "refused"];
  for (const reason of [...reasons, "previous", "deployed", "highest"]) {
    await shop.buildAndApply({ api: reason, ...(/^(garbage|alias)$/.test(reason) && { worker: reason }) });
    named[reason] = await publish("api", reason === "garbage");
    if (/^(garbage|alias)$/.test(reason)) await publish("edge", reason === "garbage");
    if (/^(previous|deployed)$/.test(reason)) await shop.json(["verify"]);
  }
  const numberOf = (reason) => named[reason].split(":").at(-1);
  const RoutingConfig = { AdditionalVersionWeights: { [numberOf("weight")]: 0.1 } };
  await client.send(
    new lambda.CreateAliasCommand({
      FunctionName: "default-api",
      Name: "old",
      FunctionVersion: numberOf("alias"),
      RoutingConfig,
    }),
  );
  const resource = (type, attributes) => ({ mode: "managed", type, name: "one", instances: [{ attributes }] });
  shop.cloud.otherResources = [
    resource("aws_sfn_state_machine", { definition: JSON.stringify({ Resource: named.target }) }),
    resource("aws_lambda_function_event_invoke_config", {
      function_name: "default-api",
      qualifier: numberOf("qualifier"),
    }),
    resource("aws_cloudfront_distribution", { association: [{ lambda_arn: `${functionArn("default", "edge")}:2` }] }),
  ];
  const actionsOf = async (args) => (await shop.json(args)).versions.map(({ arn, action }) => [arn, action]);

  expect(await actionsOf(["gc", "--versions"])).toEqual([]);
  expect(await actionsOf(EAGER)).toEqual([
    [named.garbage, "mark"],
    [named.refused, "mark"],
  ]);
  shop.cloud.hasState = false;
  expect((await shop.failure(EAGER)).code).toBe("reference-unreadable");
  shop.cloud.hasState = true;
  expect((await shop.ship([...EAGER, "--grace", "1h"])).stdout).toMatch(
    /2 versions marked, within.*\n +default-api:1 /,
  );
  expect(await actionsOf(EAGER)).toEqual([
    [named.garbage, "delete"],
    [named.refused, "keep"],
  ]);
  const { Versions } = await client.send(new lambda.ListVersionsByFunctionCommand({ FunctionName: "default-api" }));
  const left = Object.keys(named).filter((reason) => Versions.some(({ Version }) => Version === numberOf(reason)));
  expect(left).toEqual(Object.keys(named).slice(1));
  expect((await shop.json(EAGER)).unreferenced).toMatchObject([{ name: "api", action: "mark" }]);

  expect((await shop.json(["history", "--log"])).log[0].identity).toMatch(/^arn:aws:\w+::123456789012:/);
});
