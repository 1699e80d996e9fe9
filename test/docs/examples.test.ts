// The first example of each guide, taken from its page. Those that need S3 or the archive are in test/e2e/.
import { expect, test } from "vitest";
import { functionArn } from "../rig/cloud.ts";
import { blocksOf, callsIn, firstExample, follow, readPage } from "../rig/manual.ts";
import { Project } from "../rig/project.ts";
import { Shop } from "../rig/releases.ts";
import { code } from "../rig/shop.ts";
import { Traffic } from "../rig/traffic.ts";
import { base64Sha256 } from "../rig/zip.ts";

const API = functionArn("default", "api");
const builtHash = (shop) => shop.tfvars().api.source_code_hash;

test("build each language", async () => {
  const { yaml, calls } = firstExample("docs/guides/build.md");
  const project = new Project({
    "lambda-ship.yaml": yaml,
    "api/app.py": code(1),
    "web/index.ts": "export const handler = async (): Promise<number> => 1;",
  });
  const [, inspected] = await follow(project, calls);
  expect(await project.exec("unzip", ["-Z1", project.zip("api")])).toBe("app.py\n");
  expect(await project.exec("unzip", ["-Z1", project.zip("web")])).toBe("index.js\n");
  expect(inspected).toMatch(/^web: /);
});

test("try a change", async () => {
  const { yaml, calls } = firstExample("docs/guides/try.md");
  const project = new Project({
    "lambda-ship.yaml": yaml,
    "api/index.js": "exports.handler = async ({ id }) => [process.env.TABLE, id];",
    "event.json": '{ "id": 7 }',
  });
  const [previewed, tested, answer] = await follow(project, calls);
  expect(previewed).toContain("+ api");
  expect(tested).toMatch(/ok +api/);
  expect(JSON.parse(answer)).toEqual(["orders", 7]);
  expect([".lambda-ship/store", "lambda-ship.auto.tfvars.json"].filter((path) => project.exists(path))).toEqual([]);
});

test("deploy with Terraform, in one command and in steps", async () => {
  const shop = await Shop.open();
  const [up, build, check, verify] = firstExample("docs/guides/deploy.md").calls;
  await follow(shop, [up]);
  expect(shop.cloud.reached(API)).toEqual([builtHash(shop)]);

  await follow(shop.edit({ api: 2 }), [build]);
  await shop.exec(shop.cloud.binary, ["plan", `-out=${shop.path("tfplan")}`]);
  await follow(shop, [check]);
  await shop.exec(shop.cloud.binary, ["apply", shop.path("tfplan")]);
  expect(await follow(shop, [verify])).toEqual([expect.stringContaining("is live")]);
  expect(shop.cloud.reached(API)).toEqual([builtHash(shop)]);
});

test("deploy from CI", async () => {
  const shop = await Shop.open();
  await follow(shop, firstExample("docs/guides/ci.md").calls);
  expect(shop.cloud.reached(API)).toEqual([builtHash(shop)]);
});

test("release safely", async () => {
  const { yaml, calls } = firstExample("docs/guides/release.md");
  const world = await Traffic.open({}, { names: ["api"] });
  const config = `${yaml.replace("wait: 5m", "wait: 0.05s")}terraform: { binary: "${world.cloud.binary}" }`;
  world.shop.write({ "lambda-ship.yaml": config, "events/ping.json": "{}" }).edit({ api: 2 });
  const seen = new Set();
  world.intercept = (operation) => void (operation === "GetMetricData" && seen.add(world.routing[0]));
  const [, history] = await follow(world.shop, calls);
  expect(world.calls).toEqual(["api:2"]);
  expect([...seen]).toEqual(expect.arrayContaining(["1+2@0.1", "1+2@0.5", "2"]));
  expect(history).toMatch(/current +~api/);
});

test("in an incident", async () => {
  const shop = await Shop.open();
  await shop.up({ api: 1 });
  const good = builtHash(shop);
  const bad = await shop.up({ api: "bad" });
  const [history] = await follow(shop.remove("api"), firstExample("docs/guides/incident.md").calls);
  expect(history).toContain(`Release ${bad} runs.`);
  expect(shop.cloud.reached(API)).toEqual([good]);
});

test("troubleshoot: both commands pass, until a build is forgotten and the code is replaced", async () => {
  const { calls } = firstExample("docs/guides/troubleshooting.md");
  const shop = await Shop.open();
  await shop.up({ api: 1 });
  await follow(shop, calls);

  shop.edit({ api: 2 }).cloud.functions.set(API, base64Sha256(Buffer.from("by hand")));
  const [check, verify] = calls;
  expect((await shop.json(check, { code: 2 })).findings).toMatchObject([{ rule: "stale-artifact" }]);
  expect((await shop.json(verify, { code: 2 })).functions[0]).toMatchObject({ package: "api", status: "drifted" });
});

test("the README and the release guide show what preview and shift print", async () => {
  const [preview, shift] = blocksOf(readPage("README.md"), "console");
  const [reverted] = blocksOf(readPage("docs/guides/release.md"), "console");
  const world = await Traffic.open({ smoke: "ping.json", steps: [10, 50] });
  const withoutIds = (text) => text.replace(/\b[0-9a-f]{12}\b/g, "ID");
  const expectShown = async (block) => {
    const [args] = callsIn(block);
    const { stdout, stderr } = await world.shop.ship(args);
    // The rig names its functions after the Terraform workspace.
    const printed = `$ lambda-ship ${args.join(" ")}\n${stderr}${stdout}`.replaceAll("default-", "shop-");
    expect(withoutIds(block)).toBe(withoutIds(printed));
  };

  world.shop.edit({ api: 2 });
  await expectShown(preview);
  await world.shop.buildAndApply({ api: 2 });
  await expectShown(shift);
  world.failing["api:3"] = 0.2;
  await world.shop.buildAndApply({ api: 3 });
  await expectShown(reverted);
});

test("the README's first deploy is the migration guide's example", () => {
  expect(blocksOf(readPage("README.md"), "sh")[0]).toBe(firstExample("docs/guides/migrate.md").script);
});
