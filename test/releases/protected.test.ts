import { describe, expect, test } from "vitest";
import { functionArn } from "../rig/cloud.ts";
import { Shop } from "../rig/releases.ts";

const [STAGING, PROD] = [
  ["--stack", "staging"],
  ["--stack", "prod"],
];
const PROMOTE = ["promote", "--from", "staging", "--to", "prod"];
const FILE = "lambda-ship.prod.tfvars.json";

const stacksOf = (staging = {}, prod: object = { from: "staging" }) => ({
  other: { terraform: { workspace: "other" } },
  staging: { terraform: { workspace: "staging" }, ...staging },
  prod: { terraform: { workspace: "prod" }, ...prod },
});
const hashIn = (shop, stack, name = "api") => shop.cloud.functions.get(functionArn(stack, name));

async function stage(shop, versions) {
  await shop.edit(versions).commit();
  return shop.up({}, ...STAGING);
}

async function deployToProd(staging = {}) {
  const shop = await Shop.open({ stacks: stacksOf(staging) });
  const release = await stage(shop, { api: 1 });
  await shop.json(PROMOTE);
  return { shop, first: await shop.up({}, "--release", release, ...PROD) };
}

describe("a protected stack", () => {
  test("says what to run while it has nothing to keep", async () => {
    const shop = await Shop.open({ stacks: stacksOf() });
    expect((await shop.failure(["build", ...PROD])).fix).toContain("lambda-ship promote --from staging --to prod");
    const release = await stage(shop, {});
    await shop.json(PROMOTE);
    expect((await shop.failure(["up", "--yes", ...PROD])).fix).toContain(`up --release ${release} --stack prod`);
  });

  test("keeps its release through build and up, whatever is at HEAD or awaits approval, and rolls back", async () => {
    const { shop, first } = await deployToProd();
    const second = await stage(shop, { api: 2 });
    const { packages, baseline } = await shop
      .edit({ worker: "at HEAD" })
      .json(["preview", ...PROD, "--var-file", "plan.tfvars.json"]);
    expect([baseline, packages.api.changes.modified, packages.worker.status]).toEqual([
      "deployment",
      ["app.py"],
      "unchanged",
    ]);
    expect(shop.tfvars("plan.tfvars.json").api.source_code_hash).toBe(hashIn(shop, "staging"));
    expect((await shop.ship(["preview", ...PROD])).stdout).toContain(
      "Next: lambda-ship promote --from staging --to prod",
    );

    await shop.json(PROMOTE);
    await shop.json(["build", "--check", ...PROD], { code: 2 });
    expect((await shop.build("--stack", "*")).stacks.prod.release).toBe(first);
    shop.remove("api", "worker");
    expect((await shop.build("--shard", "1/1", ...PROD)).packages).toEqual({});
    expect(await shop.up({}, ...PROD)).toBe(first);
    await shop.build("--check", ...PROD);
    expect((await shop.json(["check", ...PROD])).findings).toEqual([]);

    await shop.up({}, "--release", second, ...PROD);
    expect([await shop.up({}, ...PROD), hashIn(shop, "prod")]).toEqual([second, hashIn(shop, "staging")]);
    await shop.json(["rollback", ...PROD]);
    expect(await shop.remove(FILE).up({}, ...PROD)).toBe(first);
  });

  test("keeps a promotion that a plain apply deployed, and is not promoted what it rolled back", async () => {
    const { shop, first } = await deployToProd();
    const second = await stage(shop, { api: 2 });
    expect((await shop.ship(PROMOTE)).stdout).toContain(`Next: lambda-ship up --release ${second} --stack prod`);
    const before = hashIn(shop, "prod");
    shop.cloud.functions.set(functionArn("prod", "api"), hashIn(shop, "staging"));
    expect((await shop.build(...PROD)).release).toBe(second);
    shop.cloud.functions.set(functionArn("prod", "api"), before);

    await shop.up({}, "--release", second, ...PROD);
    await shop.json(["rollback", "--apply", "--yes", ...PROD]);
    await stage(shop, { worker: 2 });
    const kept = shop.read(FILE);
    const { code, fix } = await shop.failure(PROMOTE);
    expect([code, shop.read(FILE), (await shop.build(...PROD)).release]).toEqual(["old-code", kept, first]);
    await shop.json(/lambda-ship (allow [^;]*)/.exec(fix)[1].split(" "));
    expect((await shop.json(PROMOTE)).packages.api.status).toBe("updated");
  });

  test("takes nothing that is dirty, unverified or from another stack, until the fix is followed", async () => {
    const { shop } = await deployToProd();
    const before = shop.read(FILE);
    const refusalOf = async (args) => {
      const { code, message } = await shop.failure(args);
      expect([code, shop.read(FILE)]).toEqual(["stack-protected", before]);
      return message;
    };
    expect(await refusalOf(["promote", "--from", "other", "--to", "prod"])).toContain('only from "staging"');
    await shop.up({ api: "dirty" }, ...STAGING);
    expect(await refusalOf(PROMOTE)).toContain("clean commit");
    await stage(shop, {});
    await shop.edit({ api: "unverified" }).commit();
    const unverified = await shop.justBuild({}, ...STAGING);
    expect(await refusalOf([...PROMOTE, "--release", unverified])).toContain("verified");
    await shop.json(PROMOTE);
    await shop.up({}, "--release", unverified, ...STAGING);
    await shop.json([...PROMOTE, "--release", unverified]);
  });

  test("keeps what it ran before it was protected, and refuses what it had only built", async () => {
    const shop = await Shop.open({ stacks: stacksOf({}, {}) });
    const older = await shop.up({ api: 1 }, ...PROD);
    const running = await shop.up({ api: 2 }, ...PROD);
    const built = await shop.justBuild({ api: 3 }, ...PROD);
    shop.configure({ ...shop.config, stacks: stacksOf() });
    expect(await shop.up({}, ...PROD)).toBe(running);
    for (const command of [["pull"], ["rollback"], ["up", "--yes", "--release"]])
      expect((await shop.failure([...command, built, ...PROD])).code).toBe("stack-protected");
    expect(await shop.chosenBy("rollback", older, "--apply", "--yes", ...PROD)).toBe(older);
    expect(await stage(shop, {})).toBe(built);
    await shop.json(PROMOTE);
    expect(await shop.up({}, "--release", built, ...PROD)).toBe(built);
  });

  test("builds a package that its source lacks, from a clean commit", async () => {
    const { shop } = await deployToProd({ packages: ["api"] });
    const [api, worker] = [hashIn(shop, "prod"), hashIn(shop, "prod", "worker")];
    expect([api, worker]).toEqual([hashIn(shop, "staging"), expect.any(String)]);
    expect((await shop.edit({ api: 2, worker: 2 }).failure(["build", ...PROD])).message).toContain('builds "worker"');
    await shop.commit();
    await shop.up({}, ...PROD);
    expect([hashIn(shop, "prod"), hashIn(shop, "prod", "worker") === worker]).toEqual([api, false]);
  });

  test.each([
    [{ from: "stagin" }, 'there is no stack "stagin"'],
    [{ from: "prod" }, "from itself"],
    [{ from: "staging", dev: true }, "both from and dev"],
  ])("with %j is a config error", async (prod, message) => {
    const shop = await Shop.open({ stacks: stacksOf({}, prod) });
    expect(await shop.failure(["build", ...STAGING])).toMatchObject({
      code: "config-invalid",
      message: expect.stringContaining(message),
    });
  });
});

test("gc names the stacks whose store it did not look at", async () => {
  const shop = await Shop.open({ stacks: stacksOf({ store: { bucket: "other", prefix: "staging" } }) });
  expect((await shop.ship(["gc", "--no-live-check", ...PROD])).stdout).toContain("Run gc with --stack for staging.");
});

describe("promote", () => {
  test("takes the uncommitted code that dev left running only if it is named", async () => {
    const shop = await Shop.open({ stacks: stacksOf({ dev: true }, {}) });
    await stage(shop, {});
    await shop.json(PROMOTE);
    await shop.edit({ api: "half done" }).json(["dev", "--once", ...STAGING]);
    const { code, fix } = await shop.failure(PROMOTE);
    expect(code).toBe("release-uncommitted");
    await shop.json(/lambda-ship (promote .*)$/.exec(fix)[1].split(" "));
  });

  test("refuses a package that has its stack's name built in, and names another value that differs", async () => {
    const build = {
      use: "command",
      run: "echo $STAGE $COLOR > out",
      output: "out",
      inputs: [],
      env: ["STAGE", "COLOR"],
    };
    const shop = await Shop.open({ stacks: stacksOf({}, {}), packages: { api: { source: "api", build } } });
    const { release } = await shop.json(["build", ...STAGING], { env: { STAGE: "staging", COLOR: "s3cret-red" } });
    const promote = [...PROMOTE, "--release", release];
    const env = { STAGE: "prod", COLOR: "blue" };
    expect(await shop.failure(promote, { env })).toMatchObject({
      code: "stack-built-in",
      message: expect.stringContaining("STAGE=staging"),
    });
    expect([shop.exists(FILE), shop.read(`.lambda-ship/store/_meta/v1/releases/staging/${release}.json`)]).toEqual([
      false,
      expect.not.stringContaining("s3cret"),
    ]);

    shop.configure({ ...shop.config, packages: { api: { source: "api", build, allow: ["stack-built-in"] } } });
    expect((await shop.json(promote, { env })).stderr).toContain('"api" keeps the COLOR that it was built with');
    expect((await shop.json(promote, { env: { COLOR: "s3cret-red" } })).stderr).not.toContain("warning");
  });
});
