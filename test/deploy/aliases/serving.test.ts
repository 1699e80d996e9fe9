import { describe, expect, test } from "vitest";
import { Shop } from "../../rig/releases.ts";
import { API, afterBadRelease, commandIn, faultsOf, LIVE, running } from "./support.ts";

const FOLLOWS = { aliases: { live: "follows" } };
const CODEDEPLOY = { aliases: { live: "ignored" } };

test("a deployment records each function's version and settings, and never a variable's value", async () => {
  const settings = { runtime: "python3.12", handler: "app.handler", architecture: "arm64" };
  const { shop } = await afterBadRelease({ ...FOLLOWS, ...settings, variables: { TOKEN: "hunter2" } });
  const record = shop.read(".lambda-ship/store/_meta/v1/deployments/_default/default/deployed/0000000002.json");
  expect(JSON.parse(record).functions).toMatchObject([
    { ...settings, version: "2", layers: [], variables: ["TOKEN"], aliases: [{ name: "live", mover: "terraform" }] },
    { package: "worker", version: "$LATEST" },
  ]);
  expect(await shop.exec("sh", ["-c", "grep -rl hunter2 .lambda-ship *.json; true"])).toBe("");
});

describe("an alias that something else moves", () => {
  test("leaves up applied and never live, and verify failing, until it is moved", async () => {
    const { shop, versions, good, bad } = await afterBadRelease(CODEDEPLOY);
    const again = await shop.ship(["up", "--yes"]);
    expect([again.code, again.stdout]).toEqual([
      0,
      expect.stringContaining("is applied, and waits for something else"),
    ]);
    expect(again.stdout).not.toContain("is live");
    const verification = await shop.json(["verify"], { code: 2 });
    expect(faultsOf(verification)).toEqual(["aws_lambda_alias.api_live not-serving"]);
    expect(verification.functions[1].fix).toContain("--name live --function-version 2");
    expect(await running(shop)).toBe(good);
    expect((await shop.entryOf(bad)).failure).toBeNull();

    versions.move(LIVE, "1", { 2: 0.1 });
    expect((await shop.json(["verify"], { code: 2 })).functions[1].message).toContain("90%");
    expect(await running(shop)).toBe("mixed");
    versions.move(LIVE, "2");
    expect([(await shop.json(["verify"])).release, await running(shop)]).toEqual([bad, bad]);
  });

  test("is exempt under the rule not-serving", async () => {
    const aliases = { live: "follows", previous: "ignored" };
    const check = { ignore: [{ rule: "not-serving", address: "aws_lambda_alias.api_previous" }] };
    const { shop, good, bad } = await afterBadRelease({ aliases }, { aliases }, { check });
    expect(await shop.json(["verify"])).toMatchObject({ release: bad, pinned: [{ version: "1", release: good }] });
    expect(await running(shop)).toBe(bad);
  });
});

test("a constant alias, and one that Terraform does not know, pass and are named with their release", async () => {
  const { shop, versions, good, bad } = await afterBadRelease({ aliases: { stable: "1" } });
  versions.move(`${API}:manual`, "1");
  const { code, stdout } = await shop.ship(["verify"]);
  expect([code, stdout]).toEqual([
    0,
    expect.stringContaining(`aws_lambda_alias.api_stable serves version 1, of release ${good}`),
  ]);
  expect(stdout).toContain(`${API}:manual serves version 1`);
  expect(await running(shop)).toBe(bad);
});

test.each([FOLLOWS, CODEDEPLOY])("after %j is moved back by hand, verify advises the rollback", async (declared) => {
  const { shop, cloud, versions, good, hash } = await afterBadRelease(declared);
  versions.move(LIVE, "2");
  await shop.json(["verify"]);
  versions.move(LIVE, "1");
  expect(await running(shop)).toBe(good);
  const { fix } = (await shop.json(["verify"], { code: 2 })).functions[1];
  expect(commandIn(fix)).toEqual(["rollback", good, "--apply"]);
  expect((await shop.json([...commandIn(fix), "--yes"])).status).toBe("live");
  expect([cloud.functions.get(API), ...cloud.reached(API)]).toEqual([hash, hash]);
});

test("a target that names a version is judged from the state, and without that it is said not to be", async () => {
  const { shop, cloud, good } = await afterBadRelease({ target: true });
  cloud.applied.get(API).target = `${API}:1`;
  expect(faultsOf(await shop.json(["verify"], { code: 2 }))).toEqual(["aws_cloudwatch_event_target.api not-serving"]);
  expect(await running(shop)).toBe(good);
  cloud.hasState = false;
  expect((await shop.json(["history"])).stderr).toContain("aws_cloudwatch_event_target.api serves is not counted");
});

describe("provisioned concurrency", () => {
  test("up waits for the warm-up, says what serves meanwhile, and records a success", async () => {
    const { shop, cloud, versions } = await afterBadRelease(FOLLOWS);
    versions.provisioned.set(LIVE, 2);
    const result = await shop.edit({ api: 3 }).json(["up", "--yes"]);
    expect([result.status, cloud.reached(API)]).toEqual(["live", [cloud.functions.get(API)]]);
    expect(result.stderr).toContain("version 2 still serves until version 3 is warm");
    expect(await shop.entryOf(result.release)).toMatchObject({ deployed: true, failure: null });
  });

  test("failed provisioning is a failure, with its reason", async () => {
    const { shop, versions, bad } = await afterBadRelease(FOLLOWS);
    versions.provisioned.set(LIVE, "fails");
    const { verification } = await shop.edit({ api: 3 }).json(["up", "--yes"], { code: 2 });
    expect(verification.functions[1]).toMatchObject({
      status: "failed",
      message: expect.stringContaining("INIT_FAILURE"),
    });
    expect(await running(shop)).toBe(bad);
  });

  test("a weight of 1 that was set by hand is not waited for", async () => {
    const { shop, versions } = await afterBadRelease(FOLLOWS);
    versions.move(LIVE, "2", { 1: 1 });
    expect(faultsOf(await shop.json(["verify"], { code: 2 }))).toEqual(["aws_lambda_alias.api_live drifted"]);
  });
});

test("a role that may not list aliases still verifies, and hears which permission it lacks", async () => {
  const { shop, cloud, bad } = await afterBadRelease(FOLLOWS);
  cloud.onLambda = (request) => request.endsWith("/aliases") && [403, {}, "AccessDeniedException"];
  const { release, functions, stderr } = await shop.json(["verify"]);
  expect([release, functions.length, stderr]).toEqual([bad, 3, expect.stringContaining("lambda:ListAliases")]);
});

describe("a layer that the config lists", () => {
  const LAYER = "arn:aws:lambda:us-east-1:123456789012:layer:deps";

  test.each([
    ["the state's version", [`${LAYER}:2`], []],
    ["an older version with the same files", [`${LAYER}:3`], []],
    ["an older version", [`${LAYER}:1`], ["aws_lambda_function.api not-applied"]],
    ["no layer", [], ["aws_lambda_function.api not-applied"]],
  ])("is judged on a function that has %s", async (_, layers, faults) => {
    const packages = {
      api: { source: "api", layers: ["deps"] },
      deps: { source: "worker", layer: true, runtime: "python3.12" },
    };
    const shop = await Shop.open({ packages });
    const { cloud } = shop;
    await cloud.declare(shop, { api: { layers } }).build();
    const { api, deps } = shop.tfvars();
    cloud.apply("default", { api });
    const instances = [{ attributes: { ...deps, arn: `${LAYER}:2` } }];
    cloud.otherResources = [{ mode: "managed", type: "aws_lambda_layer_version", name: "deps", instances }];
    cloud.layers
      .set(`${LAYER}:1`, "old")
      .set(`${LAYER}:2`, deps.source_code_hash)
      .set(`${LAYER}:3`, deps.source_code_hash);
    expect(faultsOf(await shop.json(["verify"], { code: faults.length * 2 }))).toEqual(faults);
  });
});

describe("two runs of up at once", () => {
  const LOCKED =
    "Error: Error acquiring the state lock\n\nLock Info:\n  ID:        abc-123\n\nTerraform acquires a state lock. Use -lock=false";

  test("the second waits for the lock, and then plans and checks again", async () => {
    const { shop, cloud } = await afterBadRelease(FOLLOWS);
    cloud.onTerraform = (args) => {
      if (args[0] !== "apply") return undefined;
      if (!args.includes("-lock-timeout=20m")) return [500, LOCKED];
      cloud.onTerraform = undefined;
      cloud.serial++;
    };
    cloud.terraformCalls = [];
    const { status, stages, stderr } = await shop.edit({ api: 3 }).json(["up", "--yes"]);
    expect([status, stages.length, cloud.terraformCalls.filter((call) => call === "plan").length]).toEqual([
      "live",
      1,
      2,
    ]);
    expect(stderr).toContain("for the state's lock, which another run holds");
    expect(stderr).not.toContain("-lock=false");
  });

  test("one that is overtaken is superseded, repairs nothing, and is no failure", async () => {
    const { shop, cloud } = await afterBadRelease(FOLLOWS);
    cloud.onTerraform = async ([command]) => {
      if (command !== "state") return;
      cloud.onTerraform = undefined;
      await shop.up({ api: 4 });
    };
    const { status, release, repaired } = await shop.edit({ api: 3 }).json(["up", "--yes"], { code: 2 });
    expect([status, repaired, (await shop.entryOf(release)).failure]).toEqual(["superseded", [], null]);
    expect(cloud.reached(API)).toEqual([shop.tfvars().api.source_code_hash]);
  });
});

test("up compares with what runs, although an earlier run has written tfvars", async () => {
  const { shop } = await afterBadRelease(FOLLOWS);
  await shop.justBuild({ api: 3 });
  const { packages } = await shop.json(["up", "--yes"]);
  expect([packages.api.status, packages.worker.status]).toEqual(["updated", "unchanged"]);
});
