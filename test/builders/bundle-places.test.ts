import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { callHandler } from "../rig/node-handler.ts";
import { Project, temporaryFolder } from "../rig/project.ts";

const json = JSON.stringify;
const FUNCTION = { runtime: "nodejs22.x", handler: "index.handler", build: "node" };

/** A repository at `path` in a folder that holds `around`. */
function repositoryAt(path, files, around = {}) {
  const outer = new Project(around, { dir: temporaryFolder() });
  const project = new Project({ ".git/config": "", ...files }, { dir: join(outer.dir, path) });
  return project.configure({ packages: { api: { ...FUNCTION, source: "api" } } });
}

const digestOf = async (project) => (await project.build("--strict")).packages.api.digest;

test.each([
  ["beside it", "mail.html", "f/mail.html"],
  ["in a shared folder", "../shared/mail.html", "shared/mail.html"],
])("a source outside the workspace ships the file %s, with and without git", async (_name, path, file) => {
  const files = {
    "infra/lambda-ship.yaml": json({ packages: { api: { ...FUNCTION, source: "../f" } } }),
    "f/index.js": `exports.handler = () => require("fs").readFileSync(require("path").join(__dirname, "${path}"), "utf8")`,
    [file]: "hello",
  };
  const exported = await new Project(files).json(["build"], { cwd: "infra" });
  const clone = new Project({ ".git/config": "", ...files });
  expect((await clone.json(["build"], { cwd: "infra" })).packages.api.digest).toBe(exported.packages.api.digest);
  expect(await callHandler(new Project({}, { dir: clone.path("infra") }).zip("api"))).toBe("hello");
});

describe("what is above the repository", () => {
  const compilerOptions = { strict: true, useDefineForClassFields: false, paths: { "./x": ["./none"] } };
  const stray = { "tsconfig.json": json({ compilerOptions }), "package.json": "{}" };
  const files = {
    "api/index.ts": 'import "../lib/a"; export const handler = () => new (class { a = 1 })();',
    "lib/a.ts": "console.log(class { b = 1 })",
  };

  test.each([{}, { "tsconfig.json": "{}" }])("does not change the bundle of a repository with %j", async (more) => {
    const all = { ...files, ...more };
    expect(await digestOf(repositoryAt("repo", all, stray))).toBe(await digestOf(repositoryAt("repo", all)));
  });

  test.each([
    ["tsconfig.json", stray, { "api/tsconfig.json": "{}" }],
    ["package.json", { "package.json": json({ sideEffects: false }) }, {}],
  ])("stops the build where esbuild would heed its %s, until the fix is followed", async (name, around, more) => {
    const project = repositoryAt("repo", { ...files, ...more }, around);
    expect((await project.failure()).fix).toBe(`write {} into "${name}"`);
    expect(await digestOf(project.write({ [name]: "{}" }))).toBe(
      await digestOf(repositoryAt("repo", { ...files, ...more })),
    );
  });
});

test("a checkout below a node_modules folder gives the same zip", async () => {
  const packages = { "": {}, api: {}, lib: {}, "node_modules/lib": { link: true, resolved: "lib" } };
  const files = {
    "package.json": json({ workspaces: ["api", "lib"] }),
    "package-lock.json": json({ packages }),
    "base.json": json({
      compilerOptions: { strict: true, useDefineForClassFields: false, paths: { "@/*": ["./api/src/*"] } },
    }),
    "api/tsconfig.json": json({ extends: "../base.json" }),
    "api/package.json": json({ name: "api" }),
    "api/index.ts": `import { a } from "@/a"; import b from "lib"; import fs from "node:fs";
export const handler = () => [a, b, Object.keys(new (class { c: number })()), fs.readFileSync(__dirname + "/d.txt", "utf8")];`,
    "api/src/a.ts": 'export const a = "a"',
    "api/d.txt": "d",
    "lib/package.json": json({ name: "lib" }),
    "lib/index.js": 'module.exports = "b"',
  };
  const below = repositoryAt("node_modules/repo", files);
  expect(await digestOf(below)).toBe(await digestOf(repositoryAt("repo", files)));
  expect(await callHandler(below.zip("api"))).toEqual(["a", "b", [], "d"]);
});
