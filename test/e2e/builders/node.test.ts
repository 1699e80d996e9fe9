import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { elf } from "../../rig/binaries.ts";
import { succeed } from "../../rig/process.ts";
import { Project } from "../../rig/project.ts";
import { namesIn, unzip } from "../../rig/zip.ts";
import { checkoutOn, cpuOf, digestsOf, filesHolding, machine, startRegistry, TOKEN, treeOf } from "./support.ts";

let registry;
beforeAll(async () => {
  const simple = (name, code, more = {}) => [{ name, version: "1.0.0", ...more }, { "index.js": code }];
  const binary = (name, cpu, more) => [{ name, version: "1.0.0", os: ["linux"], ...more }, { "core.node": elf(cpu) }];
  const builds = { "native-x64": "1.0.0", "native-arm64": "1.0.0", "native-arm64-musl": "1.0.0" };
  registry = await startRegistry([
    simple("word", "module.exports = 'one'"),
    simple("word", "module.exports = 'two'", { version: "2.0.0" }),
    simple("old", "try { require('stray') } catch {}\nmodule.exports = require('word')", {
      dependencies: { word: "1.0.0" },
    }),
    simple("@private/secret", "module.exports = 'private'"),
    simple("devtool", "module.exports = 'dev'"),
    simple("native", "module.exports = require('word')", {
      optionalDependencies: builds,
      dependencies: { word: "1.0.0" },
    }),
    simple("scripted", "", { scripts: { install: "echo $npm_config_target_arch > built" } }),
    binary("native-x64", "x86_64", { cpu: ["x64"] }),
    binary("native-arm64", "arm64", { cpu: ["arm64"], libc: ["glibc"] }),
    binary("native-arm64-musl", "arm64", { cpu: ["arm64"], libc: ["musl"] }),
  ]);
});
afterAll(() => registry.stop());

const newMachine = () => machine({ npm_config_registry: registry.url, NODE_ENV: "production" });
const json = JSON.stringify;

async function invoke(zip, file = "index.js") {
  const code = `import("./${file}").then((module) => console.log((module.handler ?? module.default.handler)()))`;
  return (await succeed("node", ["-e", code], { cwd: await unzip(zip) })).trim();
}

async function lock(project, manager) {
  await project.exec(manager, ["install", manager === "npm" ? "--package-lock-only" : "--lockfile-only"]);
  return project.remove("node_modules");
}

describe.each(["npm", "pnpm"])("a workspace of %s", (manager) => {
  const sibling = manager === "npm" ? "*" : "workspace:*";
  const dependencies = {
    "@acme/lib": sibling,
    "@private/secret": "1.0.0",
    native: "1.0.0",
    old: "1.0.0",
    word: "2.0.0",
  };
  const body = `() => [require("@acme/lib").text, require("@private/secret"), require("native"), require("old"), require("word")].join()`;
  let on;
  let project;
  let built;
  let before;

  beforeAll(async () => {
    on = newMachine();
    const files = {
      "package.json": json({ name: "root", workspaces: ["packages/*"], scripts: { postinstall: "exit 1" } }),
      ...(manager === "pnpm" && { "pnpm-workspace.yaml": "packages: [packages/*]\n" }),
      ".npmrc": `ignore-scripts=true\n@private:registry=${registry.url}/private/\n${registry.url.slice(5)}/private/:_authToken=${TOKEN}\n`,
      "packages/api/package.json": json({ name: "api", dependencies, devDependencies: { devtool: "1.0.0" } }),
      "packages/api/index.js": `exports.handler = ${body};\n`,
      "packages/api/typed.ts": `import dev from "devtool";\nconst get: () => string = ${body};\nexport const handler = () => dev + get();\n`,
      "packages/lib/package.json": json({
        name: "@acme/lib",
        version: "1.0.0",
        exports: "./src/main.js",
        dependencies: { word: "1.0.0" },
      }),
      "packages/lib/src/main.js": "exports.text = 'lib-' + require('word');\n",
      "packages/other/package.json": json({ name: "other", version: "1.0.0" }),
    };
    const bundled = { use: "node", entry: "typed.ts", external: ["native"] };
    project = await lock(new Project(files, on), manager);
    project.configure({
      defaults: { runtime: "nodejs22.x", architecture: "arm64" },
      packages: {
        bundled: { source: "packages/api", build: { ...bundled, sourcemap: true } },
        small: { source: "packages/api", build: { ...bundled, minify: true, format: "esm" } },
        plain: { source: "packages/api", build: { use: "node", bundle: false } },
        layer: { source: "packages/lib", build: "node", layer: true },
      },
    });
    // What a developer has installed is out of date, and must not matter.
    project.write({ "node_modules/stray/index.js": "STRAY", "packages/api/node_modules/word/index.js": "STALE" });
    before = treeOf(project);
    on.calls();
    built = await project.build();
  });

  test("is installed once for bundles and once for production, and left as it was", () => {
    expect(on.calls()).toHaveLength(2);
    expect(treeOf(project)).toEqual(before);
    expect(built.stderr).not.toContain("warning");
    expect(filesHolding(TOKEN, project.path(".lambda-ship"))).toEqual([]);
  });

  test("gives each package the versions that it locked", async () => {
    expect(await invoke(project.zip("plain"))).toBe("lib-one,private,one,one,two");
    expect(await invoke(project.zip("bundled"))).toBe("devlib-one,private,one,one,two");
    expect(await invoke(project.zip("small"), "index.mjs")).toBe("devlib-one,private,one,one,two");
    expect((await namesIn(project.zip("plain"))).join()).not.toMatch(/devtool|other|stray/);
    expect(await namesIn(project.zip("layer"))).toContain("nodejs/node_modules/word/index.js");
  });

  test.each(["bundled", "plain"])("gives the %s package the target's binaries only", async (name) => {
    const binaries = (await namesIn(project.zip(name))).filter((path) => path.endsWith(".node"));
    expect(binaries).toEqual(["node_modules/native-arm64/core.node"]);
    expect(cpuOf(join(await unzip(project.zip(name)), binaries[0]))).toBe("arm64");
  });

  test("builds the same on another machine, without node_modules", async () => {
    const elsewhere = checkoutOn(newMachine(), project).remove("node_modules", "packages/api/node_modules");
    expect(digestsOf(await elsewhere.build())).toEqual(digestsOf(built));
  });

  test("takes an edit of a sibling without installing, and ignores one of another member", async () => {
    const edited = await project.write({ "packages/lib/src/main.js": "exports.text = 'edited';\n" }).build();
    expect(edited.stderr).not.toContain("installing");
    expect(await invoke(project.zip("plain"))).toMatch(/^edited,/);
    expect(await invoke(project.zip("bundled"))).toMatch(/^devedited,/);
    await project.remove(".lambda-ship/cache").write({ "packages/other/index.js": "" }).build();
    expect(on.calls()).toEqual([]);
  });

  test("is refused when package.json is ahead of the lockfile", async () => {
    project.write({
      "packages/api/package.json": json({ name: "api", dependencies: { ...dependencies, scripted: "1.0.0" } }),
    });
    expect((await project.failure()).code).toBe("lockfile-stale");
  });
});

test.each(["npm", "pnpm"])(
  "%s installs a folder outside the project, and runs install scripts only when asked",
  async (manager) => {
    const packageJson = {
      dependencies: { scripted: "1.0.0", local: "file:../local" },
      pnpm: { onlyBuiltDependencies: ["scripted"] },
    };
    const files = {
      "api/package.json": json(packageJson),
      "api/index.js": "exports.handler = () => require('local');\n",
      "local/package.json": json({ name: "local", version: "1.0.0" }),
      "local/index.js": "module.exports = 'first';\n",
    };
    const project = new Project(files, newMachine()).configure({
      defaults: { architecture: "arm64" },
      packages: {
        asked: { source: "api", build: { use: "node", bundle: false, scripts: true } },
        unasked: { source: "api", build: { use: "node", bundle: false } },
      },
    });
    await lock(new Project({}, { env: project.env, dir: project.path("api") }), manager);
    const { stderr } = await project.build();
    expect(stderr.match(/package .*install script.*/g)).toEqual([expect.stringMatching(/"unasked".*"scripted"/)]);
    expect(filesHolding("arm64", await unzip(project.zip("asked")))).toEqual(["node_modules/scripted/built"]);
    expect(await namesIn(project.zip("unasked"))).not.toContain("node_modules/scripted/built");
    await project.write({ "local/index.js": "module.exports = 'second';\n" }).build("--only", "unasked");
    expect(await invoke(project.zip("unasked"))).toBe("second");
  },
);

test.each(["npm", "pnpm"])("with %s, a sibling and a registry package may share a name", async (manager) => {
  const files = {
    "package.json": json({ workspaces: ["api", "word"] }),
    "pnpm-workspace.yaml": "packages: [api, word]\n",
    "api/package.json": json({
      name: "api",
      dependencies: { old: "1.0.0", word: manager === "npm" ? "9" : "workspace:*" },
    }),
    "api/index.js": "exports.handler = () => [require('word'), require('old')].join();\n",
    "word/package.json": json({ name: "word", version: "9.0.0" }),
    "word/index.js": "module.exports = 'sibling';\n",
  };
  const project = (await lock(new Project(files, newMachine()), manager)).configure({
    packages: {
      bundled: { source: "api", build: "node" },
      plain: { source: "api", build: { use: "node", bundle: false } },
    },
  });
  await project.build();
  for (const name of ["bundled", "plain"]) expect(await invoke(project.zip(name))).toBe("sibling,one");
});

test("a layer whose source has nodejs/package.json is installed in place", async () => {
  const packageJson = json({ dependencies: { word: "1.0.0" } });
  const project = new Project({ "deps/nodejs/package.json": packageJson }, newMachine());
  await project.exec("npm", ["install"], { cwd: "deps/nodejs" });
  await project.configure({ packages: { deps: { source: "deps", build: "node", layer: true } } }).build();
  const word = ["index.js", "package.json"].map((name) => `nodejs/node_modules/word/${name}`);
  expect(await namesIn(project.zip("deps"))).toEqual([...word, "nodejs/package.json"]);
});
