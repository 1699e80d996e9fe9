import { createHash } from "node:crypto";
import * as fs from "node:fs";
import JSZip from "jszip";
import { expect } from "vitest";
import { cliPath } from "../../rig/environment.ts";
import { run } from "../../rig/process.ts";
import { startRelay } from "../../rig/relay.ts";
import { createShop, TFVARS } from "../../rig/shop.ts";
import { base64Sha256 } from "../../rig/zip.ts";
import { NETWORK_FAULTS, startFaultyRelay } from "./network.ts";

const NAMES = ["api", "worker"];
const BUILD = ["build", "--json"];

function seeded(seed) {
  let drawn = 0;
  const bytes = (length) => createHash("shake256", { outputLength: length }).update(`${seed} ${drawn++}`).digest();
  const below = (limit) => bytes(4).readUInt32LE() % limit;
  return { bytes, below, pick: (items) => items[below(items.length)] };
}

/** The digest as docs/store-format.md defines it, computed without the product's code. */
function digestOf(files) {
  const sha256 = (data) => createHash("sha256").update(data).digest("hex");
  const entries = Object.keys(files)
    .sort()
    .map((path) => ({ executable: false, kind: "file", path, sha256: sha256(files[path]), size: files[path].length }));
  return sha256(JSON.stringify({ entries, format: 1 }));
}

function sourceDigest(project, name) {
  return digestOf(
    Object.fromEntries(
      fs.readdirSync(project.path(name)).map((file) => [file, fs.readFileSync(project.path(name, file))]),
    ),
  );
}

/** Requires that each artifact has its hash, and the contents that its key promises. Returns the digests. */
async function auditTfvars({ project, minio }) {
  const digests = [];
  for (const name of NAMES) {
    const entry = project.tfvars()[name];
    const bytes = await minio.download(entry);
    expect(base64Sha256(bytes)).toBe(entry.source_code_hash);
    const { files } = await JSZip.loadAsync(bytes, { checkCRC32: true });
    const contents = await Promise.all(
      Object.entries(files).map(async ([path, file]) => [path, await file.async("nodebuffer")]),
    );
    digests.push(digestOf(Object.fromEntries(contents)));
    expect(entry.s3_key).toBe(`shop/${name}/${digests.at(-1)}.zip`);
  }
  return digests;
}

async function throughRelay({ project }, relay, meanwhile = (_build) => {}) {
  const build = project.start(BUILD, { env: { ...relay.env, LAMBDA_SHIP_IDLE_TIMEOUT: "2" } });
  meanwhile(build);
  return build.done.finally(relay.stop);
}

function inShell({ project }, script, wrapper = []) {
  const [command, ...args] = [...wrapper, "sh", "-c", `${script} && exec node "$0" build --json`, cliPath];
  return run(command, args, project.options());
}

const MOUNT_NAMESPACE = ["unshare", "--map-root-user", "--mount"];

/** Each runs one build under its fault, and calls `count` for every time the fault struck. */
const DISASTERS = {
  ...Object.fromEntries(
    NETWORK_FAULTS.map((name) => [
      name,
      async (world, count) => throughRelay(world, await startFaultyRelay(world.minio, name, world.random, count)),
    ]),
  ),
  "killed at a request": async (world, count) => {
    let left = world.random.below(14);
    let child;
    const relay = await startRelay(world.minio, async (call, forward) => {
      const reply = await forward(call);
      if (left-- === 0 && child.kill("SIGKILL")) count();
      return reply;
    });
    return throughRelay(world, relay, (build) => ({ child } = build));
  },
  "killed at a moment": async ({ project, random, buildMs }, count) => {
    const { child, done } = project.start(BUILD);
    const timer = setTimeout(
      () => child.kill(random.pick(["SIGKILL", "SIGINT", "SIGTERM"])) && count(),
      random.below(buildMs),
    );
    return done.finally(() => clearTimeout(timer));
  },
  "writes cut short": (world, count) => {
    count();
    return inShell(world, `ulimit -f ${world.random.pick([0, 1, 20, 200])}`);
  },
  "disk full": async (world, count) => {
    const mount = `mount -t tmpfs -o size=${4 + world.random.below(100)}k tmpfs .lambda-ship`;
    const [command, ...args] = MOUNT_NAMESPACE;
    const canMount = await run(command, [...args, "sh", "-c", mount], world.project.options()).then(
      ({ code }) => code === 0,
      () => false,
    );
    if (!canMount) return world.project.ship(BUILD);
    count();
    return inShell(world, mount, MOUNT_NAMESPACE);
  },
  "cache corrupted": ({ project, random }, count) => {
    for (const name of fs.readdirSync(project.path(".lambda-ship/cache"), { recursive: true })) {
      const path = project.path(".lambda-ship/cache", name);
      if (!fs.statSync(path).isFile() || random.below(3) === 0) continue;
      const bytes = fs.readFileSync(path);
      if (bytes.length > 0) bytes[random.below(bytes.length)] ^= 0xff;
      fs.writeFileSync(path, random.below(4) === 0 ? bytes.subarray(0, random.below(bytes.length + 1)) : bytes);
      count();
    }
    return project.ship(BUILD);
  },
  "file edited while read": async ({ project, random }, count) => {
    const editor = setInterval(() => project.write({ "api/0.bin": random.bytes(100_000) }), random.pick([2, 40, 400]));
    count();
    return project.ship(BUILD).finally(() => clearInterval(editor));
  },
  "object overwritten": async ({ project, minio, bucket, random }, count) => {
    await minio.put(bucket, random.pick(await minio.versions(bucket)).Key, "overwritten");
    await minio.put(bucket, project.tfvars().worker.s3_key, "overwritten");
    count();
    return project.ship(BUILD);
  },
  "object deleted": async ({ project, minio, bucket, random }, count) => {
    const { Key, VersionId } = random.pick(await minio.versions(bucket));
    await minio.delete(bucket, Key, random.pick([VersionId, undefined]));
    await minio.delete(bucket, project.tfvars().worker.s3_key, project.tfvars().worker.s3_object_version);
    count();
    return project.ship(BUILD);
  },
};

// A build may stop at these. It must get through every other one.
const MAY_FAIL = /expired|corrupted reply|killed|cut short|disk full|edited/;

/** Puts one workspace through every disaster, in an order that `seed` decides, and adds to `counts`. */
export async function runSchedule(minio, seed, counts) {
  const random = seeded(seed);
  const { bucket, project } = await createShop(minio);
  for (const name of NAMES)
    for (let index = 0; index < 10; index++)
      project.write({ [`${name}/${index}.bin`]: random.bytes(20_000).toString("hex") });
  const started = Date.now();
  await project.build();
  const world = { project, minio, bucket, random, buildMs: Date.now() - started };

  const order = Object.keys(DISASTERS)
    .map((name) => [random.below(1e9), name])
    .sort(([a], [b]) => a - b);
  for (const [, name] of order) {
    const context = `seed ${seed}, ${name}`;
    counts[name] ??= { builds: 0, faults: 0, "builds that succeeded": 0 };
    const before = project.read(TFVARS);
    project.write({ [`api/${random.below(12)}.bin`]: random.bytes(30_000) });

    const { code, signal, stdout, stderr } = await DISASTERS[name](world, () => counts[name].faults++);
    counts[name].builds++;
    if (code === 0) counts[name]["builds that succeeded"]++;
    else expect(name, `${context}\n${stderr}`).toMatch(MAY_FAIL);
    if (code !== 0 && signal === null && stdout !== "")
      expect(JSON.parse(stdout).error.code, `${context}\n${stderr}`).not.toBe("internal");
    if (code === 1) expect(project.read(TFVARS), context).toBe(before);

    const digests = await auditTfvars(world);
    const wanted = NAMES.map((pkg) => sourceDigest(project, pkg));
    const isOld = code !== 0 && project.read(TFVARS) === before;
    if (!isOld && name !== "file edited while read") expect(digests, context).toEqual(wanted);

    await project.build();
    expect(await auditTfvars(world), context).toEqual(wanted);
  }
}
