// Random releases that are throttled, fail, or are stopped at a random request. After each, the aliases are all old,
// all new, or reported as half-shifted.

import { expect, test } from "vitest";
import { casesOf, longTest } from "../../rig/long.ts";
import { onTerminal } from "../../rig/terminal.ts";
import { refusal, Traffic } from "../../rig/traffic.ts";
import { seeded } from "../faults/random.ts";

const SEEDS = process.env.SEEDS?.split(",") ?? casesOf(["1"], ["2", "3"]);
const UP = ["up", "--yes"];
const RECOVERIES = { resume: ["shift"], abort: ["shift", "--abort"], rollback: ["rollback", "--apply", "--yes"] };

test.each(SEEDS)("seed %s: the aliases end all old or all new, or are reported as half-shifted", async (seed) => {
  const random = seeded(seed);
  const world = await Traffic.open({ steps: [10, 50], smoke: "ping.json" });
  const { shop, cloud } = world;
  const expectWhole = async (isNew, old, fresh) => {
    expect(world.routing).toEqual(isNew ? fresh : old);
    expect((await shop.json(["status"])).stacks._default.halfShifted).toEqual([]);
  };
  const fates = random.shuffle(["good", "bad", "SIGTERM", ...Object.keys(RECOVERIES)]);
  for (const [index, fate] of fates.entries()) {
    const old = world.routing;
    const fresh = world.names.map((name) =>
      String(Number(cloud.versions.newest(world.aliasOf(name).replace(/:live$/, ""))) + 1),
    );
    if (fate === "bad") world.failing[`worker:${fresh[1]}`] = 0.2;
    const { child, done } = shop.edit(world.all(index + 2)).start(UP);
    const signal = fate in RECOVERIES ? "SIGKILL" : fate === "SIGTERM" && fate;
    let moves = 1 + random.below(5);
    world.intercept = (operation) => {
      if (operation.startsWith("PUT") && moves-- === 0 && signal) child.kill(signal);
      return /^(GET|PUT) /.test(operation) && random.below(10) === 0 && refusal(429, "TooManyRequestsException");
    };
    const ending = await done;
    world.intercept = undefined;
    expect(ending.signal ?? ending.code, ending.stderr).toBe({ good: 0, bad: 2, SIGTERM: 143 }[fate] ?? "SIGKILL");
    if (signal === "SIGKILL") {
      const { halfShifted } = (await shop.json(["status"])).stacks._default;
      const moved = world.names.filter((_, at) => world.routing[at] !== old[at]).map((name) => world.aliasOf(name));
      expect(halfShifted.map(({ arn }) => arn)).toEqual(moved);
      expect((await shop.ship(["verify"])).stdout).toContain("half-shifted");
      await shop.json(RECOVERIES[fate], { code: fate === "abort" ? 2 : 0 });
    }
    await expectWhole(fate === "good" || fate === "resume", old, fresh);
  }
  expect(world.calls).toEqual([...new Set(world.calls)]);
});

test("a terminal shows a bar for each function, and Ctrl-C goes back", async () => {
  const world = await Traffic.open({ steps: [10], wait: "5m" });
  const terminal = onTerminal(world.shop.edit(world.all(2)), ...UP);
  for (const name of world.names)
    await terminal.shows(`default-${name}:live: █░░░░░░░░░ 10%  new 2/200 failed  old 18/1800`);
  terminal.type("\x03");
  expect([await terminal.code, world.routing]).toEqual([130, ["1", "1"]]);
});

longTest("50 functions stay within Lambda's 15 requests a second", async () => {
  const world = await Traffic.open(
    { steps: [10], wait: "0s" },
    { names: Array.from({ length: 50 }, (_, index) => `f${index}`) },
  );
  const times = [];
  // GetFunction has a quota of its own.
  world.cloud.onLambda = (request) =>
    void (/\/(aliases|versions|provisioned)/.test(request) && times.push(performance.now()));
  for (const pkg of Object.values(world.shop.config.packages)) pkg.traffic.wait = "0s";
  await world.shop.configure(world.shop.config).up(world.all(2));
  expect(world.routing).toEqual(world.names.map(() => "2"));
  // Over three seconds, since a busy machine delivers requests in bursts.
  expect(
    Math.max(...times.map((start) => times.filter((time) => time >= start && time < start + 3_000).length)),
  ).toBeLessThanOrEqual(45);
});
