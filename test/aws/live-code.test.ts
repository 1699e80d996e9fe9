import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test, vi } from "vitest";
import { LiveLambda } from "../../src/aws/lambda/live-code.ts";
import { listen } from "../rig/servers.ts";

test.each([
  ["readFunction", "function:api", 20],
  ["readLayer", "layer:deps:1", 72],
])("%s of %s waits %i ms between requests, in each region by itself", async (read, name, gap) => {
  const arrivals = [];
  const server = createServer((_, response) => {
    arrivals.push(performance.now());
    response.end("{}");
  });
  const lambda = new LiveLambda([{ endpoint: `http://127.0.0.1:${await listen(server)}` }]);
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"] });
  onTestFinished(() => {
    vi.useRealTimers();
    server.close();
  });

  const regions = ["eu-west-1", "us-east-1", "us-east-1", "us-east-1"];
  const reads = regions.map((region) => lambda[read](`arn:aws:lambda:${region}:123456789012:${name}`, () => {}));
  for (const count of [2, 3, 4]) {
    while (arrivals.length < count) await once(server, "request");
    await vi.advanceTimersByTimeAsync(gap);
  }
  await Promise.all(reads);
  expect(arrivals).toEqual([0, 0, gap, 2 * gap]);
});

test("throttling is waited out for minutes, and for as long as Retry-After asks", async () => {
  const arrivals = [];
  const server = createServer((_, response) => {
    const headers = { "x-amzn-errortype": "TooManyRequestsException", "retry-after": "10" };
    response.writeHead(arrivals.push(Date.now()) > 12 ? 200 : 429, headers).end("{}");
  });
  const lambda = new LiveLambda([{ endpoint: `http://127.0.0.1:${await listen(server)}` }]);
  const { setTimeout: realTimeout } = globalThis;
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance", "Date"] });
  onTestFinished(() => {
    vi.useRealTimers();
    server.close();
  });

  let code;
  lambda.readFunction("arn:aws:lambda:us-east-1:123456789012:function:api").then(
    (reply) => (code = reply),
    (error) => (code = error),
  );
  while (code === undefined) {
    await new Promise((resolve) => realTimeout(resolve, 2));
    await vi.advanceTimersByTimeAsync(1_000);
  }
  expect([code.hash, arrivals.length]).toEqual(["", 13]);
  expect(Math.min(...arrivals.slice(1).map((time, index) => time - arrivals[index]))).toBeGreaterThanOrEqual(10_000);
});
