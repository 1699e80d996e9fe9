import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Project } from "../../rig/project.ts";
import { namesIn, unzip } from "../../rig/zip.ts";
import {
  install,
  invoke,
  json,
  MANAGERS,
  nodeMachine,
  siblingRange,
  startNodeRegistry,
  workspaceFiles,
} from "./node-support.ts";
import { cpuOf, digestsOf, filesHolding, TOKEN, treeOf } from "./support.ts";

let registry;
beforeAll(async () => {
  registry = await startNodeRegistry();
});
afterAll(() => registry.stop());

describe.each(MANAGERS)("a workspace of %s", (manager) => {
  const dependencies = {
    "@acme/lib": siblingRange(manager),
    "@private/secret": "1.0.0",
    native: "1.0.0",
    old: "1.0.0",
    word: "2.0.0",
  };
  const devDependencies = { devtool: "1.0.0", "@acme/tsconfig": "1.0.0" };
  const api = (more = {}) => ({
    "packages/api/package.json": json({
      name: "api",
      version: "1.0.0",
      dependencies: { ...dependencies, ...more },
      devDependencies,
    }),
  });
  const root = (more = {}) =>
    workspaceFiles(manager, registry, ["packages/*"], { scripts: { prepare: "husky" }, ...more });
  const body = `() => [require("@acme/lib").text, require("@private/secret"), require("native"), require("old"), require("word")].join()`;
  const bundled = { use: "node", entry: "typed.ts", external: ["native"] };
  let on;
  let project;
  let built;
  let before;

  beforeAll(async () => {
    on = nodeMachine(manager, registry);
    const files = {
      ...root(),
      ...api(),
      ".gitignore": "node_modules\n.pnp.*\n.yarn\n",
      "packages/api/tsconfig.json": json({ extends: "@acme/tsconfig" }),
      "packages/api/index.js": `exports.handler = ${body};\n`,
      "packages/api/src/dev.ts": 'export { default } from "devtool";\n',
      "packages/api/typed.ts": `import dev from "@/dev";\nconst get: () => string = ${body};\nexport const handler = () => dev + get();\n`,
      "packages/lib/package.json": json({
        name: "@acme/lib",
        version: "1.0.0",
        exports: "./src/main.js",
        dependencies: { word: "1.0.0" },
      }),
      "packages/lib/src/main.js": "exports.text = 'lib-' + require('word');\n",
      "packages/other/package.json": json({ name: "other", version: "1.0.0" }),
    };
    project = (await install(new Project(files, on), manager)).configure({
      defaults: { runtime: "nodejs22.x", architecture: "arm64" },
      packages: {
        bundled: { source: "packages/api", build: { ...bundled, sourcemap: true } },
        intel: { source: "packages/api", architecture: "x86_64", build: { ...bundled, minify: true, format: "esm" } },
        versions: { source: "packages/api", build: { ...bundled, external: ["word"] } },
        plain: { source: "packages/api", build: { use: "node", bundle: false } },
        layer: { source: "packages/lib", build: "node", layer: true },
      },
    });
    await project.commit();
    // What a developer has installed is out of date, and must not matter.
    project.remove("packages/api/node_modules/word");
    project.write({ "node_modules/stray/index.js": "STRAY", "packages/api/node_modules/word/index.js": "STALE" });
    before = treeOf(project);
    on.calls();
    built = await project.build();
  });

  test("is installed once for each kind of install, and left as it was", () => {
    expect(on.calls().filter((call) => / (ci|install)$/.test(call))).toHaveLength(3);
    expect(treeOf(project)).toEqual(before);
    expect(built.stderr).not.toContain("warning");
    expect(filesHolding(TOKEN, project.path(".lambda-ship"))).toEqual([]);
  });

  test("gives each package the versions that it locked", async () => {
    expect(await invoke(project.zip("plain"))).toBe("lib-one,private,one,one,two");
    for (const [name, file] of [["bundled"], ["versions"], ["intel", "index.mjs"]]) {
      expect(await invoke(project.zip(name), file), name).toBe("devlib-one,private,one,one,two");
    }
    expect((await namesIn(project.zip("plain"))).join()).not.toMatch(/devtool|other|stray|pnp|yarn/);
    expect(await namesIn(project.zip("layer"))).toContain("nodejs/node_modules/word/index.js");
  });

  test.each([
    ["bundled", "arm64", "native-arm64"],
    ["plain", "arm64", "native-arm64"],
    ["intel", "x86_64", "native-x64"],
  ])("gives the %s package the binaries for %s only", async (name, cpu, folder) => {
    const binaries = (await namesIn(project.zip(name))).filter((path) => path.endsWith(".node"));
    expect(binaries).toEqual([`node_modules/${folder}/core.node`]);
    expect(cpuOf(join(await unzip(project.zip(name)), binaries[0]))).toBe(cpu);
  });

  test("builds the same from a fresh clone on another machine", async () => {
    const clone = new Project({}, nodeMachine(manager, registry));
    await clone.exec("git", ["clone", "-q", project.dir, "déjà vu"]);
    const elsewhere = new Project({}, { env: clone.env, dir: clone.path("déjà vu") });
    const { packages } = await elsewhere.build("--shard", "1/1", "--only", "bundled,versions");
    expect(digestsOf(built)).toMatchObject(digestsOf({ packages }));
  });

  test("takes an edit of a sibling without installing, and ignores one of another member", async () => {
    await project.write({ "packages/lib/src/main.js": "exports.text = 'edited';\n" }).build();
    expect(await invoke(project.zip("plain"))).toMatch(/^edited,/);
    expect(await invoke(project.zip("bundled"))).toMatch(/^devedited,/);
    const again = await project.remove(".lambda-ship/cache").write({ "packages/other/index.js": "" }).build();
    expect(again.stderr).not.toContain("bundling");
    expect(on.calls()).toEqual([]);
  });

  test("builds nothing for a development tool that is added at the root", async () => {
    project.configure({ packages: { simple: { source: "packages/api", build: "node" } } });
    await project
      .write({ "packages/api/index.js": "exports.handler = () => require('old') + require('word');" })
      .build();
    await install(project.write(root({ devDependencies: { linter: "1.0.0" } })), manager);
    on.calls();
    const { stderr, packages } = await project.build();
    expect(stderr).not.toContain("bundling");
    expect(on.calls()).toEqual([]);
    expect(digestsOf(await project.build("--refresh"))).toEqual(digestsOf({ packages }));
  });

  test("is refused when package.json is ahead of the lockfile, and follows the lockfile afterwards", async () => {
    const { code, detail } = await project.write(api({ word: "3.0.0", scripted: "1.0.0" })).failure();
    expect(code).toBe("lockfile-stale");
    expect(detail).not.toMatch(/usage|aliases/i);
    if (manager !== "bun") expect(detail).toMatch(/word|scripted/);
    await (await install(project, manager)).build();
    expect(await invoke(project.zip("simple"))).toBe("onethree");
  });
});

test.each(MANAGERS)(
  "%s installs local folders and tarballs, and runs install scripts only when asked",
  async (manager) => {
    const dependencies = { scripted: "1.0.0", local: "file:../local", packed: "file:vendor/packed.tgz" };
    const files = {
      "api/package.json": json({ name: "api", dependencies }),
      "api/index.js": "exports.handler = () => require('local') + require('packed');\n",
      "api/vendor/.keep": "",
      "local/package.json": json({ name: "local", version: "1.0.0" }),
      "local/index.js": "module.exports = 'first';\n",
      "package/package.json": json({ name: "packed", version: "1.0.0" }),
    };
    const project = new Project(files, nodeMachine(manager, registry)).configure({
      defaults: { architecture: "arm64" },
      packages: {
        asked: { source: "api", build: { use: "node", bundle: false, scripts: true } },
        unasked: { source: "api", build: { use: "node", bundle: false } },
      },
    });
    const pack = (text) =>
      project
        .write({ "package/index.js": `module.exports = '${text}';` })
        .exec("tar", ["-czf", "api/vendor/packed.tgz", "package"]);
    await pack(" packed");
    await install(project, manager, "api");
    const { stderr } = await project.build();
    expect(stderr.match(/package .*install script.*/g)).toEqual([expect.stringMatching(/"unasked".*"scripted"/)]);
    expect(filesHolding("arm64", await unzip(project.zip("asked")))).toEqual(["node_modules/scripted/built"]);
    expect(await namesIn(project.zip("unasked"))).not.toContain("node_modules/scripted/built");

    project.write({ "local/index.js": "module.exports = 'second';\n" });
    // Yarn locks a folder's hash.
    if (manager === "yarn4") await install(project, manager, "api");
    await project.build("--only", "unasked");
    expect(await invoke(project.zip("unasked"))).toBe("second packed");
    await pack(" packed again");
    expect((await project.failure(["build", "--only", "unasked"])).code).toBe("lockfile-stale");
  },
);

test.each(["npm11", "pnpm12", "yarn1", "yarn4", "bun"])(
  "with %s, a sibling and a registry package may share a name",
  async (manager) => {
    const files = {
      ...workspaceFiles(manager, registry, ["api", "word"]),
      "api/package.json": json({
        name: "api",
        version: "1.0.0",
        dependencies: { old: "1.0.0", word: siblingRange(manager).replace(/^\*/, "9") },
      }),
      "api/index.js": "exports.handler = () => [require('word'), require('old')].join();\n",
      "word/package.json": json({ name: "word", version: "9.0.0" }),
      "word/index.js": "module.exports = 'sibling';\n",
    };
    const project = (await install(new Project(files, nodeMachine(manager, registry)), manager)).configure({
      packages: {
        bundled: { source: "api", build: "node" },
        plain: { source: "api", build: { use: "node", bundle: false } },
      },
    });
    await project.build();
    for (const name of ["bundled", "plain"]) expect(await invoke(project.zip(name))).toBe("sibling,one");
  },
);

test("a layer whose source has nodejs/package.json is installed in place", async () => {
  const packageJson = json({ dependencies: { word: "1.0.0" } });
  const project = new Project({ "deps/nodejs/package.json": packageJson }, nodeMachine("npm11", registry));
  await install(project, "npm11", "deps/nodejs");
  await project.configure({ packages: { deps: { source: "deps", build: "node", layer: true } } }).build();
  const word = ["index.js", "package.json"].map((name) => `nodejs/node_modules/word/${name}`);
  expect(await namesIn(project.zip("deps"))).toEqual([...word, "nodejs/package.json"]);
});
