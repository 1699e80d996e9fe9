import { expect, test } from "vitest";
import { parse } from "yaml";
import { changeSettings, DEPLOY } from "../deploy/direct/support.ts";
import { functionArn } from "../rig/cloud.ts";
import { Shop } from "../rig/releases.ts";
import { code } from "../rig/shop.ts";

const PYTHON = { runtime: "python3.13", handler: "app.handler" };
const NODE = { runtime: "nodejs22.x", handler: "index.handler" };
const JAVA = { runtime: "java21", handler: "com.acme.Api::handle" };
const NEEDS_A = JSON.stringify({ dependencies: { a: "1" } });

/** A repository without a config, and functions called `default-NAME`. */
async function openRepository(files, functions) {
  const app = (await Shop.open()).remove("lambda-ship.yaml", "main.tf", "api", "worker").write(files);
  for (const [name, settings] of Object.entries(functions)) {
    app.cloud.functions.set(functionArn("default", name), "placeholder");
    changeSettings(app, name, settings);
  }
  return app;
}

const configOf = (app) => parse(app.read("lambda-ship.yaml"));

test("init writes what Lambda says of the functions, and the next command that it prints deploys them", async () => {
  const api = { ...PYTHON, architecture: "arm64", layers: ["arn:layer:1"], variables: { TOKEN: "a secret" } };
  const app = await openRepository(
    { "services/api/app.py": code(1), "services/worker/app.py": code(2), "tests/app.py": "" },
    { api, worker: PYTHON },
  );
  const arn = functionArn("default", "api");
  const version = app.cloud.versions.publish(arn, { CodeSha256: "placeholder" });
  for (const alias of ["previous", "live"]) app.cloud.versions.move(`${arn}:${alias}`, version);
  const init = ["init", "--function", "default-api", "--function", "default-worker", "--stack", "default"];
  const { stdout } = await app.ship(init);
  expect(configOf(app).packages).toEqual({
    api: {
      source: "services/api",
      ...PYTHON,
      architecture: "arm64",
      layers: ["external"],
      traffic: { alias: "live" },
      functions: ["{stack}-api"],
    },
    worker: { source: "services/worker", ...PYTHON, functions: ["{stack}-worker"] },
  });
  expect((await app.json(init)).files).toEqual([]);

  app.configure({ ...configOf(app), stacks: { default: { dev: true } } });
  const next = /Next: lambda-ship (.*)/.exec(stdout)[1].split(" ");
  expect((await app.json([...next, "--yes", "--no-test"])).repaired).toEqual(["default-api", "default-worker"]);
});

test.each([
  [{ "app.py": "", "requirements.txt": "" }, PYTHON, { source: ".", build: "python" }],
  [
    { "src/app.py": "", "uv.lock": "" },
    PYTHON,
    { source: "src", build: { use: "python", requirements: "../uv.lock" } },
  ],
  [{ "src/shop/app.py": "" }, { ...PYTHON, handler: "shop.app.handler" }, { source: "src" }],
  [{ "index.mjs": "", "package.json": "{}" }, NODE, { source: "." }],
  [
    { "index.js": "", "package.json": NEEDS_A, "package-lock.json": "" },
    NODE,
    { source: ".", build: { use: "node", bundle: false } },
  ],
  [{ "src/index.ts": "", "package.json": "{}" }, NODE, { source: ".", build: { use: "node", entry: "src/index.ts" } }],
  [{ "src/main/java/com/acme/Api.java": "", "pom.xml": "" }, JAVA, { source: ".", build: "maven" }],
  [
    { "cmd/api/main.go": "", "cmd/tool/main.go": "" },
    { runtime: "provided.al2023" },
    { source: "cmd/api", build: "go" },
  ],
])("the source and builder of %j", async (files, settings, expected) => {
  const app = await openRepository(files, { api: settings });
  await app.json(["init", "--function", functionArn("default", "api")]);
  const [{ source, build }] = Object.values(configOf(app).packages);
  const withoutCompile = build?.compile ? { ...build, compile: undefined } : build;
  const plain = withoutCompile?.use === "python" && !withoutCompile.requirements ? "python" : withoutCompile;
  expect({ source, build: plain }).toEqual(expected);
});

test("where the source cannot be told, init says so, and nothing can be deployed until it is named", async () => {
  const app = await openRepository({ "one/app.py": code(1), "two/app.py": code(2) }, { api: PYTHON });
  const { remaining } = await app.json(["init", "--function", "default-api"], { code: 2 });
  expect(remaining).toMatchObject([{ reason: expect.stringContaining('"one", "two" each have') }]);
  expect((await app.failure(DEPLOY)).code).toBe("source-missing");
  const placeholder = /replace (\S+)/.exec(remaining[0].fix)[1];
  await app
    .write({ "lambda-ship.yaml": app.read("lambda-ship.yaml").replace(placeholder, "one") })
    .json([...DEPLOY, "--no-test"]);
  expect((await app.failure(["init", "--function", "absent"])).code).toBe("function-missing");
});
