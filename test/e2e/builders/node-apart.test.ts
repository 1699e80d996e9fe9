import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { elf } from "../../rig/binaries.ts";
import { rigDir } from "../../rig/environment.ts";
import { callHandler } from "../../rig/node-handler.ts";
import { Project } from "../../rig/project.ts";
import { namesIn } from "../../rig/zip.ts";
import { install, json, nodeMachine } from "./node-support.ts";
import { checkoutOn, digestsOf, startRegistry } from "./support.ts";

const published = (name, code, more = {}, files = {}) => [
  { name, version: "1.0.0", license: "MIT", ...more },
  { "index.js": code, ...files },
];
const needs = (...names) => ({ dependencies: Object.fromEntries(names.map((name) => [name, "1.0.0"])) });
const READ = 'require("fs").readFileSync(require("path").join(__dirname, "data.txt"), "utf8")';
const postinstall = (code) => [{ scripts: { postinstall: "node setup.js" } }, { "setup.js": code }];
const WRITE_DATA = 'require("fs").writeFileSync("data.txt", "made")';
const PACKAGES = [
  published("plain", '// __dirname, in a comment\nmodule.exports = "plain"'),
  published("state", "module.exports = {}"),
  published("reader", `require("state").seen = true; exports["re" + "ad"] = () => ${READ}`, needs("state"), {
    "data.txt": "data",
  }),
  published("wrapper", 'module.exports = require("reader").read', needs("reader")),
  published("loader", "module.exports = (name) => require(name)"),
  published("plugin", 'module.exports = "plugin"'),
  published(
    "drivers",
    'module.exports = (name) => require("./lib/" + name)',
    {},
    { "lib/a.js": 'module.exports = "a"' },
  ),
  published(
    "threads",
    'module.exports = () => new (require("worker_threads").Worker)(require.resolve("./w"))',
    {},
    {
      "w.js": 'require("worker_threads").parentPort.postMessage("thread")',
    },
  ),
  published(
    "optional",
    'module.exports = () => { try { return load() } catch (e) { return e.code } };\nconst load = () => require("./lazy")',
    {},
    {
      "lazy.js": 'require("absent")',
    },
  ),
  published(
    "speedup",
    `module.exports = require("./build/a.node")`,
    { scripts: { install: "node-gyp rebuild" } },
    { "binding.gyp": "{}" },
  ),
  published("hasty", 'try { require("speedup") } catch { module.exports = "slow" }', {
    optionalDependencies: { speedup: "1.0.0" },
  }),
  published("torn", `require("./lost.js"); module.exports = ${READ}`, {}, { "data.txt": "" }),
  published("shim", 'module.exports = require("./real.mjs").default', {}, { "real.mjs": "export default 1" }),
  published("client", 'module.exports = {\n  ...require(".prisma/client"),\n}'),
  published(
    "stubbed",
    'module.exports = {\n  ...require(".prisma/client"),\n}',
    ...postinstall(
      'const fs = require("fs"); fs.mkdirSync("../.prisma/client", { recursive: true }); fs.writeFileSync("../.prisma/client/index.js", `exports.a = "@prisma/client did not initialize yet"`)',
    ),
  ),
  published("broken", 'require("absent")'),
  published(
    "modern",
    'import fs from "fs";\nexport default fs.readFileSync(new URL("data.txt", import.meta.url), "utf8")',
    { type: "module" },
    { "data.txt": "modern" },
  ),
  published("@aws-sdk/client-a", 'module.exports = "locked"'),
  published("@aws-sdk/client-b", 'module.exports = "development"'),
  published("@aws-sdk/rare", 'module.exports = "rare"'),
  published("made", `module.exports = ${READ}`, ...postinstall(WRITE_DATA)),
  [
    {
      name: "main-made",
      version: "1.0.0",
      main: "made.js",
      scripts: { postinstall: "echo module.exports=1 > made.js" },
    },
    {},
  ],
  published(
    "banner",
    `module.exports = ${READ}`,
    { scripts: { postinstall: "node setup.js" } },
    { "setup.js": 'console.log("thanks")', "data.txt": "banner" },
  ),
  published(
    "orm",
    'module.exports = require(".orm/client")',
    ...postinstall(
      'const fs = require("fs"); fs.mkdirSync("../.orm"); fs.writeFileSync("../.orm/client.js", "module.exports = `client`")',
    ),
  ),
  published("image", "module.exports = require(`image-${process.platform}-${process.arch}`)", {
    optionalDependencies: { "image-linux-x64": "1.0.0", "image-linux-arm64": "1.0.0" },
  }),
  published("image-linux-x64", "", { os: ["linux"], cpu: ["x64"] }, { "a.node": elf("x86_64") }),
  published("image-linux-arm64", "", { os: ["linux"], cpu: ["arm64"] }, { "a.node": elf("arm64") }),
];

let registry;
beforeAll(async () => {
  registry = await startRegistry(PACKAGES);
});
afterAll(() => registry.stop());

const FUNCTION = { source: "api", runtime: "nodejs22.x", handler: "index.handler" };

async function projectWith(packageJson, files, manager = "pnpm12") {
  const on = nodeMachine(manager, registry);
  const project = await install(new Project({ "api/package.json": json(packageJson), ...files }, on), manager, "api");
  const use = (build = {}, more = {}) =>
    project.configure({ packages: { api: { ...FUNCTION, build: { use: "node", ...build }, ...more } } });
  use();
  return Object.assign(project.remove("api/node_modules"), { use, calls: on.calls });
}
const returning = (code) => ({ "api/index.js": `exports.handler = async () => ${code};` });
const resultOf = async (project) => (await project.build("--strict")) && callHandler(project.zip("api"));
const foldersIn = async (zip) => [
  ...new Set((await namesIn(zip)).flatMap((path) => /^node_modules\/([^/]+)/.exec(path)?.[1] ?? [])),
];

test.each([
  ["npm12", "cjs"],
  ["pnpm12", "esm"],
])("with %s, what cannot be bundled is shipped beside a bundle in %s", async (manager, format) => {
  const code = `import { once } from "node:events";
import drivers from "drivers"; import load from "loader"; import optional from "optional"; import plain from "plain";
import { read } from "reader"; import state from "state"; import start from "threads"; import wrapped from "wrapper";
export const handler = async () =>
  [plain, read(), wrapped(), state.seen, load("plugin"), drivers("a"), (await once(start(), "message"))[0], optional()];`;
  const names = ["plain", "reader", "wrapper", "state", "loader", "plugin", "drivers", "threads", "optional", "banner"];
  const project = await projectWith(needs(...names), { "api/index.ts": code }, manager);
  const built = await project.use({ format }).build("--strict");
  expect(await callHandler(project.zip("api"))).toEqual([
    "plain",
    "data",
    "data",
    true,
    "plugin",
    "a",
    "thread",
    "MODULE_NOT_FOUND",
  ]);
  expect(await foldersIn(project.zip("api"))).toEqual(["drivers", "loader", "plugin", "reader", "state", "threads"]);
  expect(built.stderr).toMatch(/^api: not bundled: .*reader \(files beside its code\)/m);

  project.calls();
  const again = await project.remove(".lambda-ship/cache").build();
  expect([digestsOf(again), project.calls()]).toEqual([digestsOf(built), []]);
  expect(again.stderr).not.toContain("bundling");

  const { parts, unzippedSize, stderr } = await project.remove(".lambda-ship/cache").json(["inspect", "api"]);
  const common = { ecosystem: "npm", version: "1.0.0", license: "MIT", via: ["api/index.ts"] };
  expect(parts).toContainEqual(expect.objectContaining({ ...common, name: "plain", embedded: true }));
  expect(parts).toContainEqual(expect.objectContaining({ ...common, name: "reader", embedded: false }));
  expect(parts.reduce((total, { size }) => total + size, 0)).toBe(unzippedSize);
  expect([project.calls(), stderr.includes("bundling")]).toEqual([[], false]);
  expect(digestsOf(await checkoutOn(project, project).build())).toEqual(digestsOf(built));
});

test("a dependency that cannot load without an absent package stops the build", async () => {
  const project = await projectWith(needs("broken"), { "api/index.js": 'require("broken"); exports.handler = 1' });
  expect(await project.failure()).toMatchObject({
    code: "import-missing",
    message: expect.stringContaining('"absent"'),
  });
});

test("a dependency that is kept apart, and lacks a file of its own, stops the build", async () => {
  const project = await projectWith(needs("torn"), { "api/index.js": 'require("torn"); exports.handler = 1' });
  expect(await project.failure()).toMatchObject({
    code: "import-missing",
    message: expect.stringContaining("lost.js"),
  });
});

test("an ES module that is shipped beside the bundle is never required", async () => {
  const project = await projectWith(needs("modern"), {
    "api/index.js": 'import word from "modern"; export const handler = () => word',
  });
  expect(await resultOf(project)).toBe("modern");
  expect(await project.use({ format: "cjs", external: ["modern"] }).failure()).toMatchObject({
    code: "esm-required",
    fix: expect.stringContaining("format: esm"),
  });
  expect(await resultOf(project.write(returning('(await import("modern")).default')))).toBe("modern");
});

test("the SDK is the locked one, unless it is only for development and the runtime has it", async () => {
  const packageJson = {
    ...needs("@aws-sdk/client-a"),
    devDependencies: needs("@aws-sdk/client-b", "@aws-sdk/rare").dependencies,
  };
  const project = await projectWith(packageJson, {
    ...returning('[require("@aws-sdk/client-a"), require("@aws-sdk/client-b"), require("@aws-sdk/rare")]'),
    "runtime/@aws-sdk/client-a/index.js": 'module.exports = "runtime"',
    "runtime/@aws-sdk/client-b/index.js": 'module.exports = "runtime"',
  });
  const call = async () =>
    (await project.build()) && callHandler(project.zip("api"), { env: { NODE_PATH: project.path("runtime") } });
  project.use({ provided: ["other"] });
  expect(await call()).toEqual(["locked", "runtime", "rare"]);
  await install(
    project.write({ "api/package.json": json(needs("@aws-sdk/client-a", "@aws-sdk/client-b", "@aws-sdk/rare")) }),
    "pnpm12",
    "api",
  );
  expect(await call()).toEqual(["locked", "development", "rare"]);
  project.use({ provided: ["@aws-sdk/client-*"] });
  expect(await call()).toEqual(["runtime", "runtime", "rare"]);
});

describe.each([{}, { bundle: false }])("with %j", (build) => {
  test.each([
    ["made", "made"],
    ["main-made", 1],
    ["orm", "client"],
  ])("what the install script of %s makes is there, or the build stops", async (name, result) => {
    const project = await projectWith(needs(name), returning(`require("${name}")`));
    expect(await project.use(build).failure()).toMatchObject({
      code: "install-script-needed",
      fix: expect.stringMatching(/build\.scripts.*before/),
    });
    expect(await resultOf(project.use({ ...build, scripts: true }))).toBe(result);
  });

  test("an optional addon that is not compiled blocks nothing", async () => {
    const project = await projectWith(needs("hasty"), returning('require("hasty")'));
    await project.use(build).build();
    expect(await callHandler(project.zip("api"))).toBe("slow");
  });

  test("an install script that only prints blocks nothing", async () => {
    expect(await resultOf((await projectWith(needs("banner"), returning('require("banner")'))).use(build))).toBe(
      "banner",
    );
  });

  test("native code is for the function's CPU, and a lockfile that lacks it is refused", async () => {
    const project = await projectWith(needs("image"), returning('require("image")'), "npm10");
    await project.use(build, { architecture: "arm64" }).build();
    expect(await foldersIn(project.zip("api"))).toEqual(["image-linux-arm64", "image"]);
    const lock = JSON.parse(project.read("api/package-lock.json"));
    delete lock.packages["node_modules/image-linux-arm64"];
    const error = await project.write({ "api/package-lock.json": json(lock) }).failure();
    expect(error).toMatchObject({
      code: "lockfile-lacks-platform",
      message: expect.stringContaining("image-linux-arm64"),
    });
    await (await install(project.remove("api/package-lock.json"), "npm10", "api")).build();
  });
});

test("an addon that is compiled for this machine's Node ships only for that runtime", async () => {
  const files = {
    "package/package.json": json({ name: "answer", version: "1.0.0", main: "build/Release/answer.node" }),
    "package/binding.gyp": json({ targets: [{ target_name: "answer", sources: ["answer.cc"] }] }),
    "package/answer.cc": `#include <node.h>
static void Start(v8::Local<v8::Object> exports) {
  v8::Isolate* isolate = v8::Isolate::GetCurrent();
  exports->Set(isolate->GetCurrentContext(), 0, v8::Integer::New(isolate, 42)).Check();
}
NODE_MODULE(answer, Start)`,
    "api/package.json": json({ dependencies: { answer: "file:../answer.tgz" } }),
    ...returning('require("answer")[0]'),
  };
  const { env } = nodeMachine("npm11", registry);
  env.npm_config_nodedir = join(rigDir, "tools/node22/env");
  const project = new Project(files, { env });
  await project.exec("tar", ["-czf", "answer.tgz", "package"]);
  await install(project, "npm11", "api");
  const architecture = process.arch === "arm64" ? "arm64" : "x86_64";
  const use = (runtime, scripts) =>
    project.configure({ packages: { api: { ...FUNCTION, runtime, architecture, build: { use: "node", scripts } } } });
  expect((await use("nodejs22.x", false).failure()).code).toBe("install-script-needed");
  expect(await use("nodejs24.x", true).failure()).toMatchObject({
    code: "addon-abi",
    message: expect.stringContaining("Node 22"),
  });
  expect(await resultOf(use("nodejs22.x", true))).toBe(42);
});

test("a shipped package that requires its own ES module stops the build, until Lambda is told to allow that", async () => {
  const project = await projectWith(needs("shim"), returning('require("shim")'));
  expect((await project.use({ external: ["shim"] }).failure()).code).toBe("esm-required");
  await project
    .use(
      { external: ["shim"] },
      { allow: ["esm-required"], testEnv: { NODE_OPTIONS: "--experimental-require-module" } },
    )
    .build();
  expect((await project.ship(["invoke", "api", "--local"])).stdout.trim()).toBe("1");
});

test.each(["client", "stubbed"])(
  "%s, which is generated from the project's schema, needs the project's own script",
  async (name) => {
    const project = await projectWith(needs(name), returning(`require("${name}").a`));
    const error = { code: "install-script-needed", fix: expect.stringContaining('"postinstall": "prisma generate"') };
    for (const scripts of [false, true]) expect(await project.use({ scripts }).failure()).toMatchObject(error);
    const postinstall =
      "mkdir -p node_modules/.prisma/client && echo exports.a=1 > node_modules/.prisma/client/index.js";
    expect(
      await resultOf(project.write({ "api/package.json": json({ ...needs(name), scripts: { postinstall } }) })),
    ).toBe(1);
  },
);
