import { renameSync } from "node:fs";
import { expect, test } from "vitest";
import { functionArn } from "../../rig/cloud.ts";
import { Shop } from "../../rig/releases.ts";
import { code } from "../../rig/shop.ts";
import { startDev } from "./support.ts";

async function deployedShop(config = {}, files = {}) {
  const shop = await Shop.open({ dev: true, ...config });
  await shop.write(files).up({});
  return shop;
}

/** Makes a change, and waits until the package's function runs what a clean checkout builds. */
async function expectLive(shop, dev, name, change) {
  const before = shop.cloud.functions.get(functionArn("default", name));
  await change();
  const clean = shop.checkout();
  await clean.build("--only", name);
  const hash = clean.tfvars()[name].source_code_hash;
  expect(hash).not.toBe(before);
  await dev.until(() => shop.cloud.functions.get(functionArn("default", name)) === hash, String(change));
  expect(shop.tfvars()[name].source_code_hash).toBe(hash);
}

test("every way of changing a package ends with its last state live, and touches no other function", async () => {
  const shop = await deployedShop(
    {},
    { "elsewhere/linked.py": "1", "api/linked.py": { link: "../elsewhere/linked.py" } },
  );
  shop.cloud.terraformCalls.length = 0;
  const dev = await startDev(shop);
  const changes = [
    () => shop.edit({ api: 2 }),
    async () => {
      for (let version = 3; version < 12; version++) {
        shop.edit({ api: version });
        await new Promise((resolve) => setTimeout(resolve, version * 5));
      }
    },
    () =>
      renameSync(shop.write({ "api/.app.py.new": code("renamed") }).path("api/.app.py.new"), shop.path("api/app.py")),
    () => shop.write({ "api/lib/deep/new.py": "1" }),
    () => shop.write({ "api/lib/deep/new.py": "2" }),
    () => shop.remove("api/lib/deep/new.py"),
    () => shop.write({ "api/lib/deep/again.py": "1" }),
    () => shop.write({ "elsewhere/linked.py": "2" }),
    // As a branch switch does.
    () => shop.remove("api").write({ "api/app.py": code("other branch"), "api/notes.md": "" }),
    () => shop.edit({ api: "after the switch" }),
    () => shop.configure({ ...shop.config, defaults: { exclude: ["*.md"] } }),
  ];
  for (const change of changes) await expectLive(shop, dev, "api", change);
  expect(new Set(shop.cloud.updates)).toEqual(new Set([functionArn("default", "api")]));
  expect(shop.cloud.terraformCalls).toEqual(["state"]);
  expect(dev.updates[0]).toMatchObject({ package: "api", files: ["api/app.py"], functions: [{ status: "updated" }] });
  expect((await dev.end()).code).toBe("aborted");
});

test("an update names the files that changed or went, and no temporary one", async () => {
  const shop = await deployedShop({}, { "api/old.py": "" });
  const dev = await startDev(shop);
  // As sed -i does.
  renameSync(shop.write({ "api/sedAb12Cd": code(2) }).path("api/sedAb12Cd"), shop.path("api/app.py"));
  shop.remove("api/old.py");
  const named = () => new Set(dev.updates.flatMap(({ files }) => files));
  await dev.until(() => named().has("api/app.py") && named().has("api/old.py"));
  expect(named().size).toBe(2);
});

test("a bundle follows its imports, and a build error leaves the old code running and the others going", async () => {
  const bundled = (name) => ({
    source: `src/${name}.ts`,
    runtime: "nodejs22.x",
    handler: `${name}.handler`,
    build: "node",
  });
  const handler = (from) => `import { value } from "${from}";\nexport const handler = () => value;\n`;
  const shop = await deployedShop(
    { packages: { api: bundled("api"), worker: bundled("worker") } },
    {
      "src/api.ts": handler("../lib/shared"),
      "src/worker.ts": "export const handler = () => 1;",
      "lib/shared.js": "export const value = 1;",
      "other/broken.ts": "export const = ;",
    },
  );
  const dev = await startDev(shop);
  await expectLive(shop, dev, "api", () => shop.write({ "lib/shared.js": "export const value = 2;" }));
  await expectLive(shop, dev, "api", () => shop.write({ "lib/shared.ts": "export const value = 3;" }));

  const running = shop.cloud.functions.get(functionArn("default", "api"));
  shop.write({ "src/api.ts": handler("../other/broken"), "src/worker.ts": "export const handler = () => 2;" });
  await dev.until(() => dev.failures.length > 0 && dev.updates.some((update) => update.package === "worker"));
  expect([dev.failures[0].code, shop.cloud.functions.get(functionArn("default", "api"))]).toEqual([
    "build-failed",
    running,
  ]);
  await expectLive(shop, dev, "api", () => shop.write({ "other/broken.ts": "export const value = 4;" }));
});

test("an edit made while the config is broken goes live once it is mended", async () => {
  const shop = await deployedShop();
  const dev = await startDev(shop);
  shop.write({ "lambda-ship.yaml": "packages: [" }).edit({ worker: 2 });
  await dev.until(() => dev.failures.some(({ code }) => code === "config-invalid"));
  await expectLive(shop, dev, "worker", () => shop.configure(shop.config));
});

test("it outlasts throttling, another update and expired credentials, without another save", async () => {
  const shop = await deployedShop();
  const dev = await startDev(shop);
  const expired = [403, "ExpiredTokenException"];
  shop.cloud.updateFaults = [[429, "TooManyRequestsException"], [409, "ResourceConflictException"], expired];
  await expectLive(shop, dev, "api", () => shop.edit({ api: 2 }));
  expect(dev.failures.map(({ code }) => code)).toEqual(["bad-credentials"]);
});

test("what a build writes starts no endless round of builds", async () => {
  const build = { use: "command", run: "mkdir -p out && cp app.py out/", output: "out" };
  const packages = {
    api: { source: "api", build },
    worker: { source: "worker", before: "echo run >> .lambda-ship/runs; echo 1 > worker/generated.py" },
  };
  const shop = await deployedShop({ packages });
  const dev = await startDev(shop);
  await expectLive(shop, dev, "api", () => shop.edit({ api: 2 }));
  const isQuiet = async () => {
    const runs = shop.read(".lambda-ship/runs");
    await new Promise((resolve) => setTimeout(resolve, 700));
    return runs === shop.read(".lambda-ship/runs");
  };
  await dev.until(isQuiet);
  expect(shop.read(".lambda-ship/runs").split("\n").length).toBeLessThan(8);
  expect(dev.said.filter((text) => text.includes("changes in every build"))).toEqual([]);
});
