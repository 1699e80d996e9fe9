import { afterAll, beforeAll, expect, test } from "vitest";
import { Cloud } from "../../rig/cloud.ts";
import { openIn } from "../../rig/engine.ts";
import { Project } from "../../rig/project.ts";
import { startRelay } from "../../rig/relay.ts";
import { startMinio } from "../../rig/servers.ts";

let minio, relay, cloud;
let [inFlight, mostInFlight, delay] = [0, 0, 0];
beforeAll(async () => {
  [minio, cloud] = await Promise.all([startMinio(), Cloud.start()]);
  relay = await startRelay(minio, async (call, forward) => {
    mostInFlight = Math.max(mostInFlight, ++inFlight);
    await new Promise((resolve) => setTimeout(resolve, delay));
    return forward(call).finally(() => inFlight--);
  });
});
afterAll(() => Promise.all([relay.stop(), cloud.stop(), minio.stop()]));

async function openShop(packages, files = {}) {
  const bucket = await minio.createBucket();
  const project = new Project({ "main.tf": "", ...files }, { env: { ...relay.env, ...cloud.env } }).configure({
    store: { bucket, prefix: "shop" },
    terraform: { binary: cloud.binary, workspace: bucket },
    packages,
    stacks: { dev: null, prod: { store: { prefix: "prod" } } },
  });
  return { project, bucket, ship: await openIn(project, { stack: "dev" }) };
}

async function countOf(work) {
  const before = relay.calls.length;
  await work();
  return relay.calls.length - before;
}

test("many packages have many requests in flight, and never more than 128", async () => {
  const names = Array.from({ length: 135 }, (_, index) => `fn${index}`);
  const { ship } = await openShop(
    Object.fromEntries(names.map((name) => [name, { source: { content: name, to: "a" } }])),
  );
  delay = 400;
  await ship.preview();
  delay = 0;
  expect(mostInFlight).toBeGreaterThan(32);
  expect(mostInFlight).toBeLessThanOrEqual(128);
});

test("history adds no requests, whatever has become of the index; gc spends three on a zip", async () => {
  const { project, bucket, ship } = await openShop({ api: { source: "api" } });
  const releases = [];
  const deploy = async (count) => {
    for (let index = 0; index < count; index++) {
      project.write({ "api/app.py": String(releases.length) });
      releases.push((await ship.up({ yes: true })).release);
    }
  };
  const history = async () => (await ship.history()).releases.map(({ id }) => id).reverse();
  const promote = () => ship.promote({ from: "dev", to: "prod" });
  await deploy(30);
  // Three folders, each with a listing, an index and up to eleven records that it lacks; and the rest of the command.
  expect(await countOf(history)).toBeLessThanOrEqual(3 * 13 + 2);
  expect(await countOf(promote)).toBeLessThanOrEqual(3 * 13 + 20);

  // What another version does beside us: it deletes, replaces and adds records, and leaves the index as it is.
  const key = (name) => `shop/_meta/v1/releases/dev/${name}`;
  const record = JSON.parse(await minio.download({ s3_bucket: bucket, s3_key: key(`${releases[1]}.json`) }));
  await minio.delete(bucket, key(`${releases[0]}.json`));
  await minio.put(bucket, key(`${releases[1]}.json`), JSON.stringify({ ...record, commit: "replaced" }));
  expect((await ship.history()).releases.at(-1)).toMatchObject({ id: releases[1], commit: "replaced" });
  await minio.put(bucket, key("index.br"), "damaged");
  expect(await history()).toEqual(releases.slice(1));
  await minio.put(bucket, key(`${releases[0]}.json`), JSON.stringify({ ...record, id: releases[0], time: "2000" }));
  expect((await ship.rollback()).release).toBe(releases.at(-2));
  expect(await countOf(history)).toBeLessThanOrEqual(3 * 13 + 3);

  const limits = { yes: true, keep: 2, olderThanMs: 0, graceMs: 0, liveCheck: false };
  await ship.gc(limits);
  const records = new Set(
    (await minio.versions(bucket, "shop/_meta/"))
      .map(({ Key }) => Key)
      .filter((one) => /releases|deployments|marks/.test(one)),
  );
  let deleted;
  const requests = await countOf(async () => {
    deleted = (await ship.gc(limits)).unreferenced.filter(({ action }) => action === "delete").length;
  });
  expect(deleted).toBeGreaterThan(25);
  expect((requests - records.size) / deleted).toBeLessThanOrEqual(3);
  const left = (await minio.versions(bucket, "shop/")).map(({ Key }) => Key);
  expect(left.filter((one) => one.includes("/marks/") || one === key("index.br"))).toEqual([key("index.br")]);
  expect(left.filter((one) => one.endsWith(".zip"))).toHaveLength(30 - deleted);
});
