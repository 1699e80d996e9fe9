import { describe, expect, test } from "vitest";
import { functionArn } from "../rig/cloud.ts";
import { Project, temporaryFolder } from "../rig/project.ts";
import { Shop } from "../rig/releases.ts";
import { code, TFVARS } from "../rig/shop.ts";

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

describe("a hotfix that was deployed from a release branch", () => {
  const lines = (top, bottom) => ({ "api/app.py": `TOP = "${top}"\n\n\n${code("api")}\n\nBOTTOM = "${bottom}"\n` });

  /** Ends on main, which has gone on with the package `worker`. */
  async function deployHotfix(config = {}) {
    const shop = await Shop.open(config);
    const git = (...args) => shop.exec("git", args);
    await shop.write(lines("bug", "old")).commit();
    await git("branch", "-M", "main");
    await shop.up({});
    await git("checkout", "-qb", "release");
    await shop.write(lines("first try", "old")).commit();
    await shop.write({ ...lines("fixed", "old"), "CHANGELOG.md": "1.0.1", VERSION: "1.0.1" }).commit();
    await shop.up({});
    await git("checkout", "-q", "main");
    await shop.edit({ worker: 2 }).commit();
    return { shop, git };
  }

  async function cloneOf(shop, ...args) {
    const dir = temporaryFolder();
    await shop.exec("git", ["clone", "-q", "--single-branch", ...args, `file://${shop.dir}`, dir]);
    await shop.exec("cp", ["-a", ".lambda-ship", dir]);
    return new Project({}, { dir, env: shop.env });
  }

  test("is not undone by main, also where main has changed the package, until it is allowed", async () => {
    const { shop } = await deployHotfix();
    expect((await shop.build()).stderr).toMatch(/this build undoes what the deployed commit \w+ changed in "api":/);
    expect(await oldCodeIn(shop, "check")).toEqual(API);
    await shop.write(lines("bug", "new")).commit();
    const { findings } = await shop.json(["up", "--yes"], { code: 2 });
    expect(findings).toMatchObject([{ rule: "old-code", fix: expect.stringMatching(/lambda-ship allow api$/) }]);
    await shop.json(["allow", "api"]);
    expect(await oldCodeIn(shop, "up", "--yes")).toEqual([]);
  });

  test.each([
    ["a cherry-pick", ["cherry-pick", "main..release"]],
    ["a squash", ["merge", "-q", "--squash", "release"]],
    ["a merge", ["merge", "-q", "--no-edit", "release"]],
    ["a copy of its code alone", ["checkout", "release", "--", "api"]],
  ])("passes with %s, and with later edits of the same lines", async (_name, args) => {
    const { shop, git } = await deployHotfix();
    await shop.write(lines("bug", "new")).commit();
    await git(...args);
    await shop.commit();
    expect([(await shop.build()).stderr.includes("warning"), await oldCodeIn(shop, "check")]).toEqual([false, []]);
    await shop.write(lines("better", "new")).commit();
    expect(await oldCodeIn(shop, "up", "--yes")).toEqual([]);
  });

  test("is judged by digests in a clone that lacks its commit", async () => {
    const { shop } = await deployHotfix();
    for (const depth of [[], ["--depth=1"]])
      expect(await oldCodeIn(await cloneOf(shop, ...depth), "up", "--yes")).toEqual(API);
    await shop.write(lines("fixed", "new")).commit();
    expect(await oldCodeIn(await cloneOf(shop), "up", "--yes")).toEqual([]);
  });

  test("is not mistaken, in a shallow clone, for a commit of main that was reverted", async () => {
    const shop = await Shop.open();
    for (const api of [1, 2]) {
      await shop.edit({ api }).commit();
      await shop.up({});
    }
    await shop.commit();
    await shop.edit({ api: 1 });
    await shop.exec("git", ["commit", "-qam", "revert"], { env: { GIT_COMMITTER_DATE: "2090-01-01T00:00:00Z" } });
    expect(await oldCodeIn(await cloneOf(shop, "--depth=1"), "up", "--yes")).toEqual([]);
  });

  test("is only a branch that was tried, on a dev stack", async () => {
    const { shop, git } = await deployHotfix({ dev: true });
    await git("checkout", "-q", "main~");
    const { findings, stderr } = await shop.json(["up", "--yes"]);
    expect([findings, stderr.includes("warning")]).toEqual([[], false]);
  });
});

describe("an alias that was moved back by hand", () => {
  const ARN = functionArn("default", "api");
  const ALIAS = [expect.stringMatching(/^old-code error aws_lambda_alias\./)];

  async function moveBack(bad = { api: "bad" }) {
    const shop = await Shop.open();
    shop.cloud.declare(shop, { api: { aliases: { live: "follows" } } });
    await shop.up({ api: "older" });
    const good = await shop.up({ api: "good" });
    const serving = shop.cloud.reached(ARN);
    await shop.up(bad);
    shop.cloud.versions.move(`${ARN}:live`, "2");
    return { shop, good, serving };
  }

  test("is not moved forward by an unrelated merge, but by a fix or after allow", async () => {
    const { shop, serving } = await moveBack();
    expect(await oldCodeIn(shop, "check")).toEqual(ALIAS);
    expect(await oldCodeIn(shop.edit({ worker: 2 }), "up", "--yes")).toEqual(ALIAS);
    expect(shop.cloud.reached(ARN)).toEqual(serving);
    await shop.edit({ api: "fixed" }).build();
    expect(await oldCodeIn(shop, "check")).toEqual([]);
    await shop.edit({ api: "bad" }).json(["allow", "api"]);
    expect(await oldCodeIn(shop, "up", "--yes")).toEqual([]);
  });

  test.each([
    ["rollback", { api: "bad" }, () => []],
    ["rollback ID", { api: "bad" }, (id) => [id]],
    ["rollback where another function was left on the bad release", { api: "bad", worker: 2 }, () => []],
  ])("is completed by %s, which withdraws the code", async (_name, bad, operandsOf) => {
    const { shop, good, serving } = await moveBack(bad);
    expect(await shop.chosenBy("rollback", ...operandsOf(good), "--apply", "--yes")).toBe(good);
    expect([shop.cloud.reached(ARN), [shop.cloud.functions.get(ARN)]]).toEqual([serving, serving]);
    expect((await shop.failure()).fix).toContain(`allow ${Object.keys(bad).join(" ")};`);
  });
});

describe("a pin", () => {
  /** Runs `work` in a checkout that shares the store. */
  async function elsewhere(shop, work) {
    const pinned = shop.read(TFVARS);
    await work();
    shop.write({ [TFVARS]: pinned });
  }

  test.each(["pull", "rollback"])("from %s is stopped once a newer deployment is on record", async (command) => {
    const shop = await Shop.open();
    for (const api of [1, 2]) await shop.up({ api });
    await shop.json([command]);
    expect(await oldCodeIn(shop, "check")).toEqual([]);
    await elsewhere(shop, () => shop.up({ api: 3 }));
    const { findings } = await shop.json(["check"], { code: 2 });
    expect(findings).toMatchObject([{ rule: "old-code", fix: expect.stringMatching(/ship pull;.*ship build/) }]);
    await shop.json(["pull"]);
    expect(await oldCodeIn(shop, "check")).toEqual([]);
  });

  test("from promote is stopped too, but neither by its own deployment nor by a verify of the one it replaces", async () => {
    const stacks = { staging: { terraform: { workspace: "staging" } }, prod: { terraform: { workspace: "prod" } } };
    const shop = await Shop.open({ stacks });
    const [PROD, file] = [["--stack", "prod"], "lambda-ship.prod.tfvars.json"];
    const first = await shop.up({ api: 1 }, ...PROD);
    const promoted = await shop.up({ api: 2 }, "--stack", "staging");
    await shop.json(["promote", "--from", "staging", "--to", "prod"]);
    const pinned = { [file]: shop.read(file) };
    for (const [release, expected] of [
      [first, []],
      [promoted, []],
      [first, API],
    ]) {
      await shop.up({}, "--release", release, ...PROD);
      expect(await oldCodeIn(shop.write(pinned), "check", ...PROD)).toEqual(expected);
    }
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
    await shop.edit({ worker: 2 }).build("--allow-old-code");
    expect(await oldCodeIn(shop, "check")).toEqual(API);
    expect(await oldCodeIn(shop, "up", "--yes")).toEqual(API);
    expect(await oldCodeIn(shop, "up", "--yes", "--release", bad)).toEqual(API);
    await shop.up({ api: "fixed" });
    expect(await oldCodeIn(shop.edit({ api: "bad" }), "up", "--yes")).toEqual(API);
  });

  test("stops build, which leaves tfvars alone and offers pull", async () => {
    const { shop, bad } = await rollBack();
    shop.apply();
    const good = shop.read(TFVARS);
    expect(await shop.write({ "README.md": "news" }).failure()).toMatchObject({
      code: "old-code",
      message: expect.stringContaining(`brings back "api" as in release ${bad}`),
      fix: expect.stringMatching(/lambda-ship allow api;.* lambda-ship pull$/),
    });
    expect(await oldCodeIn(shop, "up", "--yes")).toEqual(API);
    expect(shop.read(TFVARS)).toBe(good);
    await shop.json(["pull"]);
    expect(await oldCodeIn(shop, "check")).toEqual([]);
    await shop.edit({ worker: 2 }).build("--only", "worker");
  });

  test("is cleared by the allow that the message prints, for that code and that rollback only", async () => {
    const packages = Object.fromEntries(["api", "orders", "worker"].map((name) => [name, { source: name }]));
    const shop = await Shop.open({ packages });
    await shop.up({ orders: 1 });
    await shop.up({ api: 2, orders: "bad", worker: 2 });
    await shop.json(["rollback", "--apply", "--yes"]);
    const { fix } = await shop.edit({ orders: "fixed" }).failure();
    const printed = /lambda-ship (allow [^;]+)/.exec(fix)[1];
    expect(printed).toBe("allow api worker");
    const before = shop.read(TFVARS);
    for (const _twice of [1, 2]) await shop.json(printed.split(" "));
    expect(shop.read(TFVARS)).toBe(before);
    expect((await shop.json(["history", "--log"])).log.filter(({ kind }) => kind === "allow")).toHaveLength(1);
    expect((await shop.json(["preview"])).oldCode).toEqual([]);
    expect((await shop.edit({ orders: "bad" }).failure()).fix).toContain("allow orders;");

    await shop.up({ orders: "fixed" });
    await shop.json(["rollback", "--apply", "--yes"]);
    expect((await shop.edit({ orders: "fixed again" }).failure()).fix).toContain("allow api worker;");
    expect((await shop.failure(["allow", "apis"])).code).toBe("package-unknown");
  });

  test("is cleared in a release that is deployed by its id", async () => {
    const { shop, bad } = await rollBack();
    shop.apply();
    const { findings } = await shop.remove("api").json(["up", "--yes", "--release", bad], { code: 2 });
    await shop.json(/lambda-ship (allow [^;]+)/.exec(findings[0].fix)[1].split(" "));
    expect(await oldCodeIn(shop, "up", "--yes", "--release", bad)).toEqual([]);
  });

  test("passes on a dev stack", async () => {
    const { shop } = await rollBack({ dev: true });
    shop.apply();
    await shop.build();
    expect(await oldCodeIn(shop, "up", "--yes")).toEqual([]);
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
    await shop.build("--allow-old-code");
    shop.apply();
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
