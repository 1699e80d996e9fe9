import { expect, test } from "vitest";
import { formatBar } from "../../../src/cli/format/shift.ts";
import { refusal, SHIFTED, Traffic } from "../../rig/traffic.ts";
import { commandIn } from "../aliases/support.ts";

const UP = ["up", "--yes"];
const CANARY = { steps: [10, 50], smoke: "ping.json" };
const REVERTED = { code: 2 };

/** Runs `action` once, when the gate first looks while every alias routes like this. */
function at(world, routing, action) {
  world.intercept = async (operation) => {
    if (operation !== "GetMetricData" || world.routing.some((one) => one !== routing)) return;
    world.intercept = undefined;
    return action();
  };
}

test("a good release is tried by its number, and then all aliases take each step together", async () => {
  const world = await Traffic.open(CANARY);
  const seen = new Set();
  world.intercept = (operation) => void (/^(GetMetricData|POST)/.test(operation) && seen.add(world.routing.join()));
  const result = await world.shop.edit(world.all(2)).json(UP);
  expect([...seen]).toEqual(["1,1", "1+2@0.1,1+2@0.1", "1+2@0.5,1+2@0.5", "2,2"]);
  expect([result.status, world.calls]).toEqual(["live", ["api:2"]]);
  expect(result.stderr.match(/^\d+%: .*/gm)).toEqual([
    "10%: the new code had 4 errors in 400 requests, and the old 36 errors in 3,600 requests. Passed.",
    expect.stringMatching(/^50%/),
    expect.stringMatching(/^100%/),
  ]);
  expect(await world.shop.json(["shift"])).toMatchObject({ status: "live", reason: null, steps: [] });
  const { log } = await world.shop.json(["history", "--log"]);
  expect(log.slice(0, 3).map(({ kind, outcome }) => `${kind} ${outcome}`)).toEqual([
    "deployment null",
    "shift live",
    "attempt succeeded",
  ]);
});

test("a failed smoke test moves nothing, and keeps out only the code that failed", async () => {
  const world = await Traffic.open(CANARY);
  const { shop } = world;
  world.failing["api:2"] = 1;
  const { code, stdout } = await shop.edit(world.all(2)).ship(UP);
  expect([code, world.cloud.versions.moves, world.calls]).toEqual([2, [], ["api:2"]]);
  expect(stdout).toMatch(/failed its smoke test[\s\S]*no such order/);
  for (const command of ["build", "shift"])
    expect((await shop.failure([command])).message).toContain('brings back "api" as in');
  expect((await shop.json(UP, REVERTED)).findings).toMatchObject([{ rule: "old-code" }]);
  await shop.up({ api: 3 });
  expect(world.routing).toEqual(["3", "2"]);
  // The release that failed is no way back.
  expect((await shop.json(["rollback", "--apply", "--yes"])).release).toBe(world.first);
  expect(world.routing).toEqual(["1", "1"]);
});

test("a smoke command gets the version's ARN, and its failure ends the release", async () => {
  const world = await Traffic.open({ smoke: { run: 'echo "tried $LAMBDA_SHIP_FUNCTION_ARN"; exit 3' } });
  const { shift } = await world.shop.edit({ api: 2 }).json(UP, REVERTED);
  expect([shift.reason, shift.log, world.routing]).toEqual([
    expect.stringContaining("exited with 3"),
    [expect.stringMatching(/default-api:2$/)],
    ["1", "1"],
  ]);
});

test("a failed gate takes every alias back, with the numbers and the log, and allow lets the code through", async () => {
  const world = await Traffic.open(CANARY);
  const { shop } = world;
  world.failing["worker:2"] = 0.2;
  await shop.buildAndApply(world.all(2));
  expect(await shop.json(["shift"], REVERTED)).toMatchObject({
    status: "reverted",
    reason: expect.stringContaining("worker:live had 40 errors in 200 requests, and version 1 had 18 errors in 1,800"),
    steps: [{ percent: 10, result: "failed" }],
    log: ["[ERROR] in version 2"],
    withdrawn: ["worker"],
  });
  expect(world.routing).toEqual(["1", "1"]);
  world.failing = {};
  await shop.json(commandIn((await shop.failure(["shift"])).fix));
  expect([(await shop.json(["shift"])).status, world.routing]).toEqual(["live", ["2", "2"]]);
});

test("after a failure at 100%, rollback restores $LATEST and goes no further back", async () => {
  const world = await Traffic.open();
  const good = await world.shop.up(world.all(2));
  world.failing["api:3"] = 0.2;
  await world.shop.edit({ api: 3 }).json(UP, REVERTED);
  expect(await world.shop.json(["rollback", "--apply", "--yes"])).toMatchObject({ status: "live", release: good });
  expect(world.routing).toEqual(["2", "2"]);
});

test("a release that was applied and never shifted is no way back", async () => {
  const world = await Traffic.open();
  await world.shop.buildAndApply({ api: 2 });
  await world.shop.up({ api: 3 });
  expect([await world.shop.chosenBy("rollback", "--apply", "--yes"), world.routing]).toEqual([world.first, ["1", "1"]]);
});

test("settings alone are shifted too, keep no code out, and stay out after a rollback", async () => {
  const world = await Traffic.open(CANARY);
  const { shop, cloud } = world;
  cloud.declare(shop, { api: { ...SHIFTED, variables: { MODE: "new" } }, worker: SHIFTED });
  shop.apply();
  expect((await shop.json(["verify"], REVERTED)).functions[1]).toMatchObject({
    status: "not-serving",
    fix: "run lambda-ship shift",
  });
  world.failing["api:2"] = 0.2;
  expect((await shop.json(["shift"], REVERTED)).withdrawn).toEqual([]);
  world.failing = {};
  await shop.up({ api: 2 });
  // Version 2 has the earlier code too, but failed the gate.
  expect((await shop.json(["rollback", "--apply", "--yes"], { code: 2 })).moved).toMatchObject([{ version: "1" }]);
  expect((await shop.edit({ api: 3 }).failure(UP)).message).toContain("environment.MODE that a rollback withdrew");
  cloud.declare(shop, { api: { ...SHIFTED, variables: { MODE: "mended" } }, worker: SHIFTED });
  expect((await shop.json(UP)).status).toBe("live");
});

test("a quiet step passes and says so, unless it is below minInvocations", async () => {
  const world = await Traffic.open({ steps: [10], minInvocations: 5 });
  world.requests = 50;
  const { stdout, stderr } = await world.shop.edit({ api: 2 }).ship(UP);
  expect(stderr).toContain("Too quiet to judge: default-api:live (5 requests)");
  expect(stdout).toMatch(/too quiet to judge at 10%, 100%[\s\S]*is live/);
  world.requests = 0;
  expect((await world.shop.edit({ api: 3 }).json(UP, REVERTED)).shift.reason).toContain("minInvocations is 5");
});

test("an alarm must exist, does not block a fix if it fired before, and else takes the release back", async () => {
  const world = await Traffic.open({ steps: [10], alarms: ["5xx"] });
  const { shop } = world;
  expect([(await shop.edit(world.all(2)).failure(UP)).code, world.routing]).toEqual(["alarm-unknown", ["1", "1"]]);
  world.alarms["5xx"] = "ALARM";
  expect((await shop.json(["shift"])).stderr).toContain("was firing already");
  world.alarms["5xx"] = "OK";
  at(world, "2+3@0.1", () => void Object.assign(world.alarms, { "5xx": "ALARM" }));
  expect((await shop.edit(world.all(3)).json(UP, REVERTED)).shift).toMatchObject({
    reason: 'the alarm "5xx" fired',
    withdrawn: ["api"],
  });
});

test("metrics that cannot be read stop it before a move, and later take it back without blame; --now needs none", async () => {
  const world = await Traffic.open(CANARY);
  const { shop } = world;
  const denied = refusal(403, "AccessDenied");
  const deny = (operation) => operation === "GetMetricData" && denied;
  world.intercept = deny;
  expect([(await shop.edit(world.all(2)).failure(UP)).code, world.cloud.versions.moves]).toEqual(["access-denied", []]);
  at(world, "1+2@0.5", () => denied);
  expect([(await shop.json(["shift"], REVERTED)).withdrawn, world.routing]).toEqual([[], ["1", "1"]]);
  world.intercept = deny;
  expect((await shop.json(["shift", "--now"])).steps).toMatchObject([{ percent: 100, result: "unwatched" }]);
  expect((await shop.json(["history", "--log"])).log.find(({ kind }) => kind === "shift")).toMatchObject({
    overrides: ["--now"],
  });
});

test("Ctrl-C goes back, and keeps nothing out", async () => {
  const world = await Traffic.open(CANARY);
  const interrupt = new AbortController();
  at(world, "1+2@0.5", () => interrupt.abort("SIGINT"));
  const { code } = await world.shop.edit(world.all(2)).ship(UP, { signal: interrupt.signal });
  expect([code, world.routing]).toEqual([130, ["1", "1"]]);
  expect((await world.shop.json(["shift"])).status).toBe("live");
});

test("while one runs, nothing else shifts or calls it live, and --abort takes it back", async () => {
  const world = await Traffic.open(CANARY);
  const { shop } = world;
  const seen = [];
  at(world, "2", async () => {
    for (const args of [["shift"], UP]) seen.push((await shop.failure(args)).code);
    seen.push(
      (await shop.json(["verify"], REVERTED)).release,
      (await shop.json(["shift", "--abort"], REVERTED)).status,
    );
  });
  const { shift } = await shop.edit(world.all(2)).json(UP, REVERTED);
  expect([seen, shift.withdrawn, shift.left, world.routing]).toEqual([
    ["shift-running", "shift-running", null, "reverted"],
    [],
    [],
    ["1", "1"],
  ]);
  expect((await shop.failure(["shift", "--abort"])).code).toBe("no-shift");
});

test.each([
  ["the smoke test", "POST api:3", "2"],
  ["a step", "GetMetricData", "2+3@0.1"],
])("a rollback during %s wins", async (_when, trigger, routing) => {
  const world = await Traffic.open(CANARY);
  const good = await world.shop.up(world.all(2));
  let rollback;
  world.intercept = async (operation) => {
    if (operation !== trigger || world.routing[1] !== routing) return;
    world.intercept = undefined;
    rollback = await world.shop.json(["rollback", "--apply", "--yes"]);
  };
  await world.shop.edit(world.all(3)).json(UP, REVERTED);
  expect([rollback.status, rollback.release, world.routing]).toEqual(["live", good, ["2", "2"]]);
});

test("an alias that someone else moves is left alone, and the others go back", async () => {
  const world = await Traffic.open(CANARY);
  await world.shop.up(world.all(2));
  const { versions } = world.cloud;
  versions.beforeMove = (alias) => {
    if (alias === world.aliasOf("worker") && world.routing[1] === "2+3@0.1") versions.move(alias, "1");
  };
  const { shift } = await world.shop.edit(world.all(3)).json(UP, REVERTED);
  expect([world.routing, shift.left, shift.withdrawn]).toMatchObject([
    ["2", "1"],
    [{ arn: world.aliasOf("worker") }],
    [],
  ]);
});

test("an alias that was moved back by hand is not shifted forward again", async () => {
  const world = await Traffic.open();
  await world.shop.up({ api: 2 });
  world.cloud.versions.move(world.aliasOf("api"), "1");
  expect((await world.shop.failure(UP)).code).toBe("old-code");
});

test("an alias that cannot go back stays on record for --abort", async () => {
  const world = await Traffic.open(CANARY);
  world.failing["api:2"] = 0.2;
  world.intercept = (operation) =>
    operation === "PUT worker:live" && world.routing[1] !== "1" && refusal(403, "AccessDeniedException");
  await world.shop.edit(world.all(2)).json(UP, REVERTED);
  expect((await world.shop.ship(["status"])).stdout).toContain("half-shifted: default-worker:live at 10%");
  world.intercept = undefined;
  await world.shop.json(["shift", "--abort"], REVERTED);
  expect(world.routing).toEqual(["1", "1"]);
});

test("where Lambda refuses weights, the alias moves in one step, and a warm-up is waited for", async () => {
  const world = await Traffic.open(CANARY);
  world.cloud.versions.provisioned.set(world.aliasOf("api"), 2);
  world.intercept = (operation, body) =>
    operation === "PUT worker:live" && /"2":0/.test(body) && refusal(400, "InvalidParameterValueException");
  const { stderr } = await world.shop.edit(world.all(2)).json(UP);
  expect(stderr).toContain("default-worker:live moves in one step");
  expect([world.cloud.versions.moves.filter((move) => move.includes("worker")), world.routing]).toEqual([
    ["default-worker:live 2"],
    ["2", "2"],
  ]);
});

test("a dev stack shifts at once, and shift refuses a release that is not applied", async () => {
  const world = await Traffic.open({ steps: [10], wait: "1h" }, { dev: true });
  await world.shop.justBuild({ api: 2 });
  expect((await world.shop.failure(["shift"])).code).toBe("not-applied");
  expect((await world.shop.json(UP)).shift.steps).toMatchObject([{ percent: 100, result: "unwatched" }]);
});

test("a bar shows both versions, and the time left", () => {
  const [fresh, old] = [
    { requests: 120, errors: 0 },
    { requests: 1080, errors: 9 },
  ];
  expect(formatBar({ arn: "", quiet: false, percent: 10, new: fresh, old, leftMs: 272_000 })).toBe(
    "█░░░░░░░░░ 10%  new 0/120 failed  old 9/1080  4:32 left",
  );
});
