import { expect, test } from "vitest";
import { Shop } from "../rig/releases.ts";

const EAGER = ["gc", "--yes", "--keep", "1", "--older-than", "0s", "--grace", "0s"];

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
  for (const _run of [1, 2]) await shop.json(EAGER);
  expect([shop.exists(zip), (await shop.json(["history"])).releases.length]).toEqual([true, 2]);
});

test("gc asks the functions on record that its own account does not list", async () => {
  const shop = await Shop.open();
  await shop.up({ api: 1 });
  const zip = await applyAndMoveOn(shop);
  shop.cloud.isElsewhere = true;
  await shop.json(EAGER);
  expect((await shop.json(EAGER)).unreferenced.map(({ action }) => action)).toEqual(["delete", "delete"]);
  expect(shop.exists(zip)).toBe(true);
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
