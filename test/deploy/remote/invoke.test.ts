// The real SDK, against a server on loopback that runs the function's zip.
import { readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { runZip } from "../../../src/starts/run/run-zip.ts";
import { functionArn } from "../../rig/cloud.ts";
import { inProcessContext } from "../../rig/context.ts";
import { startRelay } from "../../rig/relay.ts";
import { Shop } from "../../rig/releases.ts";

const HANDLER = `exports.handler = async (event) => {
  console.log("got", event.name);
  if (event.fail) throw new TypeError("no such order");
  await new Promise((resolve) => setTimeout(resolve, event.wait ?? 0));
  return { hello: event.name };
};`;
const REPORT =
  "REPORT RequestId: 1\tDuration: 12.50 ms\tBilled Duration: 13 ms\tMemory Size: 128 MB\tMax Memory Used: 71 MB\t\n";

/** `faults` has an entry for each of the next calls: a reply in place of a run, or "lost" for a run without a reply. */
async function deployed() {
  const shop = await Shop.open();
  await shop.write({ "api/index.js": HANDLER }).up({});
  const [zip, faults, runs] = [readFileSync(shop.zip("api")), [], []];
  const relay = await startRelay({ url: shop.cloud.env.AWS_ENDPOINT_URL_LAMBDA }, async (call, forward, response) => {
    if (!call.url.endsWith("/invocations")) return forward(call);
    const fault = faults.shift();
    if (fault?.status) return { status: fault.status, headers: { "x-amzn-errortype": fault.type }, body: "{}" };
    runs.push(decodeURIComponent(call.url.split("/")[3]));
    if (fault === "lost") return void response.destroy();
    const run = { name: "api", zip, runtime: "nodejs22.x", handler: "index.handler", timeoutSeconds: 60 };
    const { payload, error, log } = await inProcessContext(() => runZip({ ...run, event: String(call.body) }));
    const headers = { "x-amz-executed-version": "$LATEST", "x-amz-log-result": btoa(log + REPORT) };
    return {
      status: 200,
      headers: { ...headers, ...(error && { "x-amz-function-error": "Unhandled" }) },
      body: payload,
    };
  });
  onTestFinished(() => relay.stop());
  shop.env.AWS_ENDPOINT_URL_LAMBDA = relay.url;
  const invoke = (event, args = [], options = {}) =>
    shop.ship(["invoke", "api", "--event", "-", ...args], { input: JSON.stringify(event), ...options });
  return { shop, invoke, faults, runs };
}

test("the result goes to stdout, the log and the report to stderr, and a function's error is exit 2", async () => {
  const { invoke } = await deployed();
  // Longer than any other request may be silent.
  const slow = await invoke({ name: "Ada", wait: 1_500 }, [], { env: { LAMBDA_SHIP_IDLE_TIMEOUT: "1" } });
  expect(slow).toMatchObject({ code: 0, stdout: '{"hello":"Ada"}\n' });
  expect(slow.stderr).toMatch(/got Ada\ndefault-api:\$LATEST ran for 12.5 ms, in 71 of 128 MB.\n$/);
  const failed = await invoke({ fail: true }, ["--json"]);
  expect([failed.code, JSON.parse(failed.stdout)]).toMatchObject([
    2,
    { status: "failed", durationMs: 12.5, usedMb: 71 },
  ]);
  expect(failed.stdout).toContain("no such order");
});

test("a refused call is made again, and one that may have run never is", async () => {
  const { invoke, faults, runs } = await deployed();
  faults.push(
    { status: 429, type: "TooManyRequestsException" },
    "lost",
    { status: 500, type: "ServiceException" },
    "lost",
  );
  for (const _fault of ["lost", 500]) expect((await invoke({})).stderr).toContain("[invoke-unanswered]");
  expect([runs.length, faults]).toEqual([1, ["lost"]]);
});

test("several functions are listed and chosen with --function; a qualifier must exist", async () => {
  const { shop, invoke, faults, runs } = await deployed();
  const arn = functionArn("default", "twin");
  const instances = [{ attributes: { ...shop.tfvars().api, arn } }];
  shop.cloud.otherResources = [{ mode: "managed", type: "aws_lambda_function", name: "twin", instances }];
  shop.cloud.functions.set(arn, "").set(`${arn}:live`, "");
  const error = await shop.failure(["invoke", "api"]);
  expect(error).toMatchObject({
    code: "function-ambiguous",
    detail: expect.stringContaining("aws_lambda_function.twin"),
  });
  expect((await shop.failure(["invoke", "api", "--function", arn, "--qualifier", "9"])).code).toBe("function-missing");
  faults.push("lost", "lost", "lost");
  await invoke({}, ["--function", "default-twin", "--qualifier", "live"]);
  await invoke({}, ["--function", "aws_lambda_function.api"]);
  shop.cloud.hasState = false;
  expect((await invoke({})).stderr).toContain("[state-unread]");
  expect(runs).toEqual([`${arn}:live`, functionArn("default", "api"), functionArn("default", "api")]);
});

test.each([
  ["on Managed Instances", { CapacityProviderConfig: {} }, ({ headers }) => headers["x-amz-log-type"] !== "Tail"],
  ["that is durable", { DurableConfig: { ExecutionTimeout: 600 } }, ({ url }) => url.includes("%24LATEST")],
  ["with tenant isolation", { TenancyConfig: {} }, ({ headers }) => headers["x-amz-tenant-id"] !== undefined],
])("a function %s is called as Lambda demands", async (_, Configuration, isAccepted) => {
  const shop = await Shop.open();
  await shop.up({});
  const relay = await startRelay({ url: shop.cloud.env.AWS_ENDPOINT_URL_LAMBDA }, (call) => {
    if (call.method === "GET") return { status: 200, body: JSON.stringify({ Configuration }) };
    if (isAccepted(call)) return { status: 200, body: "1" };
    return { status: 400, headers: { "x-amzn-errortype": "InvalidParameterValueException" }, body: "{}" };
  });
  onTestFinished(() => relay.stop());
  const env = { AWS_ENDPOINT_URL_LAMBDA: relay.url };
  expect(await shop.json(["invoke", "api"], { env })).toMatchObject({ status: "ok", payload: "1" });
});

test("a function that Lambda cannot start is known not to have run", async () => {
  const { shop, faults } = await deployed();
  faults.push({ status: 502, type: "KMSAccessDeniedException" });
  expect(await shop.failure(["invoke", "api"])).toMatchObject({
    code: "function-unstartable",
    fix: expect.stringContaining("kms:Decrypt"),
  });
});

test("logs names the class of a group whose events cannot be listed", async () => {
  const { shop } = await deployed();
  const body = JSON.stringify({
    __type: "InvalidOperationException",
    message: "This operation is only supported on the Standard log class.",
  });
  const logs = await startRelay({ url: shop.cloud.env.AWS_ENDPOINT_URL_LAMBDA }, () => ({ status: 400, body }));
  onTestFinished(() => logs.stop());
  const env = { AWS_ENDPOINT_URL_CLOUDWATCH_LOGS: logs.url };
  expect(await shop.failure(["logs", "api"], { env })).toMatchObject({
    code: "log-class-unsupported",
    message: expect.stringContaining("Infrequent Access"),
  });
});
