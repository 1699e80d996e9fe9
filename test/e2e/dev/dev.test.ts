import * as logs from "@aws-sdk/client-cloudwatch-logs";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { waitFor } from "../../rig/process.ts";
import { startRelay } from "../../rig/relay.ts";
import { startMoto } from "../../rig/servers.ts";
import { code, createShop } from "../../rig/shop.ts";
import { codeFrom, liveFunction, PROVIDER, ROLE, Terraform, VARIABLE } from "../../rig/terraform.ts";

const lambda = (name, more) => `
resource "aws_lambda_function" "${name}" {
  function_name = "shop-${name}"
  role          = aws_iam_role.lambda.arn
  runtime       = "python3.12"
  handler       = "app.handler"
${codeFrom(`var.lambda_artifacts.${name}`)}
  ${more}
}`;

let moto, project, cloudWatch;
beforeAll(async () => {
  moto = await startMoto();
  cloudWatch = new logs.CloudWatchLogsClient(moto.clientConfig);
  ({ project } = await createShop(moto, { dev: true }));
  const functions = lambda("api", "code_sha256 = var.lambda_artifacts.api.source_code_hash") + lambda("worker", "");
  await project.write({ "main.tf": PROVIDER + ROLE + VARIABLE + functions }).build();
  await new Terraform(project).init();
  await new Terraform(project).apply();
});
afterAll(() => moto.stop());

const hashOf = async (name) => (await liveFunction(moto, `shop-${name}`)).Configuration.CodeSha256;

/** `events` are `[seconds ago, message]`. */
async function log(logGroupName, logStreamName, ...events) {
  await cloudWatch.send(new logs.CreateLogGroupCommand({ logGroupName })).catch(() => {});
  await cloudWatch.send(new logs.CreateLogStreamCommand({ logGroupName, logStreamName })).catch(() => {});
  const logEvents = events.map(([ago, message]) => ({ timestamp: Date.now() - ago * 1000, message }));
  await cloudWatch.send(new logs.PutLogEventsCommand({ logGroupName, logStreamName, logEvents }));
}

function start(args, options = {}) {
  const { child, seen, done } = project.start(args, options);
  onTestFinished(() => child.kill("SIGKILL"));
  const shows = (text) => waitFor(() => child.exitCode !== null || (seen.stdout + seen.stderr).includes(text), text);
  return { child, seen, done, shows };
}

test("logs: a function that never ran, pages, a shared group, and late events", async () => {
  expect((await project.ship(["logs", "api"])).stdout).toContain("shop-api has never run");

  const [own, other] = ["worker", "other"].map((name) => `2026/03/01/shop-${name}[$LATEST]1`);
  await log("shared", own, [3_000, "old"], ...[1, 2, 3, 4, 5].map((number) => [60 - number, `line ${number}`]));
  await log("shared", other, [50, "someone else's"]);
  const relay = await startRelay(moto, async (call, forward) => {
    if (call.method === "GET" && call.url.includes("/functions/")) {
      // moto forgets a function's log group.
      const reply = JSON.parse((await forward(call)).body);
      reply.Configuration.LoggingConfig = { LogGroup: "shared" };
      return { status: 200, headers: {}, body: JSON.stringify(reply) };
    }
    if (!call.headers["x-amz-target"]?.endsWith("FilterLogEvents")) return forward(call);
    const body = JSON.stringify({ ...JSON.parse(call.body), limit: 2 });
    return forward({ ...call, body, headers: { ...call.headers, "content-length": body.length } });
  });
  onTestFinished(() => relay.stop());
  const lines = [1, 2, 3, 4, 5].map((number) => `line ${number}`);
  const { events } = await project.json(["logs", "worker", "--since", "1h"], { env: relay.env });
  expect(events.map(({ message }) => message)).toEqual(["old", ...lines]);

  const following = start(["logs", "worker", "--follow"], { env: relay.env });
  await following.shows("line 5");
  await log("shared", own, [0, "new"]);
  await following.shows("new");
  await log("shared", own.replace("]1", "]2"), [120, "very late"], [5, "late"]);
  await following.shows("very late");
  following.child.kill("SIGINT");
  const { code: exit, stdout } = await following.done;
  const shown = stdout
    .trimEnd()
    .split("\n")
    .map((line) => line.replace(/^.*?\d\d:\d\d:\d\d {2}/, ""));
  expect([exit, shown.toSorted()]).toEqual([130, ["late", ...lines, "new", "very late"]]);
});

test("dev updates on a save and shows the log; killed, and with the edit undone, the next deploy converges", async () => {
  const [state, original] = [project.read("terraform.tfstate"), project.tfvars()];
  const dev = start(["dev"]);
  await dev.shows("Watching");
  expect(dev.seen.stderr).toContain("a plain apply can leave dev's code in shop-worker.");
  project.write({ "api/app.py": code("api 2"), "worker/app.py": code("worker 2") });
  await Promise.all([dev.shows("~ api  api/app.py  live in shop-api"), dev.shows("live in shop-worker")]);
  const { api } = project.tfvars();
  expect([await hashOf("api"), api.s3_key === original.api.s3_key]).toEqual([api.source_code_hash, false]);
  await log("/aws/lambda/shop-api", "2026/03/01/[$LATEST]1", [0, "hello"]);
  await dev.shows("shop-api  hello");
  dev.child.kill("SIGKILL");
  expect([(await dev.done).signal, project.read("terraform.tfstate")]).toEqual(["SIGKILL", state]);

  await project.write({ "api/app.py": code("api 1"), "worker/app.py": code("worker 1") }).build();
  await project.json(["verify"], { code: 2 });
  await new Terraform(project).apply();
  expect(await hashOf("api")).toBe(original.api.source_code_hash);
  await project.json(["up", "--yes"]);
  expect(await hashOf("worker")).toBe(original.worker.source_code_hash);
});
