import { randomBytes } from "node:crypto";
import { HeadObjectCommand, ListMultipartUploadsCommand } from "@aws-sdk/client-s3";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { waitFor } from "../../rig/process.ts";
import { isZipDownload, s3Error, startRelay } from "../../rig/relay.ts";
import { startMinio, startMoto } from "../../rig/servers.ts";
import { createShop, TFVARS } from "../../rig/shop.ts";
import { base64Sha256 } from "../../rig/zip.ts";

const servers = {};
const MODEL = randomBytes(18e6);
beforeAll(async () => {
  [servers.MinIO, servers.moto] = await Promise.all([startMinio(), startMoto()]);
});
afterAll(() => Promise.all(Object.values(servers).map((server) => server.stop())));

const isPart = ({ url }) => url.includes("partNumber=");
const isComplete = ({ method, url }) => method === "POST" && url.includes("uploadId=");
const unfinished = async (server, Bucket) =>
  ((await server.s3.send(new ListMultipartUploadsCommand({ Bucket }))).Uploads ?? []).length;

async function largeShop(server, intercept = undefined, config = {}) {
  const { project, bucket } = await createShop(server, config);
  const relay = await startRelay(server, intercept);
  onTestFinished(() => relay.stop());
  Object.assign(project.write({ "api/model.bin": MODEL }).env, relay.env);
  return { project, bucket, relay };
}

async function expectIntact(server, entry) {
  expect(base64Sha256(await server.download(entry))).toBe(entry.source_code_hash);
}

test.each(["MinIO", "moto"])("on %s, a reset costs one part, and a later lookup downloads nothing", async (name) => {
  const server = servers[name];
  let resets = 2;
  const { project, bucket, relay } = await largeShop(server, (call, forward, response) =>
    isPart(call) && resets-- > 0 ? void response.destroy() : forward(call),
  );
  expect((await project.build()).stderr).toMatch(/api: stored [\d.]+ MB of 18.0 MB/);
  expect(relay.calls.filter(isPart)).toHaveLength(3 + 2);
  const { api } = project.tfvars();
  await expectIntact(server, api);
  // An earlier version would take a SHA-256 of the parts for that of another zip.
  const head = await server.s3.send(
    new HeadObjectCommand({ Bucket: bucket, Key: api.s3_key, ChecksumMode: "ENABLED" }),
  );
  expect([head.ChecksumSHA256, head.Metadata["lambda-ship-hash"]]).toEqual([undefined, api.source_code_hash]);

  const other = project.checkout();
  await other.build();
  expect([other.tfvars().api, relay.calls.filter(isZipDownload)]).toEqual([api, []]);
});

test("a conflict while completing an upload starts a new one", async () => {
  const { MinIO: minio } = servers;
  let conflicted;
  const { project, bucket, relay } = await largeShop(minio, (call, forward) => {
    if (isComplete(call)) conflicted ??= call.url;
    return isComplete(call) && call.url === conflicted ? s3Error(409, "ConditionalRequestConflict") : forward(call);
  });
  await project.build();
  await expectIntact(minio, project.tfvars().api);
  expect([relay.calls.filter(isComplete).length, await unfinished(minio, bucket)]).toEqual([2, 0]);
});

test("of two runners that upload at once the first wins, also when a reply is lost", async () => {
  const { MinIO: minio } = servers;
  const arrived = [];
  const { project, bucket } = await largeShop(minio, async (call, forward, response) => {
    if (!isComplete(call) || arrived.length >= 2) return forward(call);
    const place = arrived.push(false);
    await waitFor(() => (place === 1 ? arrived.length === 2 : arrived[0]), "the other runner");
    const reply = await forward(call);
    arrived[place - 1] = true;
    return place === 1 ? void response.destroy() : reply;
  });
  const other = project.checkout();
  await Promise.all([project.build(), other.build()]);
  expect(other.tfvars()).toEqual(project.tfvars());
  expect([(await minio.versions(bucket, "shop/api/")).length, await unfinished(minio, bucket)]).toEqual([1, 0]);
});

test("a failed upload is aborted, and gc aborts one that a kill left", async () => {
  const { moto } = servers;
  let onPart = () => s3Error(400, "InvalidRequest");
  const { project, bucket } = await largeShop(moto, (call, forward) => (isPart(call) ? onPart() : forward(call)));
  expect((await project.failure()).code).toBe("aws-request-failed");
  expect([project.exists(TFVARS), await unfinished(moto, bucket)]).toEqual([false, 0]);

  const { child, done } = project.start(["build"]);
  onPart = () => void child.kill("SIGKILL");
  await done;
  expect(await unfinished(moto, bucket)).toBe(1);
  await project.json(["gc", "--yes", "--no-live-check"]);
  expect(await unfinished(moto, bucket)).toBe(0);
});

test("a policy that denies parts gets one request, and promote resumes a download that breaks", async () => {
  const { MinIO: minio } = servers;
  const ranges = [];
  const intercept = async (call, forward, response) => {
    if (isPart(call)) return s3Error(403, "AccessDenied");
    const reply = await forward(call);
    if (!isZipDownload(call) || reply.body.length < 7e6) return reply;
    ranges.push(call.headers.range !== undefined);
    response.writeHead(reply.status, reply.headers).write(reply.body.subarray(0, 6e6), () => response.destroy());
  };
  const stacks = { dev: null, prod: { store: { prefix: "prod" } } };
  const { project } = await largeShop(minio, intercept, { stacks });
  const { release } = await project.build("--stack", "dev");
  await project.json(["promote", "--from", "dev", "--to", "prod", "--release", release]);
  await expectIntact(minio, project.tfvars("lambda-ship.prod.tfvars.json").api);
  expect(ranges.slice(0, 2)).toEqual([false, true]);
});
