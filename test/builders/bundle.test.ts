import { expect, test } from "vitest";
import { run } from "../rig/process.ts";
import { Project } from "../rig/project.ts";
import { build, fingerprint, projectOf } from "./support.ts";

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

test("without a lockfile, node_modules is bundled as it is, with a warning and no fingerprint", async () => {
  const project = projectOf({ build: "node" }, { "api/index.js": 'require("a")', "api/yarn.lock": "" });
  await expect(build(project)).rejects.toMatchObject({ code: "lockfile-missing" });

  const warnings = [];
  project.write({ "api/node_modules/a/index.js": "installed()" });
  expect((await build(project, warnings))["index.js"]).toContain("installed()");
  expect(warnings).toEqual([expect.stringContaining("on every build")]);
  expect(await fingerprint(project)).toBeUndefined();
  expect(project.read("api/index.js")).toBe('require("a")');
});

test.each([false, true])("import.meta works in a CommonJS bundle, which stays strict (minify: %s)", async (minify) => {
  const code =
    'console.log(import.meta.url.split("/").pop(), import.meta.dirname === process.cwd(), (function () { return this; })());';
  const files = { "api/index.ts": code, "api/tsconfig.json": '{ "compilerOptions": { "strict": true } }' };
  const built = await build(projectOf({ build: { use: "node", minify } }, files));
  expect((await node(built, "require('./index')")).stdout).toBe("index.js true undefined\n");
});

test("a file that the fingerprint does not cover fails the build", async () => {
  const project = projectOf({ build: "node" }, { "outside.js": "", "api/data.odd": "1" });
  project.write({ "api/index.js": `require(${JSON.stringify(project.path("outside.js"))})` });
  await expect(build(project)).rejects.toMatchObject({ code: "untracked-input" });

  project.write({ "api/index.js": 'require("\\x2e/hidden.js")', "api/hidden.js": "found()" });
  await expect(build(project)).rejects.toMatchObject({ fix: expect.stringContaining("build.inputs") });
  project.configure({ packages: { api: { source: "api", build: { use: "node", inputs: ["hidden.js"] } } } });
  expect((await build(project))["index.js"]).toContain("found()");
});

test.each([
  ["tsconfig.json", { extends: null, compilerOptions: { baseUrl: null, paths: null } }],
  ["tsconfig.json", { compilerOptions: { paths: { "@a/*": [null] } } }],
  ["package.json", { main: false }],
])("a %s of %j does not stop the bundle", async (name, content) => {
  const files = { "api/index.js": "found()", [`api/${name}`]: JSON.stringify(content) };
  expect((await build(projectOf({ build: "node" }, files)))["index.js"]).toContain("found()");
});

test("a syntax error names its file and line", async () => {
  const project = projectOf({ build: "node" }, { "api/index.ts": "\nconst = 1" });
  await expect(build(project)).rejects.toMatchObject({
    code: "build-failed",
    detail: expect.stringMatching(/^index.ts:2:7/),
  });
});

test("unbundled ES modules keep their type when package.json is above the source", async () => {
  const files = { "package.json": '{ "type": "module" }', "api/index.js": "", "api/node_modules/a.js": "" };
  const built = await build(projectOf({ build: { use: "node", bundle: false } }, files));
  expect(built).toEqual({ "index.js": "", "package.json": '{ "type": "module" }\n' });
});
