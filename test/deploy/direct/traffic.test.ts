import { expect, test } from "vitest";
import { functionArn } from "../../rig/cloud.ts";
import { changeSettings, DEPLOY, hashesIn, hashesInPointer, openShiftedApp, ROLLBACK, STOPPED } from "./support.ts";

const CANARY = { steps: [10], smoke: "ping.json" };

test("deploy publishes and shifts, also for settings alone, and a rollback takes the aliases back", async () => {
  const world = await openShiftedApp(CANARY);
  const { shop, cloud } = world;
  const { shift } = await shop.edit(world.all(2)).json(DEPLOY);
  expect([shift.steps.map(({ percent }) => percent), world.calls, world.routing]).toEqual([
    [10, 100],
    ["api:2"],
    ["2", "2"],
  ]);
  expect((await shop.json(ROLLBACK)).release).toBe(world.first);
  expect([world.routing, hashesIn(shop)]).toEqual([["1", "1"], hashesInPointer(shop)]);

  await shop.edit(world.all(3)).json(DEPLOY);
  changeSettings(shop, "worker", { variables: { QUEUE: "a secret" } });
  await shop.json(["verify"], STOPPED);
  cloud.updates.length = 0;
  const { stderr } = await shop.json(DEPLOY);
  expect([stderr.includes("with today's environment.QUEUE"), stderr.includes("a secret")]).toEqual([true, false]);
  expect([world.routing, cloud.updates, cloud.terraformCalls]).toEqual([["3", "4"], [], []]);
});

test("after a failed shift, $LATEST and the pointer have the code that serves, and the failed code is kept out", async () => {
  const world = await openShiftedApp(CANARY);
  const { shop } = world;
  const first = hashesIn(shop);
  world.failing["api:2"] = 1;
  expect(await shop.edit(world.all(2)).json(DEPLOY, STOPPED)).toMatchObject({ status: "reverted", repaired: [] });
  expect([world.routing, hashesIn(shop), hashesInPointer(shop)]).toEqual([["1", "1"], first, first]);
  expect((await shop.json(["verify"])).release).toBe(world.first);
  expect((await shop.json(DEPLOY, STOPPED)).findings).toMatchObject([{ rule: "old-code", address: "default-api" }]);
});

test("an alias on $LATEST gets a version of its own before $LATEST gets new code", async () => {
  const world = await openShiftedApp(CANARY);
  const first = world.cloud.functions.get(functionArn("default", "api"));
  world.cloud.versions.move(world.aliasOf("api"), "$LATEST");
  world.failing["api:2"] = 1;
  await world.shop.edit({ api: 2 }).json(DEPLOY, STOPPED);
  expect([world.cloud.versions.moves, world.cloud.reached(functionArn("default", "api"))]).toEqual([
    ["default-api:live 1"],
    [first],
  ]);
});

test("a rollback wins over a deploy that is shifting", async () => {
  const world = await openShiftedApp(CANARY);
  const { shop } = world;
  await shop.edit(world.all(2)).json(DEPLOY);
  const second = hashesIn(shop);
  let rollback;
  world.intercept = async (operation) => {
    if (operation !== "GetMetricData" || !world.routing[0].includes("@")) return;
    world.intercept = undefined;
    rollback = await shop.json(ROLLBACK);
  };
  expect((await shop.edit(world.all(3)).json(DEPLOY, STOPPED)).status).toBe("reverted");
  expect([rollback.status, world.routing, hashesIn(shop), hashesInPointer(shop)]).toEqual([
    "live",
    ["2", "2"],
    second,
    second,
  ]);
});

test("after kill -9, verify says so, and shift goes on with the same version, or takes $LATEST back too", async () => {
  const world = await openShiftedApp(CANARY);
  const { shop } = world;
  const killHalfway = (version) => {
    const { child, done } = shop.edit({ api: version }).start(DEPLOY);
    world.intercept = (operation) =>
      void (operation === "GetMetricData" && world.routing[0].includes("@") && child.kill("SIGKILL"));
    return done.finally(() => Object.assign(world, { intercept: undefined }));
  };
  await killHalfway(2);
  expect(JSON.stringify(await shop.json(["verify"], STOPPED))).toContain("half-shifted");
  expect((await shop.json(["shift"])).status).toBe("live");
  const second = hashesIn(shop);
  expect([world.routing, world.calls, hashesInPointer(shop)]).toEqual([["2", "1"], ["api:2"], second]);

  await killHalfway(3);
  world.failing["api:3"] = 0.5;
  await shop.json(["shift"], STOPPED);
  expect([world.routing, hashesIn(shop)]).toEqual([["2", "1"], second]);
  expect((await shop.json(DEPLOY, STOPPED)).findings[0].message).toContain("whose deployment failed on");
});

test.each([
  ["before its shift", /^GET api:2$/],
  ["during its smoke test", /^POST api:2$/],
])("a deploy that is killed %s is named by verify, and finished by shift", async (_, moment) => {
  const world = await openShiftedApp(CANARY);
  const { child, done } = world.shop.edit({ api: 2 }).start(DEPLOY);
  world.intercept = (operation) => void (moment.test(operation) && child.kill("SIGKILL"));
  await done;
  world.intercept = undefined;
  expect((await world.shop.json(["verify"], STOPPED)).functions[0].message).toContain("has not finished");
  expect([(await world.shop.json(["shift"])).status, world.routing]).toEqual(["live", ["2", "1"]]);
});
