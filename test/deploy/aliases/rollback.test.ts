import { describe, expect, test } from "vitest";
import { openIn } from "../../rig/engine.ts";
import { TFVARS } from "../../rig/shop.ts";
import { API, afterBadRelease, BACK, commandIn, LIVE, running } from "./support.ts";

const FOLLOWS = { aliases: { live: "follows" } };
const CODEDEPLOY = { aliases: { live: "ignored" } };
const LOGS = ".lambda-ship/store/_meta/v1/deployments/_default/default";

test("one question is asked; then the alias moves, then $LATEST, and only then Terraform plans", async () => {
  const { shop, cloud, good, hash } = await afterBadRelease(FOLLOWS);
  const order = [];
  cloud.onLambda = (request) => void (request.startsWith("PUT") && order.push(request.split("/").at(-1)));
  cloud.onTerraform = ([command]) => void (["plan", "apply"].includes(command) && order.push(command));
  const result = await (await openIn(shop)).rollback({ apply: true, ask: () => order.push("ask") > 0 });
  expect(order).toEqual(["ask", "live", "code", "plan", "apply"]);
  expect(result).toMatchObject({ status: "live", release: good, moved: [{ arn: LIVE, version: "1" }], remaining: [] });
  expect([cloud.functions.get(API), ...cloud.reached(API)]).toEqual([hash, hash]);
});

test("a refusal changes nothing, and leaves no trace", async () => {
  const { shop, cloud, bad, badHash } = await afterBadRelease(FOLLOWS);
  const tfvars = shop.read(TFVARS);
  await expect((await openIn(shop)).rollback({ apply: true, ask: () => false })).rejects.toMatchObject({
    code: "not-approved",
  });
  expect([cloud.reached(API), shop.read(TFVARS), (await shop.entryOf(bad)).rolledBack]).toEqual([
    [badHash],
    tfvars,
    false,
  ]);
});

test.each([
  ["serves the withdrawn code", "2", {}, [], ["default-api:live 1"]],
  ["gives it some requests", "1", { 2: 0.1 }, [], ["default-api:live 1"]],
  ["never got it", "1", {}, [], []],
  ["serves the withdrawn code, under --all", "2", {}, ["--all"], ["default-api:live 3"]],
])("an alias that something else moves, and that %s", async (_, version, weights, flags, moves) => {
  const { shop, cloud, versions, good, hash } = await afterBadRelease(CODEDEPLOY);
  versions.move(LIVE, version, weights);
  expect((await shop.json([...BACK, good, ...flags])).status).toBe("live");
  expect([versions.moves, cloud.reached(API), cloud.functions.get(API)]).toEqual([moves, [hash], hash]);
});

test("a constant alias is left; that is exit 2 only if it serves the withdrawn code", async () => {
  const old = await afterBadRelease({ aliases: { live: "follows", stable: "1" } });
  expect((await old.shop.json(BACK)).status).toBe("live");
  const { shop, versions } = await afterBadRelease({ aliases: { stable: "1" } }, { aliases: { stable: "2" } });
  const { status, remaining } = await shop.json(BACK, { code: 2 });
  expect([status, versions.moves, remaining[0].fix]).toEqual([
    "incomplete",
    [],
    expect.stringContaining("--function-version 1"),
  ]);
});

test("a target that names the version is moved too", async () => {
  const { shop, cloud, versions, hash } = await afterBadRelease({ target: true });
  expect((await shop.json(BACK)).status).toBe("live");
  expect(versions.configurationOf(API, cloud.applied.get(API).target.split(":").at(-1)).CodeSha256).toBe(hash);
});

test.each([
  [
    "a held lock",
    "Error: Error acquiring the state lock\n  ID:        abc-123\nTerraform acquires a state lock -lock=false",
    "force-unlock abc-123",
  ],
  ["a broken configuration", "Error: Unsupported argument", "check out commit "],
  [
    "a remote backend",
    "Error: Saving a generated plan is currently not supported",
    "apply there, and then lambda-ship verify",
  ],
])("with %s, traffic goes back, and the rest says what to run", async (_, error, fix) => {
  const { shop, cloud, good, bad, hash } = await afterBadRelease(FOLLOWS);
  cloud.onTerraform = ([command]) => command === "plan" && [500, error];
  const { status, remaining } = await shop.json(BACK, { code: 2 });
  expect([status, remaining[0].fix]).toEqual(["incomplete", expect.stringContaining(fix)]);
  expect(remaining[0].message).not.toContain("-lock=false");
  expect([cloud.functions.get(API), ...cloud.reached(API), await running(shop)]).toEqual([hash, hash, good]);
  expect((await shop.entryOf(bad)).rolledBack).toBe(true);
  cloud.onTerraform = undefined;
  expect((await shop.json([...BACK, good])).status).toBe("live");
});

test("without any state, the record says which aliases to move", async () => {
  const aliases = { live: "ignored", stable: "2" };
  const { shop, cloud, versions } = await afterBadRelease({ aliases: { ...aliases, stable: "1" } }, { aliases });
  versions.move(LIVE, "2");
  await shop.json(["verify"]);
  cloud.hasState = false;
  await shop.json(BACK, { code: 2 });
  expect(versions.moves).toEqual(["default-api:live 1"]);
});

test("a deployment of version 0.1 has no versions on record, so they are found by their hashes", async () => {
  const { shop, versions, good } = await afterBadRelease(FOLLOWS);
  for (const path of ["deployed", "attempts"].flatMap((log) =>
    [1, 2].map((one) => `${LOGS}/${log}/000000000${one}.json`),
  )) {
    const record = JSON.parse(shop.read(path));
    const functions = record.functions.map((one) => ({ arn: one.arn, package: one.package }));
    shop.write({ [path]: JSON.stringify({ ...record, functions }) });
  }
  versions.move(LIVE, "1");
  expect(await running(shop)).toBe(good);
  versions.move(LIVE, "2");
  expect([(await shop.json(BACK)).status, versions.moves]).toEqual(["live", ["default-api:live 1"]]);
});

test("if the version is gone, a new one is published, and the alias waits while that is pending", async () => {
  const { shop, versions } = await afterBadRelease(CODEDEPLOY);
  versions.move(LIVE, "2");
  versions.published.get(API)[0] = undefined;
  versions.pendingReads = 2;
  let conflicts = 1;
  shop.cloud.onLambda = (request) =>
    /^PUT.*live$/.test(request) && conflicts-- > 0 && [409, {}, "ResourceConflictException"];
  expect([(await shop.json(BACK)).status, versions.moves]).toEqual(["live", ["default-api:live 3"]]);
});

test("with provisioned concurrency it waits, and says that the bad version still serves", async () => {
  const { shop, cloud, versions, hash } = await afterBadRelease(FOLLOWS);
  versions.provisioned.set(LIVE, 2);
  cloud.onTerraform = ([command]) => command === "plan" && [500, "Error: broken"];
  const { stderr } = await shop.json(BACK, { code: 2 });
  expect([stderr, cloud.reached(API)]).toEqual([expect.stringContaining("version 2 still serves"), [hash]]);
});

test.each([
  ["takes a canary's next step is moved all the same", ["1", { 2: 0.5 }], 0, ["default-api:live 1"]],
  ["is given another version is not overwritten", ["3"], 2, []],
])("an alias that meanwhile %s", async (_, meanwhile, code, moves) => {
  const { shop, versions } = await afterBadRelease(FOLLOWS);
  versions.beforeMove = () => {
    versions.beforeMove = undefined;
    versions.move(LIVE, ...meanwhile);
  };
  await shop.json(BACK, { code });
  expect(versions.moves).toEqual(moves);
});

describe("settings", () => {
  const [OLD, NEW] = ["first-secret", "second-secret"].map((value) => ({ ...FOLLOWS, variables: { DB: value } }));

  test("that differ are named, go back with the alias, and stay out until they are changed", async () => {
    const { shop, cloud, versions, good, commit } = await afterBadRelease(OLD, NEW);
    const back = await shop.ship(BACK);
    expect([back.code, versions.aliases.get(LIVE).version]).toEqual([2, "1"]);
    expect(back.stderr).toContain("the earlier version differs in environment.DB\n");
    expect(back.stdout).toContain(`check out commit ${commit}, and run lambda-ship rollback ${good} --apply --all`);
    expect(back.stdout + back.stderr).not.toContain("-secret");

    shop.edit({ api: "fixed" });
    for (const args of [["check"], ["up", "--yes", "--release", good], ["up", "--yes"]])
      expect((await shop.json(args, { code: 2 })).findings).toMatchObject([{ rule: "settings-changed" }]);
    expect(versions.aliases.get(LIVE).version).toBe("1");
    cloud.declare(shop, { api: OLD });
    expect((await shop.json(["up", "--yes"])).status).toBe("live");
  });

  test("that were not at fault are let through by the printed fix", async () => {
    const { shop } = await afterBadRelease(OLD, NEW);
    await shop.json(BACK, { code: 2 });
    const { findings } = await shop.edit({ api: "fixed" }).json(["up", "--yes"], { code: 2 });
    await shop.json(commandIn(findings[0].fix));
    expect((await shop.json(["up", "--yes"])).status).toBe("live");
  });

  test("of today are kept under --ignore settings-changed, and the stale ones never serve", async () => {
    const { shop, cloud, versions, hash } = await afterBadRelease(OLD, NEW);
    expect((await shop.json([...BACK, "--ignore", "settings-changed"])).status).toBe("live");
    expect([versions.moves, cloud.reached(API)]).toEqual([["default-api:live 3"], [hash]]);
    expect(versions.configurationOf(API, 3).Environment.Variables).toEqual(NEW.variables);
  });

  test("that changed before the bad release, in a plain apply, are not taken back", async () => {
    const { shop, cloud, versions, bad } = await afterBadRelease(OLD);
    cloud.declare(shop, { api: NEW }).apply();
    await shop.up({ api: "worse" });
    expect([(await shop.json(BACK)).release, versions.moves]).toEqual([bad, ["default-api:live 3"]]);
  });

  test.each([
    ["the variable TABLE is gone", { variables: { TABLE: "t" } }, { variables: { TABLE_NAME: "t" } }],
    ["the runtime python3.12, not python3.13", { runtime: "python3.12" }, { runtime: "python3.13" }],
    ["the handler app.handler, not app.main", { handler: "app.handler" }, { handler: "app.main" }],
    ["the architecture x86_64, not arm64", { architecture: "x86_64" }, { architecture: "arm64" }],
  ])("stop a function without an alias where %s", async (reason, first, second) => {
    const { shop, cloud, commit, hash, badHash } = await afterBadRelease(first, second);
    const tfvars = shop.read(TFVARS);
    const finding = {
      rule: "settings-changed",
      message: expect.stringContaining(reason),
      fix: expect.stringContaining(commit),
    };
    expect(await shop.json([...BACK, "--all"], { code: 2 })).toMatchObject({ status: "stopped", findings: [finding] });
    const stopped = await shop.json(BACK, { code: 2 });
    expect(stopped).toMatchObject({ status: "stopped", findings: [finding] });
    expect([cloud.functions.get(API), shop.read(TFVARS)]).toEqual([badHash, tfvars]);
    await cloud.declare(shop, { api: first }).json([...commandIn(stopped.findings[0].fix), "--yes"]);
    expect(cloud.functions.get(API)).toBe(hash);
  });

  test("a variable that was added or changed stops nothing without an alias", async () => {
    const { shop } = await afterBadRelease({ variables: { A: "1" } }, { variables: { A: "2", B: "1" } });
    expect((await shop.json(BACK)).status).toBe("live");
  });

  test("with an alias, traffic goes back while $LATEST keeps the code that fits its settings", async () => {
    const [first, second] = ["python3.12", "python3.13"].map((runtime) => ({ ...FOLLOWS, runtime }));
    const { shop, cloud, hash, badHash } = await afterBadRelease(first, second);
    expect((await shop.json(BACK, { code: 2 })).status).toBe("incomplete");
    expect([cloud.reached(API), cloud.functions.get(API)]).toEqual([[hash], badHash]);
  });

  test("that are in the files and were never applied are not applied with the code", async () => {
    const { shop, cloud, versions, hash } = await afterBadRelease(OLD);
    const { stages, left } = await cloud.declare(shop, { api: NEW }).json(BACK);
    expect([stages, Object.keys(left)]).toEqual([[], expect.arrayContaining(["aws_lambda_function.api"])]);
    expect([cloud.reached(API), versions.aliases.get(LIVE).version]).toEqual([[hash], "1"]);
  });
});

test("a function that has been deleted since is named, with the commit that has it", async () => {
  const { shop, cloud, good, commit } = await afterBadRelease(FOLLOWS);
  const worker = API.replace(/api$/, "worker");
  cloud.functions.delete(worker);
  cloud.states.get("default").delete("worker");
  cloud.onTerraform = ([command]) => command === "plan" && [500, "Error: no such function here"];
  const { remaining, packages } = await shop.json([...BACK, good], { code: 2 });
  expect(remaining.at(-1)).toEqual({
    message: expect.stringContaining("default-worker"),
    fix: expect.stringContaining(commit),
  });
  expect(packages.worker.status).toBe("unchanged");
});

test("without Terraform, a target that names the version is said to be still on the withdrawn release", async () => {
  const { shop, cloud } = await afterBadRelease({ target: true });
  cloud.onTerraform = ([command]) => command === "plan" && [500, "Error: broken"];
  const { remaining } = await shop.json(BACK, { code: 2 });
  expect(remaining.at(-1).message).toContain("only Terraform can take back aws_cloudwatch_event_target.api");
});

test("a role that may only read Lambda still rolls back, through Terraform, and hears what it lacks", async () => {
  const { shop, cloud, hash } = await afterBadRelease(FOLLOWS);
  cloud.onLambda = (request) => request.startsWith("PUT") && [403, {}, "AccessDeniedException"];
  const { status, stderr } = await shop.json(BACK);
  expect([status, cloud.reached(API), stderr]).toEqual(["live", [hash], expect.stringContaining("lambda:UpdateAlias")]);
});

test("an alias that is still warming the bad version up is moved, although the good one serves", async () => {
  const { shop, versions, good } = await afterBadRelease(FOLLOWS);
  versions.move(LIVE, "2", { 1: 1 });
  await shop.json([...BACK, good]);
  expect(versions.moves).toEqual(["default-api:live 1"]);
});
