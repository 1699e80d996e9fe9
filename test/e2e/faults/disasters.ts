import { spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { cliPath } from "../../rig/environment.ts";
import { run } from "../../rig/process.ts";
import { startRelay } from "../../rig/relay.ts";
import { TFVARS } from "../../rig/shop.ts";
import { NETWORK_FAULTS, startFaultyRelay } from "./network.ts";

const BUILD = ["build", "--json"];
const MOUNT_NAMESPACE = ["unshare", "--map-root-user", "--mount"];

async function throughRelay({ project }, relay, meanwhile = (_build) => {}) {
  const build = project.start(BUILD, { env: { ...relay.env, LAMBDA_SHIP_IDLE_TIMEOUT: "2" } });
  meanwhile(build);
  return build.done.finally(relay.stop);
}

function inShell({ project }, script, wrapper = []) {
  const [command, ...args] = [...wrapper, "sh", "-c", `${script} && exec node "$0" build --json`, cliPath];
  return run(command, args, project.options());
}

async function cutShort(world, blocks, count) {
  const ending = await inShell(world, `ulimit -f ${blocks}`);
  if (ending.signal === "SIGXFSZ" || /EFBIG/.test(ending.stderr)) count();
  return ending;
}

/** Whether this user may mount a small file system of its own. Many containers forbid it. */
function canMount() {
  const [command, ...args] = MOUNT_NAMESPACE;
  return spawnSync(command, [...args, "mount", "-t", "tmpfs", "tmpfs", tmpdir()]).status === 0;
}

function killedAtAMoment({ project, random, buildMs }, count) {
  const { child, done } = project.start(BUILD);
  const signal = random.pick(["SIGKILL", "SIGINT", "SIGTERM"]);
  // The first third of a build is start-up, where there is nothing to damage.
  const timer = setTimeout(() => child.kill(signal) && count(), (buildMs * (30 + random.below(70))) / 100);
  return done.finally(() => clearTimeout(timer));
}

function filesBelow(folder) {
  const paths = fs.readdirSync(folder, { recursive: true }).map((name) => `${folder}/${name}`);
  return paths.filter((path) => fs.statSync(path).isFile()).sort();
}

function damage(paths, random, count) {
  for (const path of paths) {
    if (random.below(3) === 0) continue;
    const bytes = fs.readFileSync(path);
    if (bytes.length > 0) bytes[random.below(bytes.length)] ^= 0xff;
    fs.writeFileSync(path, random.below(4) === 0 ? bytes.subarray(0, random.below(bytes.length + 1)) : bytes);
    count();
  }
}

// Each `strike` runs one build under its fault, and calls `count` for every time that the fault struck. A build must
// get through, unless the fault `mayStop` it.

const ON_THE_MACHINE = {
  "killed at a moment": { mayStop: true, strike: killedAtAMoment },
  "a second build is killed": {
    async strike(world, count) {
      return (await Promise.all([world.project.ship(BUILD), killedAtAMoment(world, count)]))[0];
    },
  },
  "writes cut short": {
    mayStop: true,
    strike: (world, count) => cutShort(world, world.random.pick([0, 1, 20, 200]), count),
  },
  "write of tfvars cut short": {
    mayStop: true,
    async strike(world, count) {
      // After this, the same build has nothing left to write but tfvars.
      const before = world.project.read(TFVARS);
      await world.project.build();
      world.project.write({ [TFVARS]: before });
      return cutShort(world, 1, count);
    },
  },
  "disk full": {
    mayStop: true,
    isPossible: canMount(),
    strike(world, count) {
      count();
      // Smaller than the zip that a build keeps there.
      const size = 4 + world.random.below(60);
      return inShell(world, `mount -t tmpfs -o size=${size}k tmpfs .lambda-ship/cache`, MOUNT_NAMESPACE);
    },
  },
  "cache corrupted": {
    strike({ project, random }, count) {
      damage(filesBelow(project.path(".lambda-ship/cache")), random, count);
      return project.ship(BUILD);
    },
  },
  "file edited while read": {
    mayStop: true,
    changesSources: true,
    strike({ project, random }, count) {
      let edits = 0;
      const edit = () => {
        project.write({ "api/0.bin": random.bytes(100_000) });
        if (++edits === 2) count();
      };
      const editor = setInterval(edit, random.pick([2, 10, 40]));
      return project.ship(BUILD).finally(() => clearInterval(editor));
    },
  },
};

const IN_THE_LOCAL_STORE = {
  "stored files corrupted": {
    strike({ project, random }, count) {
      damage(filesBelow(project.path(".lambda-ship/store")), random, count);
      return project.ship(BUILD);
    },
  },
  "stored files deleted": {
    strike({ project, random }, count) {
      for (const path of filesBelow(project.path(".lambda-ship/store")).filter(() => random.below(2) === 0)) {
        fs.rmSync(path);
        count();
      }
      return project.ship(BUILD);
    },
  },
};

const IN_S3 = {
  ...Object.fromEntries(
    Object.entries(NETWORK_FAULTS).map(([name, fault]) => [
      name,
      {
        mayStop: fault.mayStop,
        strike: async (world, count) =>
          throughRelay(world, await startFaultyRelay(world.minio, fault, world.random, count)),
      },
    ]),
  ),
  "killed at a request": {
    mayStop: true,
    async strike(world, count) {
      let left = world.random.below(14);
      let child;
      const relay = await startRelay(world.minio, async (call, forward) => {
        const reply = await forward(call);
        if (left-- === 0 && child.kill("SIGKILL")) count();
        return reply;
      });
      return throughRelay(world, relay, (build) => ({ child } = build));
    },
  },
  "objects overwritten": {
    async strike({ project, minio, bucket, random }, count) {
      await minio.put(bucket, random.pick(await minio.versions(bucket)).Key, "overwritten");
      await minio.put(bucket, project.tfvars()[random.pick(["worker", "report"])].s3_key, "overwritten");
      count();
      return project.ship(BUILD);
    },
  },
  "objects deleted": {
    async strike({ project, minio, bucket, random }, count) {
      const { Key, VersionId } = random.pick(await minio.versions(bucket));
      await minio.delete(bucket, Key, random.pick([VersionId, undefined]));
      const { s3_key, s3_object_version } = project.tfvars()[random.pick(["worker", "report"])];
      await minio.delete(bucket, s3_key, s3_object_version);
      count();
      return project.ship(BUILD);
    },
  },
};

export const DISASTERS = {
  s3: { ...IN_S3, ...ON_THE_MACHINE },
  local: { ...IN_THE_LOCAL_STORE, ...ON_THE_MACHINE },
};
