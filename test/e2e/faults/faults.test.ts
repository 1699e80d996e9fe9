// A long run: FAULT_SCHEDULES=20 npm test -- faults
import { afterAll, beforeAll, expect, test } from "vitest";
import { startMinio } from "../../rig/servers.ts";
import { TFVARS } from "../../rig/shop.ts";
import { DISASTERS } from "./disasters.ts";
import { seeded } from "./random.ts";
import { auditTfvars, createWorld, editSources, sourceDigests } from "./world.ts";

const seeds = Array.from({ length: Number(process.env.FAULT_SCHEDULES ?? 1) }, (_, index) => index + 1);
const MAX_TRIES = 8;
const counts = {};
let minio;
beforeAll(async () => {
  minio = await startMinio();
});
afterAll(() => {
  console.table(counts);
  return minio.stop();
});

async function buildInPeace(world) {
  const started = Date.now();
  await world.project.build();
  world.buildMs = Date.now() - started;
}

async function survive(world, name, { strike, mayStop = false, changesSources = false }) {
  const { project } = world;
  counts[name] ??= { builds: 0, faults: 0, "got through": 0 };
  const before = project.read(TFVARS);
  editSources(world);

  const { code, signal, stdout, stderr } = await strike(world, () => counts[name].faults++);
  const context = `${name}\n${stderr}`;
  counts[name].builds++;
  if (code === 0) counts[name]["got through"]++;
  if (!mayStop) expect(code, context).toBe(0);
  if (code !== 0 && signal === null && stdout !== "")
    expect(JSON.parse(stdout).error?.code, context).not.toBe("internal");
  if (code === 1) expect(project.read(TFVARS), context).toBe(before);

  const digests = await auditTfvars(world);
  const isOld = code !== 0 && project.read(TFVARS) === before;
  if (!isOld && !changesSources) expect(digests, context).toEqual(sourceDigests(world));

  await buildInPeace(world);
  expect(await auditTfvars(world), context).toEqual(sourceDigests(world));
}

test.each(seeds.flatMap((seed) => Object.keys(DISASTERS).map((store) => [seed, store])))(
  "under schedule %i with the %s store, tfvars is old or whole and true, and the next build needs no help",
  async (seed, store) => {
    const world = await createWorld(minio, store, seeded(seed));
    await buildInPeace(world);
    for (const [name, disaster] of world.random.shuffle(Object.entries(DISASTERS[store]))) {
      if (disaster.isPossible === false) continue;
      // A build can end before the fault's moment has come.
      const before = counts[name]?.faults ?? 0;
      for (let tries = 0; tries < MAX_TRIES && (counts[name]?.faults ?? 0) === before; tries++)
        await survive(world, name, disaster);
      expect(counts[name].faults, `"${name}" never struck`).toBeGreaterThan(before);
    }
  },
);

for (const [name, { isPossible }] of Object.entries(DISASTERS.local))
  if (isPossible === false) test.skip(`${name}: this machine does not let the test cause it`);
