import { describe, expect, test } from "vitest";
import { Project, temporaryFolder } from "../rig/project.ts";
import { Shop } from "../rig/releases.ts";

async function oldCodeIn(project, ...args) {
  const { stdout } = await project.ship(["--json", ...args]);
  return JSON.parse(stdout).findings.map(({ rule, level, address }) => `${rule} ${level} ${address}`);
}

const API = ["old-code error aws_lambda_function.api"];

describe("the pipeline of an earlier commit", () => {
  async function deployCommits(...versions) {
    const shop = await Shop.open();
    const commits = [];
    for (const api of versions) {
      commits.push(await shop.edit({ api }).commit());
      await shop.up({});
    }
    return { shop, commits };
  }

  test("is warned by build and stopped by check and up, unless a flag allows it", async () => {
    const { shop, commits } = await deployCommits(1, 2, 3);
    const fixed = new Map(shop.cloud.functions);
    await shop.exec("git", ["checkout", "-q", commits[0]]);
    expect((await shop.build()).stderr).toContain(`the later commit ${commits[2].slice(0, 7)} is deployed`);
    expect(await oldCodeIn(shop, "check")).toEqual(API);
    expect((await shop.json(["up", "--yes"], { code: 2 })).status).toBe("stopped");
    expect(shop.cloud.functions).toEqual(fixed);
    expect(await oldCodeIn(shop, "check", "--allow-old-code")).toEqual([]);
    await shop.up({}, "--allow-old-code");
    expect(shop.cloud.functions).not.toEqual(fixed);
  });

  test("is stopped in a clone that has only that commit", async () => {
    const { shop, commits } = await deployCommits(1, 2, 3, 4);
    await shop.exec("git", ["branch", "old", commits[1]]);
    const dir = temporaryFolder();
    await shop.exec("git", ["clone", "-q", "--depth=1", "--branch=old", `file://${shop.dir}`, dir]);
    await shop.exec("cp", ["-a", ".lambda-ship", dir]);
    expect(await oldCodeIn(new Project({}, { dir, env: shop.env }), "up", "--yes")).toEqual(API);
  });

  test("is stopped after a plain apply, and after a revert, whose release is an old one", async () => {
    const { shop, commits } = await deployCommits(1, 2, 1);
    await shop.exec("git", ["checkout", "-q", commits[1]]);
    expect(await oldCodeIn(shop, "up", "--yes")).toEqual(API);

    await shop.exec("git", ["checkout", "-q", commits[2]]);
    await shop.edit({ api: 4 }).commit();
    await shop.buildAndApply({});
    await shop.exec("git", ["checkout", "-q", commits[2]]);
    expect(await oldCodeIn(shop, "up", "--yes")).toEqual(API);
  });

  test("is not mistaken for another branch, or for a release that was chosen", async () => {
    const { shop, commits } = await deployCommits(1, 2);
    await shop.exec("git", ["checkout", "-q", commits[0]]);
    await shop.json(["rollback"]);
    expect(await oldCodeIn(shop, "check")).toEqual([]);
    await shop.edit({ api: "hotfix" }).commit();
    expect(await oldCodeIn(shop, "up", "--yes")).toEqual([]);
  });
});

describe("code that was rolled back", () => {
  async function rollBack(config = {}) {
    const shop = await Shop.open(config);
    await shop.up({ api: 1 });
    const bad = await shop.up({ api: "bad" });
    await shop.json(["rollback"]);
    return { shop, bad };
  }

  test("stops an unrelated merge until it is fixed", async () => {
    const { shop, bad } = await rollBack();
    shop.apply();
    expect((await shop.edit({ worker: 2 }).build()).stderr).toContain(`brings back "api" as in release ${bad}`);
    expect(await oldCodeIn(shop, "check")).toEqual(API);
    expect(await oldCodeIn(shop, "up", "--yes")).toEqual(API);
    expect(await oldCodeIn(shop, "up", "--yes", "--release", bad)).toEqual(API);
    await shop.up({ api: "fixed" });
    expect(await oldCodeIn(shop.edit({ api: "bad" }), "up", "--yes")).toEqual(API);
  });

  test("has a line in the review comment, until it is fixed", async () => {
    const { shop, bad } = await rollBack();
    const comment = async () => (await shop.ship(["preview", "--markdown"])).stdout;
    shop.edit({ worker: 2 });
    expect(await comment()).toContain(`> **Rolled back:** this change brings back "api" as in release ${bad}`);
    expect((await shop.json(["preview"])).oldCode).toMatchObject([{ packages: ["api"] }]);
    shop.edit({ api: "fixed" });
    expect(await comment()).not.toContain("Rolled back");
  });

  test("needs the flag only once, also in a pipeline that verified no rollback", async () => {
    const { shop } = await rollBack();
    shop.apply();
    await shop.buildAndApply({});
    await shop.json(["verify"]);
    await shop.up({ api: "other" });
    expect(await oldCodeIn(shop.edit({ api: "bad" }), "up", "--yes")).toEqual([]);
  });

  test("stays withdrawn when a scheduled verify comes before the rollback is applied", async () => {
    const { shop, bad } = await rollBack();
    await shop.json(["pull"]);
    await shop.json(["verify"]);
    expect((await shop.entryOf(bad)).rolledBack).toBe(true);
  });
});
