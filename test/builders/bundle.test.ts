import { mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { expect, test } from "vitest";
import { open } from "../../src/index.ts";
import { run } from "../rig/process.ts";
import { Project, temporaryFolder } from "../rig/project.ts";
import { readZip } from "../rig/zip.ts";
import { build, projectOf } from "./support.ts";

function node(files, code, ...flags) {
  return run("node", [...flags, "-e", code], { cwd: new Project(files).dir });
}

test("TypeScript with aliases and a sibling folder runs, and its source map names the line", async () => {
  const files = {
    "api/src/app.ts": 'import { fail } from "@shared/fail";\nexport const handler = (): void => fail();\n',
    "api/tsconfig.json": '{ "compilerOptions": { "paths": { "@shared/*": ["../shared/*"] } } }',
    "shared/fail.ts": "type Unused = 1;\n\nexport function fail(): never { throw new Error('boom'); }\n",
  };
  const pkg = { handler: "app.handler", build: { use: "node", sourcemap: true } };
  const built = await build(projectOf(pkg, files));
  expect(Object.keys(built)).toEqual(["app.js", "app.js.map"]);
  expect((await node(built, "require('./app').handler()", "--enable-source-maps")).stderr).toContain(
    "shared/fail.ts:3",
  );
  expect(await build(projectOf(pkg, files))).toEqual(built);
});

test("an ES module may await at the top, hold CommonJS, and declare __dirname itself", async () => {
  const built = await build(
    projectOf(
      { source: ["api", { from: "page.html", to: "views/" }], build: { use: "node", loader: { ".sql": "text" } } },
      {
        "page.html": "page",
        "api/package.json": '{ "type": "module" }',
        "api/index.js":
          'import page from "./page.cjs";\nimport sql from "./q.sql";\nconst __filename = await "own";\nconsole.log(page, sql, __filename);\n',
        "api/page.cjs": 'module.exports = require("node:fs").readFileSync(__dirname + "/views/page.html", "utf8");',
        "api/q.sql": "select",
      },
    ),
  );
  expect((await node(built, "import('./index.mjs')")).stdout).toBe("page select own\n");
});

test("the SDK, what a layer provides and /opt are left for run time", async () => {
  const source = (name) => ({ "api/index.js": `require("${name}"); require("/opt/nodejs/a");` });
  expect((await build(projectOf({ build: "node" }, source("@aws-sdk/client-s3"))))["index.js"]).toContain("client-s3");
  const provided = { build: { use: "node", provided: ["layered"] } };
  expect((await build(projectOf(provided, source("layered/sub"))))["index.js"]).toContain("layered/sub");
});

test("without a lockfile, node_modules is bundled as it is, with a warning", async () => {
  const project = projectOf({ build: "node" }, { "api/index.js": 'require("a")' });
  await expect(build(project)).rejects.toMatchObject({ code: "lockfile-missing" });

  const warnings = [];
  project.write({ "api/node_modules/a/index.js": "installed()" });
  expect((await build(project, warnings))["index.js"]).toContain("installed()");
  expect(warnings).toEqual([expect.stringContaining("on every build")]);
  expect(project.read("api/index.js")).toBe('require("a")');
});

test.each([false, true])("import.meta works in a CommonJS bundle, which stays strict (minify: %s)", async (minify) => {
  const code =
    'console.log(import.meta.url.split("/").pop(), import.meta.dirname === process.cwd(), (function () { return this; })());';
  const files = { "api/index.ts": code, "api/tsconfig.json": '{ "compilerOptions": { "strict": true } }' };
  const built = await build(projectOf({ build: { use: "node", minify } }, files));
  expect((await node(built, "require('./index')")).stdout).toBe("index.js true undefined\n");
});

test("a sibling's file keeps its own tsconfig and module type", async () => {
  const packages = { "": {}, api: {}, lib: {}, "node_modules/lib": { link: true, resolved: "lib" } };
  const files = {
    "package-lock.json": JSON.stringify({ packages }),
    "api/index.ts": 'import "lib";',
    "lib/package.json": '{ "name": "lib", "type": "module", "exports": "./index.ts" }',
    "lib/tsconfig.json": '{ "compilerOptions": { "useDefineForClassFields": false } }',
    "lib/index.ts": 'import old from "./old.cjs";\nclass A { a?: 1 }\nconsole.log("a" in new A(), typeof old);',
    "lib/old.cjs": 'exports.__esModule = true; exports.default = "text";',
  };
  expect((await node(await build(projectOf({ build: "node" }, files)), "require('./index')")).stdout).toBe(
    "false object\n",
  );
});

test("bundles that are made together have the bytes of those made alone, in any folder", async () => {
  const files = {
    ".git/config": "",
    "index.js": "exports.root = 1;",
    "shared/log.ts":
      'import logo from "./logo.png";\nexport const log = () => console.log(logo, import.meta.url, require("../index"));',
    "shared/logo.png": "png",
    "orders/get.ts": 'import { log } from "../shared/log";\nexport default log;',
    "users/get.ts": 'const { log } = require("../shared/log");\nlog(require(`./text/${log.name}.json`));',
    "users/text/a.json": "1",
    "users/index.ts": "export default 1;",
    "both/index.ts": 'import get from "../orders/get";\nimport one from "../users";\nget(one);',
  };
  const sources = { orders: "orders/get.ts", users: "users/get.ts", one: "users", both: "both", again: "both" };
  const config = {
    defaults: { build: { use: "node", sourcemap: true, loader: { ".png": "file" } } },
    packages: Object.fromEntries(Object.entries(sources).map(([name, source]) => [name, { source }])),
  };
  const together = new Project(files).configure(config);
  const { packages } = await together.build();
  const alone = new Project(files, { dir: join(temporaryFolder(), 'déjà "vu" 100%', "日本") }).configure(config);
  for (const name of Object.keys(sources)) {
    const built = await alone.build("--shard", "1/1", "--only", name);
    expect(built.packages[name].digest, name).toBe(packages[name].digest);
  }
  const sourcesOf = async (name) => JSON.parse((await readZip(together.zip(name)))["index.js.map"].text).sources;
  expect(await sourcesOf("orders")).toContain("orders/get.ts");
  expect(await sourcesOf("users")).toContain("users/get.ts");
});

test("handlers with the same settings take one pass of esbuild, however many they are", async () => {
  const names = ["a", "b", "c", "d", "e"];
  const project = new Project({
    "shared.ts": "export const shared = 1;",
    ...Object.fromEntries(names.map((name) => [`${name}/index.ts`, 'export * from "../shared";'])),
  }).configure({ packages: Object.fromEntries(names.map((name) => [name, { source: name, build: "node" }])) });
  // Files and folders as young as a pass are bundled again, to be sure of them. A first build would change the root.
  mkdirSync(project.path(".lambda-ship"));
  await setTimeout(100);
  const scratch = temporaryFolder();
  let passes;
  const onEvent = ({ state }) => {
    if (state === "done") passes = readdirSync(scratch, { recursive: true }).filter((path) => /pass-\d+$/.test(path));
  };
  const ship = await open({ cwd: project.dir, env: { ...process.env, TMPDIR: scratch }, onEvent });
  await ship.build().finally(() => ship.close());
  expect(passes).toHaveLength(1);
  expect(readdirSync(scratch)).toEqual([]);
});

test.each([false, true])(
  "text and paths that are not ASCII keep their bytes and columns (minify: %s)",
  async (minify) => {
    const files = {
      "api/index.js": 'exports.handler = require("./größe 日本/fail.cjs");',
      // esbuild prints the third line as one, with our code for the function's name after the pattern.
      "api/größe 日本/fail.cjs": `/*! © 日本 */
module.exports = (run) => {
  return /é😀日本日本日本日本/.test(run = () => nothing) || run();
};`,
    };
    const built = await build(projectOf({ build: { use: "node", sourcemap: true, minify } }, files));
    expect(built["index.js"]).toContain("© 日本");
    expect(built["index.js"]).toContain("/é😀日本");
    expect(built["index.js"]).not.toContain("../../");
    const whereItFails = async (sources, entry) => {
      const { stderr } = await node(sources, `require("${entry}").handler()`, "--enable-source-maps");
      return /fail\.cjs:\d+:\d+\)/.exec(stderr)[0];
    };
    expect(await whereItFails(built, "./index.js")).toBe(await whereItFails(files, "./api"));
  },
);

test("one broken handler does not fail those that are bundled with it", async () => {
  const files = { "orders/get.ts": "const = 1", "users/get.ts": "export default 1" };
  const packages = { orders: { source: "orders/get.ts" }, users: { source: "users/get.ts" } };
  const project = new Project(files).configure({ defaults: { build: "node" }, packages });
  const { message, detail } = await project.failure();
  expect(message).not.toContain("users");
  expect(detail).toMatch(/^orders\/get.ts:1:7/);
});

test.each([
  ["tsconfig.json", { extends: null, compilerOptions: { baseUrl: null, paths: null } }],
  ["tsconfig.json", { compilerOptions: { paths: { "@a/*": [null] } } }],
  ["package.json", { main: false }],
])("a %s of %j does not stop the bundle", async (name, content) => {
  const files = { "api/index.js": "found()", [`api/${name}`]: JSON.stringify(content) };
  expect((await build(projectOf({ build: "node" }, files)))["index.js"]).toContain("found()");
});

test.each([
  ["prod.tfvars.json", '{ "password": "SECRET" }'],
  ["plan.json", '{ "format_version": "1.2", "terraform_version": "1.15.5", "variables": "SECRET" }'],
  ["package.json", '{ "dependencies": { "a": "https://ci:SECRET@127.0.0.1:1/a.tgz" } }'],
])("a computed import that reaches %s stops the build", async (name, content) => {
  const files = { "api/index.js": "require(`./${name}.json`)", "api/en.json": "{}", [`api/${name}`]: content };
  const error = { code: "secret-bundled", message: expect.stringContaining(name) };
  await expect(build(projectOf({ build: "node" }, files))).rejects.toMatchObject(error);
  expect((await build(projectOf({ build: "node", allow: ["secret-bundled"] }, files)))["index.js"]).toContain("SECRET");
});

test("a token in package.json is no obstacle to importing its version", async () => {
  const packageJson = '{ "version": "1.2.3", "dependencies": { "a": "https://ci:SECRET@127.0.0.1:1/a.tgz" } }';
  const files = {
    "api/index.js": 'import { version } from "./package.json"; console.log(version)',
    "api/package.json": packageJson,
  };
  const { "index.js": code } = await build(projectOf({ build: "node" }, files));
  expect(code).toContain("1.2.3");
  expect(code).not.toContain("SECRET");
});

test("a syntax error names its file and line", async () => {
  const project = projectOf({ build: "node" }, { "api/index.ts": "\nconst = 1" });
  await expect(build(project)).rejects.toMatchObject({
    code: "build-failed",
    detail: expect.stringMatching(/api\/index.ts:2:7/),
  });
});

test("unbundled ES modules keep their type when package.json is above the source", async () => {
  const files = { "package.json": '{ "type": "module" }', "api/index.js": "", "api/node_modules/a.js": "" };
  const built = await build(projectOf({ build: { use: "node", bundle: false } }, files));
  expect(built).toEqual({ "index.js": "", "package.json": '{ "type": "module" }\n' });
});

test("esbuild's words name a file as the user knows it", async () => {
  const files = {
    "api/index.js": 'import * as word from "word"; import * as own from "./own.js"; console.log(word.nope, own.nope)',
    "api/own.js": "export const a = 1",
    "api/package.json": '{ "dependencies": { "word": "file:word.tgz" } }',
    "package/package.json": '{ "name": "word", "version": "1.0.0" }',
    "package/index.js": "export const a = 1",
  };
  const project = projectOf({ build: "node" }, files);
  Object.assign(project.env, { npm_config_offline: "true", npm_config_cache: project.path("npm") });
  await project.exec("sh", ["-c", "tar czf api/word.tgz package && cd api && npm install --package-lock-only"]);
  const { stderr } = await project.build();
  expect(stderr).toMatch(/api\/index.js:1:\d+: .*no matching export in "node_modules\/word\/index.js"/);
  expect(stderr).toContain('no matching export in "api/own.js"');
  const { detail } = await project.write({ "api/index.js": 'import { nope } from "word"; nope()' }).failure();
  expect(detail).toContain('No matching export in "node_modules/word/index.js"');
});
