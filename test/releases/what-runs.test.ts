import { readdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { functionArn } from "../rig/cloud.ts";
import { Shop } from "../rig/releases.ts";
import { TFVARS } from "../rig/shop.ts";
import { base64Sha256 } from "../rig/zip.ts";

const LOGS = ".lambda-ship/store/_meta/v1/deployments/_default/default";

async function afterTwoDeployments(config = {}) {
  const shop = await Shop.open(config);
  return { shop, one: await shop.up({ api: 1 }), two: await shop.up({ api: 2 }) };
}

describe("after a deployment that did not succeed", () => {
  test.each([
    ["failed before any function", 0, undefined, "failed"],
    ["failed between two functions", 1, undefined, "failed"],
    ["got Ctrl-C after the last function", 2, "SIGINT", "interrupted"],
    ["was killed before it saved the state", 2, "SIGKILL", "unfinished"],
  ])("and %s, rollback goes to the last good release", async (_name, after, signal, failure) => {
    const { shop, one, two } = await afterTwoDeployments();
    const good = new Map(shop.cloud.functions);
    const three = await shop.failUp({ api: 3, worker: 3 }, after, signal);
    expect(await shop.entryOf(three)).toMatchObject({ failure, deployed: after === 2, deployedAt: [] });
    expect((await shop.build()).stderr).toContain(`this build is release ${three}, whose deployment of`);
    // The previous version reads this folder alone, and takes each entry for a success.
    expect(readdirSync(shop.path(LOGS, "deployed"))).toHaveLength(2);

    for (const _look of [1, 2]) expect(await shop.chosenBy("rollback")).toBe(two);
    expect(await shop.json(["rollback", "--apply", "--yes"])).toMatchObject({ status: "live", release: two });
    expect(shop.cloud.functions).toEqual(good);
    expect((await shop.json(["history"])).releases).toMatchObject([
      { id: three, failure, rolledBack: true },
      { id: two, deployed: true, rolledBack: false },
      { id: one, rolledBack: false },
    ]);
    expect(await shop.chosenBy("rollback")).toBe(one);
  });

  test("pull does not choose between the releases of a half-applied stack", async () => {
    const { shop, two } = await afterTwoDeployments();
    const three = await shop.failUp({ api: 3, worker: 3 }, 1);
    const { code, detail } = await shop.failure(["pull"]);
    expect([code, detail]).toEqual(["release-mixed", expect.stringMatching(`${three} .*failed\n${two} .*deployed`)]);
  });

  test("a rollback that failed halfway is tried again, and not taken a step further", async () => {
    const { shop, two } = await afterTwoDeployments();
    await shop.up({ api: 3, worker: 3 });
    for (const after of [1, 0]) {
      shop.cloud.fault = { after };
      expect(await shop.json(["rollback", "--apply", "--yes"], { code: 2 })).toMatchObject({ status: "incomplete" });
    }
    expect(await shop.chosenBy("rollback", "--apply", "--yes")).toBe(two);
  });

  test("a retry that succeeds clears the failure", async () => {
    const { shop, two } = await afterTwoDeployments();
    const three = await shop.failUp({ api: 3 }, 1);
    await shop.up({});
    expect(await shop.entryOf(three)).toMatchObject({ failure: null, deployed: true });
    expect(await shop.chosenBy("rollback")).toBe(two);
  });
});

describe("after a plain apply that nobody verified", () => {
  test("pull and history name what runs without Terraform, and rollback the release before", async () => {
    const { shop, two } = await afterTwoDeployments();
    const three = await shop.buildAndApply({ api: 3 });
    await shop.justBuild({ api: "branch" });
    shop.cloud.hasState = false;
    expect(await shop.chosenBy("pull")).toBe(three);
    expect((await shop.ship(["history"])).stdout).toContain(`Release ${three} runs.`);
    expect(await shop.chosenBy("rollback")).toBe(two);
  });

  test("twice, rollback lists the candidates with their commits and times", async () => {
    const { shop, two } = await afterTwoDeployments();
    const commit = await shop.edit({ api: 3 }).commit();
    const three = await shop.buildAndApply({});
    await shop.buildAndApply({ api: 4 });
    const before = shop.read(TFVARS);
    const { code, detail } = await shop.failure(["rollback"]);
    expect(code).toBe("rollback-ambiguous");
    expect(detail).toMatch(
      new RegExp(`${three} \\(commit ${commit.slice(0, 7)}, built 2.* UTC\\): never verified\n${two}`),
    );
    expect(shop.read(TFVARS)).toBe(before);
  });

  test("the next up sees what it replaces, and so passes over a build that never ran", async () => {
    const { shop } = await afterTwoDeployments();
    const three = await shop.buildAndApply({ api: 3 });
    await shop.justBuild({ api: "branch" });
    await shop.up({ api: 4 });
    expect(await shop.chosenBy("rollback")).toBe(three);
  });

  test.each([
    ["changes another package", { api: 1, worker: 2 }],
    ["changes the same package", { api: 3 }],
    ["adds a function", { api: 3, mailer: 1 }],
  ])("an up that a finding stopped leaves no doubt, when the next one %s", async (_name, versions) => {
    const shop = await Shop.open();
    const one = await shop.up({ api: 1 });
    shop.cloud.attributes.api = { source_code_hash: base64Sha256(Buffer.alloc(0)) };
    expect((await shop.edit({ api: 2 }).json(["up", "--yes"], { code: 2 })).status).toBe("stopped");
    shop.cloud.attributes = {};
    const packages = { ...shop.config.packages, ...("mailer" in versions && { mailer: { source: "mailer" } }) };
    await shop.configure({ ...shop.config, packages }).up(versions);
    expect((await shop.json(["rollback"])).stderr).toContain(`Will run:  ${one}`);
  });

  test("with nothing on record, pull goes by the state, and rollback asks for an id", async () => {
    const shop = await Shop.open();
    const one = await shop.buildAndApply({ api: 1 });
    const two = await shop.buildAndApply({ api: 2 });
    expect(await shop.chosenBy("pull")).toBe(two);
    expect(await shop.failure(["rollback"])).toMatchObject({
      code: "no-earlier-deployment",
      detail: expect.stringContaining(one),
    });
    await shop.json(["rollback", one]);
    expect((await shop.entryOf(two)).rolledBack).toBe(true);
  });

  test("that added a function, the state tells which release runs", async () => {
    const { shop, two } = await afterTwoDeployments();
    shop.configure({ ...shop.config, packages: { ...shop.config.packages, mailer: { source: "mailer" } } });
    const three = await shop.justBuild({ mailer: 1 });
    expect((await shop.json(["history"])).running.releases).toEqual([two]);
    shop.apply();
    expect(await shop.chosenBy("pull")).toBe(three);
    shop.cloud.hasState = false;
    expect((await shop.failure(["pull"])).code).toBe("running-unknown");
  });
});

describe("when Lambda may not be asked", () => {
  test("the state answers; without that too only an id will do", async () => {
    const { shop, one, two } = await afterTwoDeployments();
    const three = await shop.buildAndApply({ api: 3 });
    shop.cloud.deniesLambda = true;
    expect(await shop.chosenBy("pull")).toBe(three);
    shop.cloud.hasState = false;
    for (const command of ["pull", "rollback"]) {
      expect(await shop.failure([command])).toMatchObject({
        code: "running-unknown",
        detail: expect.stringMatching(new RegExp(`lambda:GetFunction.*${three}.*${two}`, "s")),
      });
      expect(await shop.chosenBy(command, one)).toBe(one);
    }
    expect((await shop.ship(["history"])).stdout).toContain(
      `What runs is unknown. The last deployment on record is ${two}.`,
    );
  });

  test("the state is not believed after a kill", { tags: ["slow"] }, async () => {
    const { shop } = await afterTwoDeployments();
    await shop.failUp({ api: 3 }, 1, "SIGKILL");
    shop.cloud.deniesLambda = true;
    expect((await shop.failure(["pull"])).code).toBe("running-unknown");
  });
});

test("code that was replaced by hand lets pull and verify find the drift, and stops rollback", async () => {
  const { shop, two } = await afterTwoDeployments();
  shop.cloud.functions.set(functionArn("default", "api"), "hotfix");
  expect(await shop.chosenBy("pull")).toBe(two);
  const { stdout } = await shop.ship(["verify"]);
  expect(stdout).toContain("1 of 2 functions differs");
  expect(stdout).toContain(`fix: run lambda-ship up --release ${two},`);
  expect((await shop.failure(["rollback"])).code).toBe("foreign-code");
  expect((await shop.ship(["history"])).stdout).toMatch(/was applied\.\nThe code of .*-api is of no release/);
});

test("a branch that only adds a package is not taken to have run, although the state fits it", async () => {
  const { shop, two } = await afterTwoDeployments();
  shop.configure({ ...shop.config, packages: { ...shop.config.packages, mailer: { source: "mailer" } } });
  await shop.justBuild({ mailer: 1 });
  shop.configure(shop.config).cloud.functions.set(functionArn("default", "api"), "hotfix");
  await shop.up({});
  await shop.up({ api: 3 });
  expect(await shop.chosenBy("rollback", "--apply", "--yes")).toBe(two);
  expect(await shop.chosenBy("rollback")).toBe((await shop.json(["history"])).releases.at(-1).id);
});

test("after destroy, pull gives the last deployment", async () => {
  const { shop, two } = await afterTwoDeployments();
  shop.cloud.functions.clear();
  expect((await shop.json(["history"])).running.status).toBe("nothing");
  shop.cloud.states.clear();
  expect(await shop.chosenBy("pull")).toBe(two);
  expect((await shop.entryOf(two)).deployed).toBe(false);
});

test("a second rollback does not go forward to a release that the first passed over", async () => {
  const { shop, one, two } = await afterTwoDeployments();
  await shop.up({ api: 3 });
  await shop.up({ api: 4 });
  await shop.json(["rollback", two, "--apply", "--yes"]);
  expect(await shop.chosenBy("rollback")).toBe(one);
});

test("going forward again by id blames nothing on the release that stood in", async () => {
  const { shop, one, two } = await afterTwoDeployments();
  await shop.json(["rollback", "--apply", "--yes"]);
  await shop.json(["rollback", two, "--apply", "--yes"]);
  expect((await shop.json(["history"])).releases.map(({ rolledBack }) => rolledBack)).toEqual([false, false]);
  expect(await shop.chosenBy("rollback")).toBe(one);
});

test.each(["rollback", "pull"])("%s to a release that lacks a package keeps its entry", async (command) => {
  const { shop, one } = await afterTwoDeployments();
  shop.configure({ ...shop.config, packages: { ...shop.config.packages, mailer: { source: "mailer" } } });
  await shop.justBuild({ mailer: 1 });
  const { mailer } = shop.tfvars();
  expect((await shop.json([command, one])).stderr).toContain(`release ${one} lacks "mailer"; its entry is kept`);
  expect(shop.tfvars().mailer).toEqual(mailer);
});

test("rollback --apply --only ships nothing else that is in tfvars, and reads no source", async () => {
  const { shop } = await afterTwoDeployments();
  const { worker } = shop.tfvars();
  await shop.justBuild({ worker: "unreviewed" });
  const { packages } = await shop.remove("api", "worker").json(["rollback", "--apply", "--yes", "--only", "api"]);
  expect(shop.cloud.functions.get(functionArn("default", "worker"))).toBe(worker.source_code_hash);
  expect(shop.cloud.functions.get(functionArn("default", "api"))).toBe(packages.api.artifact.source_code_hash);
});

test("rollback --apply that stops before any change leaves no trace", async () => {
  const { shop, two } = await afterTwoDeployments();
  const before = shop.read(TFVARS);
  expect((await shop.failure(["rollback", "--apply"])).code).toBe("approval-required");
  expect((await shop.failure(["rollback", "--yes"])).code).toBe("usage");
  shop.cloud.hasState = false;
  expect((await shop.failure(["rollback", "--apply", "--all", "--yes"])).code).toBe("terraform-failed");
  expect([shop.read(TFVARS), (await shop.entryOf(two)).rolledBack]).toEqual([before, false]);
});

test("a damaged or missing record is named and left as it is, and an id still rolls back", async () => {
  const { shop, one, two } = await afterTwoDeployments();
  const attempt = `${LOGS}/attempts/0000000002.json`;
  const whole = shop.read(attempt);
  shop.write({ [attempt]: "{" });
  expect(await shop.failure(["rollback"])).toMatchObject({
    code: "record-damaged",
    message: expect.stringContaining(attempt),
  });
  expect(await shop.chosenBy("pull", one)).toBe(one);
  expect(await shop.chosenBy("rollback", one)).toBe(one);
  expect(shop.read(attempt)).toBe("{");

  shop.write({ [attempt]: whole }).remove(`.lambda-ship/store/_meta/v1/releases/_default/${two}.json`);
  for (const command of ["pull", "rollback"]) expect((await shop.failure([command])).code).toBe("record-missing");
  await shop.build();
  expect(await shop.chosenBy("pull")).toBe(two);
});

test("deployments without functions, as the previous version writes them, lead to the state", async () => {
  const shop = await Shop.open();
  const ids = [];
  for (const api of [1, 2]) {
    ids.push(await shop.buildAndApply({ api }));
    const entry = { format: 1, release: ids.at(-1), time: new Date().toISOString() };
    shop.write({ [`${LOGS}/deployed/000000000${api}.json`]: JSON.stringify(entry) });
  }
  await shop.json(["verify"]);
  shop.cloud.terraformCalls.length = 0;
  expect([await shop.chosenBy("pull"), shop.cloud.terraformCalls]).toEqual([ids[1], []]);
  shop.remove(`${LOGS}/deployed/0000000003.json`);
  expect(await shop.chosenBy("rollback")).toBe(ids[0]);
});

test("a package that nothing uses is not said to be live", async () => {
  const shop = await Shop.open();
  await shop.build();
  shop.cloud.apply("default", { api: shop.tfvars().api });
  const { stdout } = await shop.ship(["verify"]);
  expect(stdout).toMatch(/^Verified 1 function, with api of release \w+\.\nNot deployed: no function has worker\.\n$/);
  const two = await shop.justBuild({ worker: 2 });
  await shop.json(["verify"]);
  expect((await shop.json(["history"])).running).toMatchObject({ releases: [two], unused: ["worker"] });
});
