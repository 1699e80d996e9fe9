import { dirname, join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Project } from "../../rig/project.ts";
import { namesIn } from "../../rig/zip.ts";
import { install, invoke, json, nodeMachine, startNodeRegistry, tools, workspaceFiles } from "./node-support.ts";
import { checkoutOn, digestsOf } from "./support.ts";

let registry;
beforeAll(async () => {
  registry = await startNodeRegistry();
});
afterAll(() => registry.stop());

const BOTH = {
  packages: {
    bundled: { source: "api", build: "node" },
    plain: { source: "api", build: { use: "node", bundle: false } },
  },
};
const handler = (code) => ({ "api/index.js": `exports.handler = () => ${code};\n` });
const patch = (folder, text) =>
  `diff --git a/${folder}index.js b/${folder}index.js\n--- a/${folder}index.js\n+++ b/${folder}index.js\n@@ -1 +1 @@\n-module.exports = 'one';\n+module.exports = '${text}';\n`;

async function expectBoth(project, result) {
  await project.build();
  for (const name of ["bundled", "plain"]) expect(await invoke(project.zip(name)), name).toBe(result);
}

describe("patches", () => {
  test.each(["npm12", "yarn1"])("of patch-package are applied with %s, without being asked for", async (manager) => {
    const packageJson = { scripts: { postinstall: "patch-package" }, dependencies: { word: "1.0.0" } };
    const withPatch = (text) => ({ "api/patches/word+1.0.0.patch": patch("node_modules/word/", text) });
    const { env } = nodeMachine(manager, registry);
    env.PATH += `:${join(tools, "patch-package/node_modules/.bin")}`;
    const files = { "api/package.json": json(packageJson), ...handler("require('word')"), ...withPatch("patched") };
    const project = (await install(new Project(files, { env }), manager, "api")).configure(BOTH);
    await expectBoth(project, "patched");
    await expectBoth(project.write(withPatch("again")), "again");

    project.write({ "api/patches/word+1.0.0.patch": patch("node_modules/word/", "x").replace("'one'", "'other'") });
    expect((await project.failure()).code).toBe("install-failed");
  });

  const patchedDependencies = { "word@1.0.0": "fixes/word.patch" };
  test.each([
    ["pnpm9", { pnpm: { patchedDependencies } }, {}],
    ["pnpm12", {}, { "api/pnpm-workspace.yaml": json({ patchedDependencies }) }],
    ["yarn4", { resolutions: { word: "patch:word@npm%3A1.0.0#~/fixes/word.patch" } }, {}],
    ["bun", { patchedDependencies }, {}],
  ])("of %s are applied", async (manager, fields, more) => {
    const files = {
      "api/package.json": json({ dependencies: { old: "1.0.0" }, ...fields }),
      ...handler("require('old')"),
      ...more,
    };
    const project = new Project(files, nodeMachine(manager, registry)).configure(BOTH);
    for (const text of ["patched", "again"]) {
      await install(project.write({ "api/fixes/word.patch": patch("", text) }), manager, "api");
      await expectBoth(project, text);
    }
  });
});

test.each(["npm12", "pnpm12", "yarn4", "bun"])(
  "with %s, the project's own install script runs when asked for",
  async (manager) => {
    const generate = `const fs = require("fs"), text = fs.readFileSync("../schema.txt", "utf8");
fs.writeFileSync("generated.js", \`module.exports = "\${text}"\`);
fs.writeFileSync("node_modules/word/index.js", \`module.exports = "-\${text}"\`);`;
    const scripts = { postinstall: "husky && node generate.js" };
    const files = {
      "api/package.json": json({ name: "api", scripts, dependencies: { word: "1.0.0" } }),
      "api/generate.js": generate,
      "schema.txt": "first",
      ...handler("require('./generated') + require('word')"),
    };
    const project = (await install(new Project(files, nodeMachine(manager, registry)), manager, "api")).configure(BOTH);
    expect((await project.failure()).code).toBe("install-script");

    const build = { use: "node", scripts: true, inputs: ["../schema.txt"] };
    project.configure({
      packages: { bundled: { source: "api", build }, plain: { source: "api", build: { ...build, bundle: false } } },
    });
    await expectBoth(project, "first-first");
    await expectBoth(project.write({ "schema.txt": "second" }), "second-second");
    expect(project.exists("api/generated.js")).toBe(false);
    expect((await project.build()).stderr).not.toContain("bundling");
    expect(digestsOf(await checkoutOn({ env: project.env }, project).build())).toEqual(
      digestsOf(await project.build()),
    );
  },
);

test("an addon that node-gyp builds has one digest", async () => {
  const files = {
    "package/package.json": json({ name: "answer", version: "1.0.0", main: "build/Release/answer.node" }),
    "package/binding.gyp": json({ targets: [{ target_name: "answer", sources: ["answer.c"] }] }),
    "package/answer.c":
      "#include <node_api.h>\nNAPI_MODULE_INIT() { napi_value value; napi_create_int32(env, 42, &value); return value; }\n",
    "api/package.json": json({ dependencies: { answer: "file:../answer.tgz" } }),
    ...handler("require('answer')"),
  };
  const { env } = nodeMachine("npm11", registry);
  env.npm_config_nodedir = dirname(dirname(process.execPath));
  const project = new Project(files, { env });
  await project.exec("tar", ["-czf", "answer.tgz", "package"]);
  const build = { use: "node", external: ["answer"], scripts: true };
  const architecture = process.arch === "arm64" ? "arm64" : "x86_64";
  (await install(project, "npm11", "api")).configure({ packages: { api: { source: "api", architecture, build } } });
  expect(digestsOf(await project.build())).toEqual(digestsOf(await checkoutOn({ env }, project).build()));
  expect(await invoke(project.zip("api"))).toBe("42");
  expect((await namesIn(project.zip("api"))).filter((path) => path.includes("/build/"))).toEqual([
    "node_modules/answer/build/Release/answer.node",
  ]);
});

describe("a bundle's imports", () => {
  const projectOf = async (files, folders = ["api"], manager = "npm11") => {
    const project = new Project({ ".git/config": "", ...files }, nodeMachine(manager, registry));
    for (const folder of folders) await install(project, manager, folder);
    return project.configure({ packages: { api: { source: "api", build: "node" } } });
  };
  const resultOf = async (project) => (await project.build()) && invoke(project.zip("api"));
  const depend = (folder, dependencies) => ({ [`${folder}/package.json`]: json({ dependencies }) });

  test("come from the lockfile that is nearest to each file", async () => {
    const files = {
      ...depend("api", { word: "2.0.0" }),
      ...depend("common", { word: "1.0.0" }),
      ...depend(".", { devtool: "1.0.0", word: "3.0.0" }),
      ...handler("[require('word'), require('../common/a'), require('devtool')].join()"),
      "common/a.js": "module.exports = require('word')",
    };
    const project = await projectOf(files, ["api", "common", "."]);
    expect(await resultOf(project.remove("node_modules", "api/node_modules"))).toBe("two,one,dev");
    await install(project.write(depend("common", { word: "3.0.0" })), "npm11", "common");
    expect(await resultOf(project)).toBe("two,three,dev");
  });

  test("come from the install when a path or an alias leads into node_modules, and an alias wins over a package", async () => {
    const paths = { "*": ["node_modules/*"], devtool: ["./own.js"] };
    const files = {
      ...depend("api", { word: "2.0.0", old: "1.0.0", devtool: "1.0.0" }),
      ...handler("[require('./node_modules/word/index.js'), require('old'), require('devtool')].join()"),
      "api/own.js": "module.exports = 'own'",
      "api/tsconfig.json": json({ compilerOptions: { baseUrl: ".", paths } }),
    };
    const project = await projectOf(files);
    project.write({ "api/node_modules/word/index.js": "STALE", "api/node_modules/old/index.js": "STALE" });
    expect(await resultOf(project)).toBe("two,one,own");
    expect((await project.remove("api/node_modules").build()).stderr).not.toContain("bundling");
  });

  test("include a dependency's optional import once the lockfile has it", async () => {
    const files = { ...depend("api", { old: "1.0.0" }), ...handler("require('old') && globalThis.stray") };
    const project = await projectOf(files, ["api"], "pnpm12");
    expect(await resultOf(project)).toBe("undefined");
    await install(project.write(depend("api", { old: "1.0.0", stray: "1.0.0" })), "pnpm12", "api");
    expect(await resultOf(project)).toBe("true");
  });

  test("need no installer when they are all the user's own", async () => {
    const on = nodeMachine("npm11", registry);
    const files = {
      ...workspaceFiles("npm11", registry, ["api"], { devDependencies: { devtool: "1.0.0" } }),
      ...handler("1"),
    };
    const project = (await install(new Project(files, on), "npm11")).configure({
      packages: { api: BOTH.packages.bundled },
    });
    on.calls();
    expect(await resultOf(project)).toBe("1");
    expect(on.calls()).toEqual([]);
  });
});

test("a Yarn 4 lockfile is never installed by Yarn 1", async () => {
  const files = {
    "api/package.json": json({ dependencies: { word: "^1.0.0 || ^2.0.0" } }),
    ...handler("require('word')"),
  };
  const project = (await install(new Project(files, nodeMachine("yarn4", registry)), "yarn4", "api")).configure(BOTH);
  const error = await checkoutOn(nodeMachine("yarn1", registry), project).failure();
  expect(error).toMatchObject({ code: "tool-missing", fix: expect.stringContaining("corepack") });
});
