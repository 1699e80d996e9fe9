// Two stacks in two regions, on a faulty network, while gc races build, promote and rollback.
// A long run: FAULT_SCHEDULES=20 npm test -- races
import JSZip from "jszip";
import { afterAll, beforeAll, test } from "vitest";
import { open } from "../../../src/index.ts";
import { baseEnv } from "../../rig/environment.ts";
import { Project } from "../../rig/project.ts";
import { startRelay } from "../../rig/relay.ts";
import { startMinio } from "../../rig/servers.ts";
import { base64Sha256 } from "../../rig/zip.ts";
import { NETWORK_FAULTS } from "./network.ts";
import { seeded } from "./random.ts";

const seeds = Array.from({ length: Number(process.env.FAULT_SCHEDULES ?? 1) }, (_, index) => index + 1);
const ROUNDS = 8;
const STACKS = ["dev", "prod"];
const REGIONS = ["us-east-1", "eu-west-1"];
const FAULTS = Object.entries(NETWORK_FAULTS).filter(([name, { mayStop }]) => !mayStop && !name.includes("stall"));
// Without a grace period, only the marks and tfvars stand between gc and what a command has just chosen.
const GC = { yes: true, keep: 1, olderThanMs: 0, graceMs: 0, liveCheck: false };
const REFUSALS =
  /^(aborted|interrupted|artifact-(missing|collected)|release-unknown|aws-request-failed|endpoint-unreachable|reference-unreadable)$/;

const counts = {};
const count = (what, more = 1) => Object.assign(counts, { [what]: (counts[what] ?? 0) + more });
let minio;
beforeAll(async () => {
  minio = await startMinio();
});
afterAll(() => {
  console.table(counts);
  return minio.stop();
});

async function createWorld(random) {
  const stacks = {};
  for (const name of STACKS) {
    const regions = { [REGIONS[1]]: { bucket: await minio.createBucket() } };
    stacks[name] = { store: { bucket: await minio.createBucket(), prefix: "shop", regions } };
  }
  const packages = { api: { source: "api" }, edge: { source: "edge", region: REGIONS } };
  const project = new Project({ "main.tf": "" }).configure({ terraform: { binary: "false" }, packages, stacks });
  const world = { project, stacks, releases: new Map(), isFaulty: false, faults: 0 };
  world.relay = await startRelay(minio, (call, forward, response) => {
    world.onRequest?.();
    const [name, { on = () => true, hit }] = random.pick(FAULTS);
    if (!world.isFaulty || !on(call) || random.below(100) >= 55) return forward(call);
    count(`fault: ${name}`);
    world.faults++;
    return hit(call, forward, response, random);
  });
  world.ship = await open({ cwd: project.dir, env: { ...baseEnv, ...world.relay.env, AWS_MAX_ATTEMPTS: "8" } });
  return world;
}

/** Every entry must be in its own stack's bucket for its region, intact, and hold the code of `wanted`. */
async function audit({ project, stacks }, stack, wanted, expect) {
  const { bucket, regions } = stacks[stack].store;
  const entries = project.tfvars(`lambda-ship.${stack}.tfvars.json`);
  expect(Object.keys(entries)).toEqual(["api", ...REGIONS.toSorted().map((region) => `edge@${region}`)]);
  const found = {};
  for (const [key, entry] of Object.entries(entries)) {
    const [name, region] = key.split("@");
    const bytes = await minio.download(entry);
    const code = await (await JSZip.loadAsync(bytes)).file("app.py").async("string");
    expect([entry.s3_bucket, base64Sha256(bytes)]).toEqual([regions[region]?.bucket ?? bucket, entry.source_code_hash]);
    expect(found[name] ?? code).toBe(code);
    found[name] = code;
  }
  expect(wanted).toContainEqual(found);
  return found;
}

test.concurrent.for(seeds)(
  "under schedule %i, no stack's tfvars names a wrong or missing zip",
  async (seed, { expect }) => {
    const random = seeded(seed);
    const world = await createWorld(random);
    const { project, ship, releases } = world;
    // Few versions, so that builds often come back to a zip that gc has marked.
    const edit = () => {
      const code = { api: `api ${random.below(4)}`, edge: `edge ${random.below(4)}` };
      project.write({ "api/app.py": code.api, "edge/app.py": code.edge });
      return code;
    };
    let sources = edit();
    const current = {};
    for (const stack of STACKS) {
      releases.set((await ship.build({ stack })).release, sources);
      current[stack] = sources;
    }

    const chooseCommand = (stack) => {
      const [id, code] = random.pick([...releases].slice(-3));
      const name = random.pick(
        stack === "dev" ? ["build", "build", "rollback"] : ["build", "promote", "promote", "rollback"],
      );
      const options = { build: { stack }, rollback: { stack, id }, promote: { from: "dev", to: stack, release: id } }[
        name
      ];
      return { name, options, code: name === "build" ? sources : code };
    };
    const run = async (name, options) => {
      const result = await ship[name](options).catch((error) => {
        expect(error.code, `${name}: ${error.stack}`).toMatch(REFUSALS);
      });
      count(`${name} ${result ? "succeeded" : "stopped"}`);
      return result;
    };

    try {
      for (let round = 0; round < ROUNDS; round++) {
        sources = edit();
        const stop = new AbortController();
        let left = random.below(3) === 0 ? random.below(80) : -1;
        world.onRequest = () => left-- === 0 && count("fault: aborted") && stop.abort();
        world.isFaulty = true;
        const commands = STACKS.map(chooseCommand);
        const collections = STACKS.map(async (stack) => {
          const { unreferenced = [] } = (await run("gc", { ...GC, stack })) ?? {};
          count("zips deleted", unreferenced.filter(({ action }) => action === "delete").length);
        });
        const results = await Promise.all(
          commands.map(({ name, options }) => run(name, { ...options, signal: stop.signal })),
        );
        await Promise.all(collections);
        for (const [index, stack] of STACKS.entries()) {
          const [{ code }, result] = [commands[index], results[index]];
          if (result) releases.set(result.release, code);
          // An abort can come just after tfvars is written.
          const wanted = result ? [code] : [current[stack], ...(stop.signal.aborted ? [code] : [])];
          current[stack] = await audit(world, stack, wanted, expect);
        }
      }
      expect(world.faults).toBeGreaterThan(100);
    } finally {
      await ship.close();
      world.relay.stop();
    }
  },
);
