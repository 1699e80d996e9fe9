import { describe, expect, test } from "vitest";
import { functionArn } from "../rig/cloud.ts";
import { Shop } from "../rig/releases.ts";

const EAGER = ["gc", "--yes", "--keep", "1", "--older-than", "0s", "--grace", "0s"];

const actionsOf = ({ unreferenced }) => unreferenced.map(({ action }) => action);

/** Resolves to the zip that runs. */
async function applyAndMoveOn(shop) {
  await shop.buildAndApply({ api: "runs" });
  const zip = shop.tfvars().api.filename;
  for (const api of ["garbage", "last"]) await shop.justBuild({ api, worker: api });
  return zip;
}

test("gc refuses when no deployment is on record and Lambda shows none of the zips", async () => {
  const shop = await Shop.open();
  const zip = await applyAndMoveOn(shop);
  shop.cloud.isElsewhere = true;
  for (const _run of [1, 2]) expect((await shop.failure(EAGER)).message).toContain("Lambda shows none of the zips");
  shop.cloud.isElsewhere = false;
  await shop.json(["pull"]);
  await shop.json(["verify"]);
  for (const _run of [1, 2]) await shop.json(EAGER);
  expect([shop.exists(zip), (await shop.json(["history"])).releases.length]).toEqual([true, 2]);
});

test("gc asks the functions on record that its own account does not list", async () => {
  const shop = await Shop.open();
  const zip = await applyAndMoveOn(shop);
  await shop.buildAndApply({});
  await shop.json(["verify"]);
  await shop.buildAndApply({ api: "runs", worker: 1 });
  await shop.justBuild({ api: "last", worker: "last" });
  shop.cloud.isElsewhere = true;
  await shop.json(EAGER);
  expect(actionsOf(await shop.json(EAGER))).toEqual(["delete", "delete"]);
  expect(shop.exists(zip)).toBe(true);
});

describe("where a plain apply in another account may run any build", () => {
  test.each([
    ["no deployment is on record", false],
    ["a deployment is on record", true],
  ])("and %s, gc keeps all that was built since, until verify has run", async (_name, hasDeployment) => {
    const shop = await Shop.open();
    if (hasDeployment) await shop.up({ api: "here" });
    else await shop.buildAndApply({ api: "here" });
    const zips = [];
    for (const api of ["rollback target", "runs elsewhere", "last"]) {
      await shop.justBuild({ api });
      zips.push(shop.tfvars().api.filename);
    }
    await shop.json(EAGER);
    const result = await shop.json(EAGER);
    expect([result.unreferenced, result.stderr]).toEqual([[], expect.stringContaining("fix: run lambda-ship verify")]);
    expect(zips.map((zip) => shop.exists(zip))).toEqual([true, true, true]);

    await shop.json(["pull"]);
    await shop.json(["verify"]);
    expect(actionsOf(await shop.json(EAGER))).toEqual(["mark", "mark"]);
  });

  test("the Terraform workspace that was verified longest ago decides, unless it has been destroyed", async () => {
    const shop = await Shop.open();
    await shop.json(["up", "--yes"], { env: { TF_WORKSPACE: "other" } });
    await shop.justBuild({ api: "perhaps applied in other" });
    await shop.up({ api: "last" });
    expect(actionsOf(await shop.json(EAGER))).toEqual([]);
    for (const name of ["api", "worker"]) shop.cloud.functions.delete(functionArn("other", name));
    expect(actionsOf(await shop.json(EAGER))).toEqual(["mark"]);
  });
});

test("gc never trims the log, and what was rolled back stays out after its zip is gone", async () => {
  const shop = await Shop.open();
  const first = await shop.up({ api: 1 });
  await shop.up({ api: "bad" });
  await shop.json(["rollback", "--apply", "--yes"]);
  await shop.up({ api: 3 });
  const { log } = await shop.json(["history", "--log"]);
  await shop.json(EAGER);
  expect(actionsOf(await shop.json(EAGER))).toEqual(["delete", "delete"]);
  expect((await shop.json(["history", "--log"])).log).toEqual(log);
  expect((await shop.json(["history"])).deployments).toHaveLength(4);
  expect((await shop.failure(["rollback"])).message).toContain(`release ${first} is no longer whole`);
  expect(actionsOf(await shop.json(["gc", "--keep", "50"]))).toEqual([]);
  expect((await shop.edit({ api: "bad" }).failure()).code).toBe("old-code");
  await shop.up({ api: 1 });
});

test.each([["--images"], ["--versions", "--no-live-check"]])("gc %s refuses what it cannot judge", async (...args) => {
  expect((await (await Shop.open()).failure(["gc", ...args])).code).toBe("usage");
});

test("seeing one stack's functions says nothing of another's", async () => {
  const shop = await Shop.open({ stacks: { prod: { terraform: { workspace: "prod" } } } });
  await shop.up({ api: 1 });
  for (const api of [2, 3]) await shop.justBuild({ api, worker: api }, "--stack", "prod");
  const result = await shop.json(EAGER);
  expect([result.unreferenced, result.stderr]).toEqual([[], expect.stringContaining('the stack "prod"')]);
});

test("without Lambda's word, gc keeps what a failed deployment may have left running", async () => {
  const shop = await Shop.open();
  await shop.up({ api: 1 });
  await shop.failUp({ api: 2 }, 1);
  await shop.justBuild({ api: 3 });
  expect((await shop.json([...EAGER, "--no-live-check"])).unreferenced).toEqual([]);
});
