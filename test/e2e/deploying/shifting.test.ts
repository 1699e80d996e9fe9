// examples/shifting, with real Terraform. moto has the aliases, the metrics and the log; a relay answers the smoke test.

import { cpSync } from "node:fs";
import { join } from "node:path";
import { CloudWatchClient, PutMetricDataCommand } from "@aws-sdk/client-cloudwatch";
import { GetAliasCommand, LambdaClient } from "@aws-sdk/client-lambda";
import { expect, onTestFinished, test } from "vitest";
import { checkout } from "../../rig/environment.ts";
import { Project } from "../../rig/project.ts";
import { startRelay } from "../../rig/relay.ts";
import { startMoto } from "../../rig/servers.ts";
import { code } from "../../rig/shop.ts";
import { PROVIDER, Terraform } from "../../rig/terraform.ts";
import { invoked } from "../../rig/traffic.ts";

const UP = ["up", "--yes"];

test("a good release, a failed smoke test, a failed gate and a killed shift each leave an empty plan", async () => {
  const moto = await startMoto();
  onTestFinished(() => moto.stop());
  let smokeError;
  let onCall;
  const relay = await startRelay(moto, (call, forward) => {
    onCall?.(call);
    return call.url.endsWith("/invocations") ? invoked(smokeError) : forward(call);
  });
  onTestFinished(() => relay.stop());
  const project = new Project({ "provider.tf": PROVIDER }, { env: relay.env });
  cpSync(join(checkout, "examples/shifting"), project.dir, { recursive: true });
  project.write({ "lambda-ship.yaml": project.read("lambda-ship.yaml").replaceAll("5m", "0.1s") });
  const terraform = new Terraform(project);
  const lambda = new LambdaClient(moto.clientConfig);
  const routing = () =>
    Promise.all(
      ["shop-api", "shop-worker"].map(async (FunctionName) => {
        const { FunctionVersion, RoutingConfig } = await lambda.send(
          new GetAliasCommand({ FunctionName, Name: "live" }),
        );
        return [
          FunctionVersion,
          ...Object.entries(RoutingConfig?.AdditionalVersionWeights ?? {}).map((one) => one.join("@")),
        ].join("+");
      }),
    );
  const edit = (version) =>
    project.write({ "api/app.py": code(`api ${version}`), "worker/app.py": code(`worker ${version}`) });
  const expectSettled = async (version) => {
    expect(await routing()).toEqual([version, version]);
    await terraform.expectEmptyPlan();
  };
  await project.json(UP);

  expect((await edit(2).json(UP)).shift.steps.map(({ percent, result }) => `${percent} ${result}`)).toEqual([
    "10 quiet",
    "50 quiet",
    "100 quiet",
  ]);
  await expectSettled("2");

  smokeError = "no such order";
  expect((await edit(3).json(UP, { code: 2 })).shift).toMatchObject({ steps: [], withdrawn: ["api"] });
  await expectSettled("2");

  smokeError = undefined;
  await edit(4).build();
  await terraform.apply();
  const datum = (version, MetricName, Value, minute) => ({
    ...{ MetricName, Value, Timestamp: new Date(Date.now() + minute * 60_000) },
    Dimensions: Object.entries({
      FunctionName: "shop-worker",
      Resource: "shop-worker:live",
      ExecutedVersion: version,
    }).map(([Name, Value]) => ({ Name, Value })),
  });
  // Also for the next minute, in which the step may begin.
  const MetricData = [0, 1].flatMap((minute) => [
    datum("4", "Invocations", 100, minute),
    datum("4", "Errors", 20, minute),
    datum("2", "Invocations", 900, minute),
  ]);
  await new CloudWatchClient({ ...moto.clientConfig, disableRequestCompression: true }).send(
    new PutMetricDataCommand({ Namespace: "AWS/Lambda", MetricData }),
  );
  expect(await project.json(["shift"], { code: 2 })).toMatchObject({
    steps: [{ percent: 10, result: "failed" }],
    withdrawn: ["worker"],
  });
  await expectSettled("2");

  const { child, done } = edit(5).start(UP);
  let halves = 0;
  onCall = ({ method, body, headers }) => {
    if (method === "PUT" && String(body).includes('"5":0.5')) halves++;
    if (halves === 2 && headers["x-amz-target"]?.endsWith("GetMetricData")) child.kill("SIGKILL");
  };
  expect((await done).signal).toBe("SIGKILL");
  onCall = undefined;
  expect(await routing()).toEqual(["2+5@0.5", "2+5@0.5"]);
  expect((await project.ship(["verify"])).stdout).toContain("it is half-shifted: version 5 gets 50%");
  expect((await project.json(["status"])).stacks._default.halfShifted).toMatchObject([
    { percent: 50 },
    { percent: 50 },
  ]);
  expect((await project.json(["shift"])).steps.map(({ percent }) => percent)).toEqual([50, 100]);
  await expectSettled("5");
});
