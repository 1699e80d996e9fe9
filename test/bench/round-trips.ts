import { Cloud } from "../rig/cloud.ts";
import { Project } from "../rig/project.ts";
import { startRelay } from "../rig/relay.ts";
import { startMinio } from "../rig/servers.ts";

/** A round trip ends when no request has come for this long. Slow work of our own can only add to the count. */
const QUIET_MS = 700;
const PROMOTE = ["promote", "--from", "dev", "--to", "prod"];
const RELEASES = 501;

const PACKAGES = {
  FILES: {},
  COMMAND: { build: { use: "command", run: "cp index.js out", output: "out", inputs: ["index.js"] } },
  BUNDLE: { build: "node", runtime: "nodejs22.x", handler: "index.handler" },
};

/** Holds every reply until the client has nothing more to send, and counts how often that happens. */
async function countTrips(minio, project, args) {
  let [trips, held, timer, most] = [0, [], undefined, 0];
  const endTrip = async () => {
    await Promise.allSettled(held.map(({ reply }) => reply));
    if (held.length > 0) trips++;
    most = Math.max(most, held.length);
    clearTimeout(timer);
    for (const { resolve } of held.splice(0)) resolve();
  };
  const relay = await startRelay(minio, (call, forward) => {
    const reply = forward(call);
    const released = new Promise((resolve) => held.push({ reply, resolve }));
    clearTimeout(timer);
    timer = setTimeout(endTrip, QUIET_MS);
    return released.then(() => reply);
  });
  await project.json(args, { env: relay.env }).finally(relay.stop);
  if (most > 128) throw new Error(`${most} requests were in flight`);
  return `${trips} (${relay.calls.length})`;
}

async function withShop(count, settings, work) {
  const [minio, cloud] = await Promise.all([startMinio(), Cloud.start()]);
  const [bucket, prod] = [await minio.createBucket(), await minio.createBucket()];
  const source = (index) => [`functions/fn${index}/index.js`, `exports.handler = () => ${index};`];
  const project = new Project(Object.fromEntries(Array.from({ length: count }, (_, index) => source(index))));
  project.env = { ...minio.env, ...cloud.env };
  project.write({ "main.tf": "" }).configure({
    store: { bucket, prefix: "shop" },
    terraform: { binary: cloud.binary },
    packages: { "{name}": { source: "functions/{name}", ...settings } },
    stacks: { dev: null, prod: { store: { bucket: prod } } },
  });
  return work({ minio, project, bucket }).finally(() => Promise.all([minio.stop(), cloud.stop()]));
}

export function benchRoundTrips(workload) {
  return withShop(200, PACKAGES[workload], async ({ minio, project }) => {
    const count = (...args) => countTrips(minio, project, args);
    const row = { workload, cold: await count("build", "--stack", "dev") };
    row["nothing changed"] = await count("build", "--stack", "dev");
    await project.json(["up", "--yes", "--stack", "dev"]);
    return { ...row, "first promote": await count(...PROMOTE), "promote again": await count(...PROMOTE) };
  });
}

/** The same commands after 2 releases and after 501. The records between the two deployments are copies of the first. */
export function benchHistory() {
  return withShop(20, {}, async ({ minio, project, bucket }) => {
    const count = async (...args) => {
      const relay = await startRelay(minio);
      await project.json(args, { env: relay.env }).finally(relay.stop);
      return relay.calls.length;
    };
    const up = async (version) => {
      project.write({ "functions/fn0/index.js": `// ${version}` });
      return (await project.json(["up", "--yes", "--stack", "dev"])).release;
    };
    const measure = async (releases) => {
      await project.json(PROMOTE);
      return { releases, promote: await count(...PROMOTE), rollback: await count("rollback", "--stack", "dev") };
    };
    const first = await up(1);
    await up(2);
    const rows = [await measure(2)];
    const key = (id) => `shop/_meta/v1/releases/dev/${id}.json`;
    const record = JSON.parse(await minio.download({ s3_bucket: bucket, s3_key: key(first) }));
    for (let number = 4; number < RELEASES; number++) {
      const id = number.toString(16).padStart(12, "0");
      const packages = { ...record.packages, fn0: { ...record.packages.fn0, digest: id.padStart(64, "0"), hash: id } };
      await minio.put(bucket, key(id), JSON.stringify({ ...record, id, packages, time: "2020-01-01T00:00:00.000Z" }));
    }
    await up(3);
    await up(4);
    return [...rows, await measure(RELEASES)];
  });
}
