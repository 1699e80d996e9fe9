import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { trafficOf } from "../../../src/workspace/traffic.ts";
import { functionArn } from "../../rig/cloud.ts";
import { checkout } from "../../rig/environment.ts";
import { Project } from "../../rig/project.ts";
import { Shop } from "../../rig/releases.ts";
import { code } from "../../rig/shop.ts";
import { codeFrom, VARIABLE } from "../../rig/terraform.ts";
import { refusal, SHIFTED, Traffic } from "../../rig/traffic.ts";

const traffic = { alias: "live" };
const packages = { api: { source: "api", traffic }, worker: { source: "worker" } };
const summarize = ({ findings }) => findings.map(({ rule, level, address }) => `${rule} ${level} ${address}`);

test.each([
  [{ aliases: { live: "follows" } }, ["aws_lambda_alias.api_live"]],
  [{ aliases: { other: "ignored" } }, ["aws_lambda_function.api"]],
  [{}, ["aws_lambda_function.api", "aws_lambda_function.api"]],
  [SHIFTED, []],
])("check on %j faults %j", async (api, addresses) => {
  const shop = await Shop.open({ packages });
  await shop.cloud.declare(shop, { api, worker: { aliases: { live: "follows" } } }).build();
  const result = await shop.json(["check"], { code: addresses.length > 0 ? 2 : 0 });
  expect(summarize(result)).toEqual(addresses.map((address) => `traffic-setup error ${address}`));
});

test("check warns of triggers that pass the alias by, and refuses to update an alias that is being shifted", async () => {
  const world = await Traffic.open({ steps: [10] });
  const { shop, cloud } = world;
  world.failing["api:2"] = 0.2;
  world.intercept = (operation) =>
    operation === "PUT api:live" && world.routing[0] !== "1" && refusal(403, "AccessDeniedException");
  await shop.edit({ api: 2 }).json(["up", "--yes"], { code: 2 });
  await shop.json(["allow", "api"]);
  await shop.exec(cloud.binary, ["plan", `-out=${shop.path("plan.json")}`]);
  const plan = JSON.parse(shop.read("plan.json"));
  const arn = functionArn("default", "api");
  const add = (type, name, after) =>
    plan.resource_changes.push({
      mode: "managed",
      type,
      name,
      address: `${type}.${name}`,
      change: { actions: ["create"], after },
    });
  add("aws_lambda_event_source_mapping", "direct", { function_name: arn });
  add("aws_lambda_event_source_mapping", "aliased", { function_name: `${arn}:live` });
  add("aws_apigatewayv2_integration", "direct", { integration_uri: `functions/${arn}/invocations` });
  add("aws_cloudwatch_event_target", "namesake", { arn: `${arn}-v2` });
  add("aws_lambda_function_url", "aliased", { function_name: arn, qualifier: "live" });
  plan.resource_changes.find(({ name }) => name === "api_live").change.actions = ["update"];
  const check = (code) => shop.write({ "plan.json": JSON.stringify(plan) }).json(["check", "plan.json"], { code });
  const warnings = ["aws_lambda_event_source_mapping", "aws_apigatewayv2_integration"].map(
    (type) => `alias-bypassed warning ${type}.direct`,
  );
  expect(summarize(await check(2))).toEqual([...warnings, "shift-under-way error aws_lambda_alias.api_live"]);
  world.intercept = undefined;
  await shop.json(["shift", "--abort"], { code: 2 });
  expect(summarize(await check(0))).toEqual(warnings);
});

test.each([
  ["no alias", ""],
  ["an alias", "LIFECYCLE"],
  ["another lifecycle", "lifecycle { create_before_destroy = true }"],
  ["half the list", "lifecycle {\n    ignore_changes = [function_version]\n  }"],
])("init --write prepares a function with %s, once", async (_what, lifecycle) => {
  const lambda = (name) =>
    `resource "aws_lambda_function" "${name}" {\n  function_name = "${name}"\n${codeFrom(`var.lambda_artifacts["${name}"]`)}\n}\n`;
  const alias = `resource "aws_lambda_alias" "own" {\n  name = "live"\n  function_name = aws_lambda_function.api.arn\n  ${lifecycle.replace("LIFECYCLE", "")}\n}\n`;
  const main = [VARIABLE, lambda("api"), lambda("worker"), lifecycle && alias].join("\n");
  const project = new Project({ "api/app.py": code(1), "worker/app.py": code(1), "main.tf": main }).configure({
    packages,
  });
  await project.commit();
  await project.json(["init", "--write"]);
  const written = project.read("main.tf");
  const count = (pattern) => written.match(pattern)?.length;
  expect([count(/publish += true/g), count(/"aws_lambda_alias"/g), count(/lifecycle/g)], written).toEqual([1, 1, 1]);
  expect(/ignore_changes += \[(.*)\]/.exec(written)[1].split(", ").sort()).toEqual([
    "function_version",
    "routing_config",
  ]);
  await project.commit();
  await project.json(["init", "--write"]);
  expect(project.read("main.tf")).toBe(written);
});

test.each([
  [{ traffic: { alias: "live", wait: "5 minutes" } }, "such as 90s or 5m"],
  [{ traffic: { alias: "live", steps: [150] } }, "up to 100"],
  [{ traffic: { steps: [10] } }, "traffic.alias is missing"],
  [{ traffic, layer: true }, "is a layer"],
  [{ traffic: { alias: "live", smoke: "gone.json" } }, "there is no file"],
])("%j is refused before any change", async (api, message) => {
  const shop = await Shop.open({ packages: { api: { source: "api", ...api } } });
  expect([(await shop.failure(["up", "--yes"])).message, shop.cloud.serial]).toEqual([
    expect.stringContaining(message),
    0,
  ]);
});

test("a stack's traffic merges over that of the packages which have one", () => {
  const config = {
    packages: { ...packages, api: { traffic: { ...traffic, steps: [10], alarms: ["5xx"] } } },
    stacks: { staging: { traffic: { steps: [], wait: "0s" } } },
  };
  expect(trafficOf({ config, stack: "staging" }, "api")).toMatchObject({ steps: [], waitMs: 0, alarms: ["5xx"] });
  expect(trafficOf({ config, stack: null }, "api")).toMatchObject({ steps: [10], waitMs: 300_000 });
  expect(trafficOf({ config, stack: "staging" }, "worker")).toBeUndefined();
});

test("init --write finds the example's aliases, and writes them for each instance where they are missing", async () => {
  const project = new Project();
  cpSync(join(checkout, "examples/shifting"), project.dir, { recursive: true });
  const example = project.read("main.tf");
  const aliasesIn = (text) => text.slice(text.indexOf('resource "aws_lambda_alias"'));
  for (const [main, name] of [
    [example, "live"],
    [example.slice(0, example.indexOf("\n# Point")), "shop_live"],
  ]) {
    await project.write({ "main.tf": main }).commit();
    await project.json(["init", "--write"]);
    expect(aliasesIn(project.read("main.tf"))).toBe(aliasesIn(example).replace('"live" {', `"${name}" {`));
  }
});
