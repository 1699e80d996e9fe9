import { describe, expect, test } from "vitest";
import { Project, temporaryFolder } from "../rig/project.ts";
import { Shop } from "../rig/releases.ts";

const stacks = { staging: { terraform: { workspace: "staging" } }, prod: { terraform: { workspace: "prod" } } };
const PROMOTE = ["promote", "--from", "staging", "--to", "prod"];
const GC = ["gc", "--no-live-check"];

test("history shows a dirty tree, the build's time, who deployed and from which run; promote warns", async () => {
  const shop = await Shop.open({ stacks });
  const commit = await shop.commit();
  const id = await shop.up({ api: "uncommitted" }, "--stack", "staging");
  const { time } = await shop.entryOf(id, "--stack", "staging");
  expect((await shop.json(PROMOTE)).stderr).toContain(`release ${id} was built with uncommitted changes`);
  const env = { GITHUB_ACTOR: "octocat", GITHUB_REPOSITORY: "acme/shop", GITHUB_RUN_ID: "7" };
  await shop.json(["up", "--yes", "--stack", "prod", "--release", id], { env });

  const run = "https://github.com/acme/shop/actions/runs/7";
  expect(await shop.json(["history", "--stack", "prod"])).toMatchObject({
    releases: [{ id, time, commit, dirty: true, promoted: { from: "staging" } }],
    deployments: [{ by: "octocat", run }],
    attempts: [{ outcome: "succeeded" }],
  });
  expect((await shop.ship(["history", "--stack", "prod"])).stdout).toMatch(
    new RegExp(`dirty .* current .* octocat ${run}`),
  );

  const clean = await shop.commit();
  await shop.up({}, "--stack", "staging");
  expect(await shop.entryOf(id, "--stack", "staging")).toMatchObject({ commit: clean, dirty: false, time });
});

test("an untracked file makes a release dirty only among its sources", async () => {
  const shop = await Shop.open();
  await shop.commit();
  expect((await shop.entryOf(await shop.write({ tfplan: "", "comment.md": "" }).justBuild({}))).dirty).toBe(false);
  expect((await shop.entryOf(await shop.write({ "api/new.py": "" }).justBuild({}))).dirty).toBe(true);
});

test("ignored code in a bundle makes a release dirty, until the printed line names it", async () => {
  const project = new Project({
    ".gitignore": "*.local.js\n.lambda-ship/\n*.tfvars.json\n",
    "api/package.json": "{}",
    "api/index.js": 'try { require("./config.local.js") } catch {}\nexports.handler = async () => {};',
    "api/config.local.js": "console.log('laptop');",
  });
  const api = { source: "api", build: "node", runtime: "nodejs22.x", handler: "index.handler" };
  const isDirty = async () => (await project.json(["history"])).releases[0].dirty;
  await project.configure({ packages: { api } }).commit();
  const { stdout, stderr } = await project.ship(["build", "--strict"]);
  expect(await isDirty()).toBe(true);
  const [, line] = /add "(.*)" to exclude/.exec(stdout + stderr);
  await project.configure({ packages: { api: { ...api, exclude: [line] } } }).commit();
  await project.write({ "api/config.local.js": "console.log('generated');" }).build();
  expect(await isDirty()).toBe(false);
});

test("a release is dirty if an input or the config differs from the commit, and not for an edit elsewhere", async () => {
  const shop = await Shop.open();
  const edits = {
    elsewhere: () => shop.write({ "main.tf": "# edited" }),
    edited: () => shop.edit({ worker: 2 }),
    deleted: () => shop.remove("worker/util.py"),
    config: () => shop.configure({ ...shop.config, defaults: { architecture: "arm64" } }),
  };
  const dirty = [];
  for (const [name, edit] of Object.entries(edits)) {
    await shop.write({ "worker/util.py": "" }).edit({ api: name }).commit();
    if ((await shop.entryOf(await edit().justBuild({}))).dirty) dirty.push(name);
  }
  expect(dirty).toEqual(["edited", "deleted", "config"]);
});

test("an entry that promote only kept is still compared with its sources", async () => {
  const shop = await Shop.open({ stacks: { ...stacks, staging: { ...stacks.staging, packages: ["api"] } } });
  await shop.build("--stack", "prod");
  await shop.up({ api: 2 }, "--stack", "staging");
  await shop.edit({ api: 3, worker: 2 }).json(PROMOTE);
  const input = JSON.stringify({ artifacts: JSON.stringify(shop.tfvars("lambda-ship.prod.tfvars.json")) });
  expect(await shop.failure(["check", "--guard", "--stack", "prod"], { input })).toMatchObject({
    code: "stale-artifact",
    message: expect.stringContaining('"worker"'),
  });
});

describe("a prefix belongs to one repository", () => {
  async function deployedFromGit() {
    const shop = await Shop.open({ stacks });
    await shop.commit();
    await shop.exec("git", ["remote", "add", "origin", "https://user:token@example.com/acme/shop.git"]);
    await shop.edit({ api: 2 }).commit();
    return { shop, id: await shop.up({}, "--stack", "staging") };
  }

  async function besideIt(shop, prepare) {
    const other = new Project({}, { dir: temporaryFolder(), env: shop.env });
    await other.exec("sh", ["-ec", `${prepare}; cp -a "$0/.lambda-ship" .`, shop.dir]);
    return other;
  }
  const UNRELATED = 'git -C "$0" archive HEAD | tar x; git init -q; git add -A; git commit -qm other';

  test("another one is refused, and told whose it is", async () => {
    const { shop, id } = await deployedFromGit();
    const other = await besideIt(shop, UNRELATED);
    const onStaging = [["pull"], ["pull", id], ["rollback"], GC].map((args) => [...args, "--stack", "staging"]);
    for (const args of [...onStaging, PROMOTE]) {
      const { code, message } = await other.failure(args);
      expect([code, message]).toEqual(["prefix-shared", expect.stringContaining('"example.com/acme/shop"')]);
    }
    expect((await other.json(["pull", "--stack", "staging", "--any-repository"])).release).toBe(id);
    await other.json([...GC, "--any-repository"]);
    expect((await other.write({ "api/app.py": "" }).build("--stack", "staging")).stderr).toContain(
      "another repository",
    );
    expect(shop.read(`.lambda-ship/store/_meta/v1/releases/staging/${id}.json`)).not.toContain("token");
  });

  test.each([
    ["a fork", 'git clone -q "$0" .; git commit -q --allow-empty -m fork'],
    ["a shallow clone", 'git clone -q --depth=1 "file://$0" .'],
    [
      "a branch with a first commit of its own",
      'git clone -q "$0" .; git checkout -q --orphan new; git commit -qm new',
    ],
    ["a rewritten history", `${UNRELATED}; git remote add origin git@example.com:acme/shop`],
    ["a folder without git", 'git -C "$0" archive HEAD | tar x'],
  ])("%s is not", async (_name, prepare) => {
    const { shop, id } = await deployedFromGit();
    expect((await (await besideIt(shop, prepare)).json(["pull", "--stack", "staging"])).release).toBe(id);
  });
});
