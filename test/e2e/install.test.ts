import { cpSync, existsSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { checkout, npmEnv, rigDir } from "../rig/environment.ts";
import { longTest } from "../rig/long.ts";
import { firstExample } from "../rig/manual.ts";
import { run, succeed } from "../rig/process.ts";
import { Project } from "../rig/project.ts";
import { startMoto } from "../rig/servers.ts";
import { code } from "../rig/shop.ts";
import { expectLive, functionPerPackage, Terraform } from "../rig/terraform.ts";

// A copy, since packing rebuilds dist/ under the other tests' feet.
let source;
beforeAll(async () => {
  source = new Project({}, { env: npmEnv });
  const listed = await succeed("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], {
    cwd: checkout,
  });
  for (const path of listed.split("\0").filter((name) => name && existsSync(join(checkout, name))))
    cpSync(join(checkout, path), source.path(path));
  await source.commit();
  symlinkSync(join(checkout, "node_modules"), source.path("node_modules"));
  await source.exec("npm", ["run", "release"]);
});

const TARBALL = `lambda-ship-${manifest.version}.tgz`;
const ARCHIVE = `lambda-ship-${manifest.version}-${process.platform}-${process.arch}.tar.gz`;

test("a release is the tarball, the archive and their checksums", async () => {
  const sums = [`${ARCHIVE}.sha256`, `${TARBALL}.sha256`];
  expect(readdirSync(source.path("release")).sort()).toEqual([ARCHIVE, TARBALL, ...sums].sort());
  expect(await source.exec("sha256sum", ["-c", ...sums], { cwd: "release" })).toBe(`${ARCHIVE}: OK\n${TARBALL}: OK\n`);
});

test("the install guide's commands put it on PATH", async () => {
  const home = new Project({});
  const script = firstExample("docs/guides/install.md").script.replaceAll(
    "linux-x64",
    `${process.platform}-${process.arch}`,
  );
  const env = { HOME: home.dir, PATH: `${home.path(".local/bin")}:/usr/bin:/bin` };
  const printed = await source.exec("sh", ["-ec", script], { cwd: "release", env });
  expect(printed).toBe(`${ARCHIVE}: OK\n${manifest.version}\n`);
});

test("no archive is made with a Node that needs shared libraries", async () => {
  const { code, stderr } = await run(join(rigDir, "tools/node22/env/bin/node"), [
    source.path("config/release/make.js"),
  ]);
  expect([code, stderr]).toEqual([1, expect.stringMatching(/needs shared libraries.*nodejs\.org/)]);
});

test("with no Node on PATH, the archive builds and tests Python and TypeScript, and guards a plan", async () => {
  const machine = new Project({
    "my tools/.keep": "",
    "links/ship": { link: "../my tools/lambda-ship/lambda-ship" },
    "bin/lambda-ship": { link: "../links/ship" },
    ...Object.fromEntries(
      ["terraform", "uv", "python3"].map((name) => [`bin/${name}`, { link: join(rigDir, "bin", name) }]),
    ),
  });
  await machine.exec("tar", ["-xzf", source.path("release", ARCHIVE), "-C", "my tools"]);
  const unpacked = (path) => machine.read(`my tools/lambda-ship/${path}`);
  expect(unpacked("runtime/LICENSE")).toContain("Node.js");
  expect(unpacked("runtime/lib/node_modules/npm/LICENSE")).toContain("npm");
  expect(unpacked("node_modules/esbuild/LICENSE.md")).toContain("MIT");
  expect(unpacked("dist/THIRD-PARTY-LICENSES.txt")).toContain("libdeflate");

  const user = new Project({
    "main.tf": "",
    "py/app.py": "from greeting import handler",
    "py/requirements.txt": "./greeting-1-py3-none-any.whl",
    "wheel/greeting.py": "def handler(event, context): return 1",
    "wheel/greeting-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: greeting\nVersion: 1\n",
    "wheel/greeting-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "wheel/greeting-1.dist-info/RECORD": "",
    "ts/index.ts": 'import text from "greeting"; export const handler = async (): Promise<string> => text;',
    "ts/package.json": JSON.stringify({ dependencies: { greeting: "file:greeting.tgz" } }),
    "package/package.json": JSON.stringify({ name: "greeting", version: "1.0.0" }),
    "package/index.js": 'module.exports = "hello";',
  }).configure({
    packages: {
      py: { source: "py", runtime: "python3.13", handler: "app.handler", build: "python" },
      ts: { source: "ts", runtime: "nodejs20.x", handler: "index.handler", build: "node" },
    },
  });
  await user.exec("zip", ["-qr", "../py/greeting-1-py3-none-any.whl", "."], { cwd: "wheel" });
  await user.exec("tar", ["-czf", "ts/greeting.tgz", "package"]);
  await user.exec("npm", ["install", "--package-lock-only", "--offline"], { cwd: "ts" });

  user.env.PATH = machine.path("bin");
  const ship = async (...args) => JSON.parse((await run("lambda-ship", [...args, "--json"], user.options())).stdout);
  expect(await ship("init", "--write")).not.toHaveProperty("error");
  expect(await ship("build")).toMatchObject({ tfvars: "written" });
  expect(await ship("test")).toMatchObject({ packages: { py: { status: "ok" }, ts: { status: "ok" } } });
  expect(await ship("invoke", "ts", "--local")).toMatchObject({ payload: '"hello"' });

  const terraform = new Terraform(user);
  await terraform.init();
  await terraform.exec("plan");
  user.write({ "py/app.py": code(2) });
  expect(await terraform.run("plan")).toMatchObject({ code: 1, stderr: expect.stringContaining("app.py") });

  // The archive has npm, and no other package manager.
  const lock =
    "lockfileVersion: '9.0'\nimporters:\n  .:\n    dependencies:\n      greeting: { specifier: '1', version: 1.0.0 }";
  user.remove("ts/package-lock.json").write({
    "ts/package.json": JSON.stringify({ dependencies: { greeting: "1" } }),
    "ts/pnpm-lock.yaml": `${lock}\npackages:\n  greeting@1.0.0: { resolution: { integrity: sha512-AA== } }\nsnapshots:\n  greeting@1.0.0: {}`,
  });
  expect((await ship("build")).error).toMatchObject({
    code: "tool-missing",
    fix: expect.stringContaining("install pnpm"),
  });
});

test("npm ci meets no package that refuses this Node", async () => {
  // libdeflate asks for Node 24 and runs on 20, so its `engines` was taken out of the lockfile. An update puts it back.
  const clone = new Project(
    Object.fromEntries(["package.json", "package-lock.json"].map((name) => [name, source.read(name)])),
  );
  const { code, stderr } = await run(
    "npm",
    ["ci", "--dry-run", "--offline", "--ignore-scripts", "--engine-strict"],
    clone.options(),
  );
  expect([code, stderr]).toEqual([0, expect.not.stringContaining("EBADENGINE")]);
});

async function installAndBuild(specifier) {
  const user = new Project({ "package.json": "{}" }, { env: { ...npmEnv } });
  cpSync(source.path("examples/hello"), user.dir, { recursive: true });
  // Enough files to need the worker threads.
  user.write(Object.fromEntries(Array.from({ length: 3_000 }, (_, index) => [`hello/lib/${index}.py`, `# ${index}`])));
  await user.exec("npm", ["install", "--prefer-offline", specifier]);
  expect(await user.exec(user.path("node_modules/.bin/lambda-ship"), ["build"])).toContain("+ hello");
  return user;
}

test("installed from the tarball, it builds the example, and a typed script deploys two stacks through it", async () => {
  const user = await installAndBuild(source.path("release", TARBALL));
  const moto = await startMoto();
  onTestFinished(() => moto.stop());
  Object.assign(user.env, moto.env);
  const stacks = {};
  for (const name of ["staging", "prod"])
    stacks[name] = { store: { bucket: await moto.createBucket(), prefix: "shop" }, terraform: { workspace: name } };
  user.write({ "main.tf": functionPerPackage("${terraform.workspace}"), "api/app.py": code(1) });
  user.configure({ packages: { api: { source: "api" } }, stacks });
  await new Terraform(user).init();

  cpSync(source.path("examples/deploy-script/deploy.mts"), user.path("deploy.mts"));
  const types = ["--typeRoots", join(checkout, "node_modules/@types"), "--types", "node"];
  const compiler = join(checkout, "node_modules/typescript/bin/tsc");
  await user.exec("node", [compiler, "--strict", "--module", "nodenext", ...types, "deploy.mts"]);
  expect(await user.exec("node", ["deploy.mjs"])).toMatch(/^api: created\nstaging runs (\w+)\nprod runs \1\n$/);
  await expectLive(moto, "prod-api", user.tfvars("lambda-ship.prod.tfvars.json").api);
});

test("this Node accepts the saved bytecode, and another version without any builds the same", async () => {
  const accepted = `const { bytecode, compile } = require("./bin/precompiled.js");
    console.log(!compile("index.js", fs.readFileSync(bytecode + "/index.js")).cachedDataRejected)`;
  expect(await succeed("node", ["-e", accepted], { cwd: checkout })).toBe("true\n");

  const other = new Project({});
  for (const part of ["bin", "dist", "package.json"])
    cpSync(join(checkout, part), other.path(part), {
      recursive: true,
      filter: (path) => !/bytecode|\.map$/.test(path),
    });
  for (const name of readdirSync(other.path("dist")).filter((file) => file.endsWith(".js")))
    other.write({ [`dist/${name}`]: other.read(`dist/${name}`).replaceAll(manifest.version, "9.9.9") });
  const otherShip = (project, ...args) => project.exec("node", [other.path("bin/lambda-ship.js"), ...args]);
  expect(await otherShip(other, "--version")).toBe("9.9.9\n");

  const made = { use: "command", run: "echo run >> ../runs; mkdir out; cp f out", output: "out", inputs: ["f"] };
  const user = new Project({ "api/app.py": code(1), "made/f": "1" }).configure({
    packages: {
      api: { source: "api" },
      py: { source: "api", runtime: "python3.13", build: "python" },
      made: { source: "made", build: made },
    },
  });
  const { release } = JSON.parse(await otherShip(user, "build", "--json"));
  const stored = () => readdirSync(user.path(".lambda-ship/store"), { recursive: true }).sort();
  const before = stored();
  expect(await user.remove(".lambda-ship/cache").build()).toMatchObject({ release, tfvars: "current" });
  expect([stored(), user.read("runs")]).toEqual([before, "run\n"]);
});

longTest("installed from a git URL, it builds", async () => {
  await installAndBuild(`git+file://${source.dir}`);
});
