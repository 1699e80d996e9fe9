import { describe, expect, test } from "vitest";
import { functionArn } from "../rig/cloud.ts";
import { openIn } from "../rig/engine.ts";
import { Project } from "../rig/project.ts";
import { Shop } from "../rig/releases.ts";
import { code, TFVARS } from "../rig/shop.ts";

const stacksOf = (...names) => Object.fromEntries(names.map((name) => [name, { terraform: { workspace: name } }]));

describe("status", () => {
  test("says what serves in each stack, since when, and how it differs from the one before", async () => {
    const shop = await Shop.open({ stacks: stacksOf("dev", "idle", "staging", "prod") });
    const commit = await shop.commit();
    const old = await shop.up({}, "--stack", "prod");
    const fresh = await shop.up({ api: 2 }, "--stack", "staging");
    await shop.justBuild({}, "--stack", "dev");
    shop.cloud.apply("dev", shop.tfvars("lambda-ship.dev.tfvars.json"));
    await shop.justBuild({ worker: "never deployed" }, "--stack", "prod");

    const env = { LAMBDA_SHIP_STACK: "dev" };
    const { deployments } = await shop.json(["history", "--stack", "prod"]);
    const { stacks } = await shop.json(["status"], { env });
    expect(Object.keys(stacks)).toEqual(["dev", "idle", "staging", "prod"]);
    expect(stacks).toMatchObject({
      dev: { release: fresh, since: null, differs: [] },
      idle: { release: null, commit: null, differs: [] },
      staging: { release: fresh, dirty: true, comparedWith: "dev", differs: [] },
      prod: { release: old, commit, since: deployments[0].time, comparedWith: "staging", differs: ["api"] },
    });
    expect((await shop.ship(["status"])).stdout).toMatch(
      new RegExp(`\n  prod +${old} +${commit.slice(0, 7)} +[\\d: -]+ from staging: api\n$`),
    );
    expect(Object.keys((await shop.json(["status", "--stack", "prod"])).stacks)).toEqual(["prod"]);
  });

  test("shows the other stacks when one cannot be asked", async () => {
    const shop = await Shop.open({
      stacks: { prod: { store: { bucket: "${BUCKET}", prefix: "a" } }, ...stacksOf("dev") },
    });
    const release = await shop.up({}, "--stack", "dev");
    const { stacks } = await shop.json(["status"], { code: 1 });
    expect(stacks).toMatchObject({ prod: { error: { code: "variable-unset" } }, dev: { release } });
    expect((await shop.ship(["status"])).stdout).toContain(release);
  });

  test("of a config without stacks names a mix, and code that was replaced by hand", async () => {
    const shop = await Shop.open();
    await shop.up({});
    await shop.failUp({ api: 2, worker: 2 }, 1);
    const ship = await openIn(shop);
    expect((await ship.status()).stacks._default).toMatchObject({ release: null, running: { status: "mixed" } });
    shop.cloud.functions.set(functionArn("default", "api"), "by hand");
    expect((await shop.ship(["status"])).stdout).toContain("something else has replaced it");
  });
});

describe("history", () => {
  test("compares each release with what ran before it, not with a build that never ran", async () => {
    const shop = await Shop.open();
    await shop.up({});
    const branch = await shop.justBuild({ worker: "branch" });
    const second = await shop.up({ api: 2, worker: 1 });
    const applied = await shop.buildAndApply({ api: 3 });
    const waiting = await shop.justBuild({ worker: 2 });
    const { releases } = await shop.json(["history"]);
    expect(releases.slice(0, 4).map(({ id, changes }) => [id, changes.updated])).toEqual([
      [waiting, ["worker"]],
      [applied, ["api"]],
      [second, ["api"]],
      [branch, ["worker"]],
    ]);
  });

  test("--log lists all that was done, newest first, with the overrides, and asks neither Lambda nor Terraform", async () => {
    const shop = await Shop.open();
    const one = await shop.up({ api: 1 });
    const two = await shop.failUp({ api: 2 }, 1);
    await shop.json(["rollback", "--any-repository"]);
    await shop.json(["allow", "api"], { env: { GITHUB_ACTOR: "ana\u001b[2J" } });
    await shop.up({ api: 3 }, "--allow-old-code", "--ignore", "empty-hash");
    Object.assign(shop.cloud, { deniesLambda: true, hasState: false });
    const overrides = ["--allow-old-code", "--ignore empty-hash"];
    expect((await shop.json(["history", "--log"])).log).toMatchObject([
      { kind: "deployment", overrides },
      { kind: "attempt", outcome: "succeeded", overrides },
      { kind: "allow", packages: { api: expect.any(String) }, overrides: [] },
      { kind: "rollback", from: two, release: one, overrides: ["--any-repository"] },
      { kind: "attempt", release: two, outcome: "failed" },
      { kind: "deployment", release: one },
      { kind: "attempt", release: one },
    ]);
    const { stdout } = await shop.ship(["history", "--log", "--limit", "4"]);
    expect(stdout.split("\n").slice(3)).toEqual([
      expect.stringMatching(/ allow +api +ana\\u001b\[2J$/),
      expect.stringContaining(`from ${two}, withdrew api --any-repository`),
      "",
    ]);
  });
});

describe("a config whose top level only holds what its stacks share", () => {
  const packages = { api: { source: "api" } };
  const stacks = { dev: { terraform: { dir: "dev" } }, prod: { terraform: { dir: "prod" } } };
  const files = { "api/app.py": code(1), "dev/main.tf": "", "prod/main.tf": "" };

  test.each([
    ["a local store", {}],
    ["a store that the stacks complete", { store: { prefix: "shop" } }],
  ])("and %s, asks for a stack", async (_name, config) => {
    const project = new Project(files).configure({ packages, stacks, ...config });
    for (const command of ["build", "preview", "history", "pull", "rollback", "verify", "up --yes", "allow api"]) {
      const error = await project.failure(command.split(" "));
      expect(error).toMatchObject({ code: "stack-needed", message: "choose a stack: dev, prod" });
    }
    expect(project.exists(TFVARS)).toBe(false);
  });

  test("is deployable with a root module, an output or releases of its own", async () => {
    await new Project({ ...files, "main.tf": "" }).configure({ packages, stacks }).build();
    await new Project(files).configure({ packages, stacks, output: "all.tfvars.json" }).build();
    const project = new Project(files).configure({ packages });
    await project.build();
    await project.remove(TFVARS).configure({ packages, stacks }).build();
    await project.build("--stack", "dev");
  });
});
