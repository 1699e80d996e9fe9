import { expect, test } from "vitest";
import { functionArn } from "../../rig/cloud.ts";
import { changeSettings, DEPLOY, hashesIn, openApp, pointerOf, ROLLBACK, STOPPED, summaryOf } from "./support.ts";

const API = functionArn("default", "api");
const PYTHON = { runtime: "python3.13", handler: "app.handler" };
const LAYER = "arn:aws:lambda:us-east-1:123456789012:layer:deps";

test.each([
  ["another runtime", PYTHON, { ...PYTHON, runtime: "nodejs22.x" }, "built for python3.13"],
  ["another handler", PYTHON, { ...PYTHON, handler: "app.main" }, 'its handler is "app.main"'],
  [
    "a handler that the package lacks",
    { runtime: "python3.13" },
    { ...PYTHON, handler: "main.run" },
    "matches no file",
  ],
])("a function with %s stops the whole deploy", async (_, api, settings, message) => {
  const app = await openApp({ packages: { api } });
  changeSettings(app, "api", settings);
  const { findings } = await app.json([...DEPLOY, "--no-test"], STOPPED);
  expect(findings).toMatchObject([{ rule: "target-mismatch", message: expect.stringContaining(message) }]);
  expect(app.cloud.updates).toEqual([]);
  changeSettings(app, "api", PYTHON);
  await app.json([...DEPLOY, "--no-test"]);
});

test.each([
  ["a later runtime", { ...PYTHON, runtime: "python3.14" }],
  ["another CPU, for code that has no binary", { ...PYTHON, architecture: "arm64" }],
  [
    "a layer's handler",
    { ...PYTHON, handler: "agent.wrap", layers: [`${LAYER}:1`], variables: { HANDLER: "app.handler" } },
  ],
])("a function with %s is deployed", async (_, settings) => {
  const app = await openApp({ packages: { api: PYTHON } });
  changeSettings(app, "api", settings);
  expect((await app.json([...DEPLOY, "--no-test"])).status).toBe("live");
});

test.each([
  ["a signing configuration", "/code-signing-config", { CodeSigningConfigArn: "arn" }, "signed-code"],
  ["signed code", "-api", { Configuration: { FunctionArn: API, SigningJobArn: "arn" } }, "signed-code"],
  [
    "an image",
    "-api",
    { Configuration: { FunctionArn: API }, Code: { ImageUri: "repository:tag" } },
    "target-mismatch",
  ],
])("a function with %s is refused", async (_, ending, reply, rule) => {
  const app = await openApp();
  app.cloud.onLambda = (request) => (request.includes("-api") && request.endsWith(ending) ? [200, reply] : undefined);
  expect([summaryOf(await app.json(DEPLOY, STOPPED)), app.cloud.updates]).toEqual([[`${rule} default-api`], []]);
});

test("a handler that does not load is not deployed, nor offered to Terraform, and the function's variables count", async () => {
  const app = await openApp({ packages: { api: { runtime: "nodejs20.x", handler: "index.handler" } } });
  app.write({
    "api/index.js": 'if (process.env.MODE !== "on") throw new Error("off");\nexports.handler = async () => 1;\n',
  });
  app.cloud.functions.delete(functionArn("default", "worker"));
  changeSettings(app, "api", { variables: { MODE: "off" } });
  expect(summaryOf(await app.json(DEPLOY, STOPPED))).toEqual(["load-failed default-api"]);
  expect(app.exists(".lambda-ship/store/_meta/v1/current")).toBe(false);
  changeSettings(app, "api", { variables: { MODE: "on" } });
  expect((await app.json([...DEPLOY, "api"])).repaired).toEqual(["default-api"]);
});

test("an alias that would stay on old code needs traffic, or an exemption; one on $LATEST needs neither", async () => {
  const app = await openApp();
  const { versions } = app.cloud;
  versions.move(`${API}:stable`, versions.publish(API, { CodeSha256: "placeholder" }));
  versions.move(`${API}:newest`, "$LATEST");
  const stopped = await app.json(DEPLOY, STOPPED);
  expect([summaryOf(stopped), app.cloud.updates]).toEqual([["not-serving default-api:stable"], []]);

  const exempt = { ...app.config, check: { ignore: [{ rule: "not-serving", address: "default-api:stable" }] } };
  expect((await app.configure(exempt).json(DEPLOY)).verification.pinned).toMatchObject([{ version: "1" }]);
  expect(stopped.findings[0].fix).toContain("traffic: { alias: stable }");
  app.config.packages.api.traffic = { alias: "live", wait: "0s" };
  expect(summaryOf(await app.configure(app.config).json(DEPLOY, STOPPED))).toEqual(["traffic-setup default-api:live"]);
  app.config.packages.api.traffic.alias = "stable";
  await app.configure(app.config).json(DEPLOY);
  expect(app.cloud.versions.moves).toEqual(["default-api:stable 2"]);
});

test("a changed layer is refused until the infrastructure attaches it, and a rollback says that it cannot take it back", async () => {
  const app = await openApp({
    packages: { deps: { source: "deps", layer: true, runtime: "python3.13" }, api: { layers: ["deps"] } },
  });
  const attach = async (version) => {
    const { findings } = await app.write({ "deps/lib.py": `VERSION = ${version}` }).json(DEPLOY, STOPPED);
    expect(summaryOf({ findings })).toEqual(["layer-changed default-api"]);
    const { source_code_hash, filename } = (await app.build()).packages.deps.artifact;
    expect(findings[0].fix).toContain(filename);
    app.cloud.layers.set(`${LAYER}:${version}`, source_code_hash);
    changeSettings(app, "api", { layers: [`${LAYER}:${version}`] });
    expect((await app.json(DEPLOY)).verification.unused).toEqual([]);
    expect(pointerOf(app).deps.source_code_hash).toBe(source_code_hash);
  };
  await attach(1);
  app.edit({ api: 2 });
  await attach(2);
  const second = hashesIn(app);
  expect([(await app.json(ROLLBACK, STOPPED)).status, hashesIn(app)]).toEqual(["incomplete", second]);
  changeSettings(app, "api", { layers: [`${LAYER}:1`] });
  await app.json(ROLLBACK);
  await app.json(["verify"]);
  expect(hashesIn(app)).not.toEqual(second);
});

test("a stack does not deploy to another's function, nor to a namesake in another account", async () => {
  const packages = { api: { functions: ["default-api"] }, worker: { functions: ["default-worker"] } };
  const app = await openApp({ packages, stacks: { dev: {}, prod: {} } });
  await app.json([...DEPLOY, "--stack", "prod"]);
  expect((await app.failure([...DEPLOY, "--stack", "dev"])).message).toContain('belongs to the stack "prod"');

  const moved = API.replace("123456789012", "210987654321");
  app.cloud.functions.delete(API);
  app.cloud.functions.set(moved, "placeholder");
  expect(await app.failure([...DEPLOY, "--stack", "prod"])).toMatchObject({ code: "foreign-function" });
  app.config.packages.api.functions = [moved];
  expect((await app.configure(app.config).json([...DEPLOY, "--stack", "prod"])).repaired).toEqual([moved]);
});

test.each([
  [{ api: { functions: ["default-api:live"] } }, "an alias goes under traffic"],
  [{ api: { functions: ["shop api"] } }, "write a name"],
  [{ api: { functions: ["default-{stack}"] } }, "add stacks"],
  [{ api: { functions: [functionArn("default", "worker")] } }, "remove it from the functions of one"],
  [{ api: { layer: true } }, "remove functions"],
  [{ api: { functions: undefined }, worker: { functions: undefined } }, "give the package functions"],
])("%j is an error that says what to write", async (packages, fix) => {
  const app = await openApp({ packages });
  expect([(await app.failure(DEPLOY)).fix, app.cloud.updates]).toEqual([expect.stringContaining(fix), []]);
});
