import { hostname } from "node:os";
import { describe, expect, test } from "vitest";
import { GUARD } from "../../../src/migrate/write/guard.ts";
import { baseEnv, cliPath } from "../../rig/environment.ts";
import { askGuard as ask, GUARD_FILE } from "../../rig/guard.ts";
import { open } from "../../rig/library.ts";
import { Project } from "../../rig/project.ts";
import { TFVARS } from "../../rig/shop.ts";

const PACKAGES = { api: { source: "api" }, worker: { source: "worker" } };

function createProject(config = {}, files = {}) {
  const project = new Project({ "main.tf": GUARD, "api/app.py": "1", "worker/app.py": "1", ...files });
  return project.configure({ packages: PACKAGES, ...config });
}

async function call(project, command, options = {}, { env = {}, config = undefined } = {}) {
  const ship = await open({ cwd: project.dir, env: { ...baseEnv, ...env }, config });
  return ship[command](options).finally(() => ship.close());
}

const build = (project, options = {}, settings = {}) => call(project, "build", options, settings);

test("it names what was edited, added, removed and configured anew, until the next build", async () => {
  const packages = { ...PACKAGES, old: { source: "api/app.py" }, same: { source: "same" } };
  const project = createProject({ packages }, { "same/app.py": "1" });
  await build(project);
  expect(await ask(project.write({ "same/app.py": "1", "same/__pycache__/app.pyc": "x" }))).toBeUndefined();
  project.write({ "api/new.py": "" });
  const worker = { source: "worker", exclude: ["*.md"] };
  project.configure({ packages: { ...packages, old: undefined, worker, fresh: { source: "same" } } });
  expect(await ask(project)).toBe(
    'The build is stale: the sources of "api" have changed; the config of "worker" has changed; the config now has "fresh"; the config no longer has "old". Run lambda-ship build, and plan again. Changed: api/new.py',
  );
  await build(project);
  expect(await ask(project)).toBeUndefined();
  expect(await ask(project.remove("worker"))).toContain('the sources of "worker"');
  expect(await ask(project.write({ "lambda-ship.yaml": "packages: [" }))).toContain("lambda-ship.yaml:1");
});

test("it follows each builder's inputs, runs none of them, and ignores the plan's variables", async () => {
  const command = { use: "command", run: "echo ran >> ../log; mkdir -p out; cp in.txt out", output: "out" };
  const project = createProject(
    {
      terraform: { dir: "${ROOT}" },
      defaults: { before: "echo before >> log" },
      packages: {
        bundle: { source: "js", runtime: "nodejs22.x", handler: "index.handler", build: "node" },
        plain: { source: "plain", runtime: "nodejs22.x", build: { use: "node", bundle: false } },
        python: { source: "api", runtime: "python3.13", build: "python" },
        known: { source: "known", build: { ...command, inputs: ["in.txt"], env: ["FLAVOUR"] } },
        unknown: { source: "unknown", build: command },
        restless: {
          source: "restless",
          build: { ...command, run: `echo $$ >> in.txt; ${command.run}`, inputs: ["."] },
        },
      },
    },
    {
      "js/index.js": 'exports.handler = require("../lib/used.js");',
      "lib/used.js": "module.exports = () => 1;",
      ...Object.fromEntries(["known", "unknown", "restless", "plain"].map((name) => [`${name}/in.txt`, "1"])),
    },
  );
  const env = { ROOT: ".", FLAVOUR: "a-secret-flavour" };
  await build(project, {}, { env });
  expect(await ask(project)).toBeUndefined();
  // Now the store knows the inputs, and the bundler does not run.
  await build(project, {}, { env });
  const log = project.read("log");
  project.write({ "lib/unused.js": "", "js/README.md": "", "known/notes.md": "" });
  expect(await ask(project, { env: { FLAVOUR: "other", PATH: "/nowhere" } })).toBeUndefined();
  project.write({ "lib/used.js": "module.exports = () => 2;", "known/in.txt": "2", "unknown/in.txt": "2" });
  expect(await ask(project)).toContain('the sources of "bundle", "known", "unknown" have changed.');
  project.write({ "lib/used.js": "module.exports = () => 1;", "known/in.txt": "1", "unknown/in.txt": "1" });
  project.write({ "api/app.py": "2", "plain/in.txt": "2" });
  expect(await ask(project)).toContain('the sources of "plain", "python" have changed.');
  expect(project.read("log")).toBe(log);
  expect(project.read(".lambda-ship/builds/_")).not.toContain("a-secret-flavour");
});

test("after a build through npx, it says to run npx, since lambda-ship may not be on PATH", async () => {
  const project = createProject().write({ "package.json": "{}" });
  project.write({ "node_modules/.bin/lambda-ship": { link: cliPath } });
  await project.exec("npx", ["--offline", "--no", "--", "lambda-ship", "build"]);
  expect(await ask(project.write({ "api/app.py": "2" }))).toContain("Run npx lambda-ship build,");
});

test("build --only leaves the other packages stale", async () => {
  const project = createProject();
  await build(project);
  await build(project.write({ "api/app.py": "2", "worker/app.py": "2" }), { only: ["api"] });
  expect(await ask(project)).toContain('the sources of "worker" have');
});

test("a chosen release passes, but not the entry that it lacks", async () => {
  const project = createProject({ packages: { api: PACKAGES.api } });
  const { release } = await build(project);
  await build(project.configure({ packages: PACKAGES }));
  await call(project, "rollback", { id: release });
  expect(await ask(project.write({ "api/app.py": "2" }))).toBeUndefined();
  expect(await ask(project.write({ "worker/app.py": "2" }))).toContain('the sources of "worker" have');
});

test("a committed tfvars file passes with a colleague's artifact", async () => {
  const project = createProject();
  await build(project);
  const colleague = project.checkout().write({ "api/app.py": "2" });
  await build(colleague);
  project.write({ "api/app.py": "2", [TFVARS]: colleague.read(TFVARS) });
  expect(await ask(project)).toBeUndefined();
});

test("stacks that share a root module are told apart by their files, then by their workspaces", async () => {
  const stacks = { dev: { terraform: { workspace: "dev" } }, prod: { terraform: { workspace: "prod" } } };
  const project = createProject({ stacks });
  const of = (stack) => ({ tfvars: `lambda-ship.${stack}.tfvars.json`, workspace: stack });
  await build(project, { stack: "dev" });
  await call(project, "promote", {
    from: "dev",
    to: "prod",
    release: (await build(project, { stack: "dev" })).release,
  });
  await build(project, { stack: "prod" });
  project.write({ "api/app.py": "2" });
  expect(await ask(project, of("dev"))).toMatch(/^[^\n]*Run lambda-ship build --stack dev,[^\n]*$/);
  await build(project, { stack: "dev" });
  expect(await ask(project, of("dev"))).toBeUndefined();
  expect(await ask(project, { ...of("prod"), workspace: "default" })).toContain("build --stack prod,");
});

test("it works for a config that a script passed as an object", async () => {
  const project = createProject().remove("lambda-ship.yaml");
  await build(project, {}, { config: { packages: { ...PACKAGES, api: { source: "api", build: "files" } } } });
  expect(await ask(project)).toBeUndefined();
  expect(await ask(project.write({ "api/app.py": "2" }))).toContain('"api" have changed. Run the build');
});

describe("with a stale build", () => {
  async function stale() {
    const project = createProject();
    await build(project);
    return project.write({ "api/app.py": "2" });
  }

  test("it says what to do when lambda-ship is gone, except in a pipeline", async () => {
    const project = await stale();
    const edit = (word) => word.replace(/guard\.js$/, "cleaned.js");
    expect(await ask(project, { edit })).toMatch(/npx cache.*npx lambda-ship build/);
    expect(await ask(project, { edit, env: { CI: "true" } })).toBeUndefined();
  });

  test("it finds another Node, and passes where there is none", async () => {
    const project = await stale();
    const edit = (word) => (word === process.execPath ? "/gone/node" : word);
    expect(await ask(project, { edit })).toContain('"api"');
    expect(await ask(project, { edit, env: { PATH: "/nowhere" } })).toBeUndefined();
  });

  test("it asks for a build when Node is gone from this very machine, as the self-contained archive's may be", async () => {
    const project = await stale();
    const edit = (word) => (word === process.execPath ? "/gone/node" : word);
    const askOn = (host, env = {}) => {
      project.write({ "bin/uname": { content: `#!/bin/sh\necho '${host}'`, mode: 0o755 } });
      return ask(project, { edit, env: { PATH: project.path("bin"), ...env } });
    };
    expect(await askOn(hostname())).toContain("Run lambda-ship build");
    expect(await askOn(hostname(), { LAMBDA_SHIP_GUARD: "off" })).toBeUndefined();
    expect(await askOn("a-container")).toBeUndefined();
  });

  test("it passes without the build's records, and when it is turned off", async () => {
    const project = await stale();
    expect(await ask(project, { env: { LAMBDA_SHIP_GUARD: "off" } })).toBeUndefined();
    expect(await ask(project.configure({ packages: PACKAGES, guard: false }))).toBeUndefined();
    expect(await ask(project.configure({ packages: PACKAGES }).remove(".lambda-ship"))).toBeUndefined();
  });
});

test.each([
  ["the config turns the guard off", { "lambda-ship.yaml": "guard: false\npackages: { api: { source: api } }" }],
  ["the root module has no guard", { "main.tf": "" }],
  ["HCP Terraform plans", { "cloud.tf": 'terraform {\n  cloud {\n    organization = "acme"\n  }\n}\n' }],
  ["a remote backend plans", { "cloud.tf": 'terraform {\r\n  backend "remote" {}\r\n}\r\n' }],
])("build removes the second tfvars file when %s", async (_, files) => {
  const project = createProject();
  await build(project);
  expect(project.exists(GUARD_FILE)).toBe(true);
  await build(project.write(files));
  expect(project.exists(GUARD_FILE)).toBe(false);
});

test("the second tfvars file is in no package, and preview does not overwrite it", async () => {
  const project = createProject({ packages: { all: { source: "." } } });
  const { release } = await build(project);
  expect(await ask(project)).toBeUndefined();
  expect((await build(project)).release).toBe(release);
  await expect(call(project, "preview", { varFile: GUARD_FILE })).rejects.toMatchObject({ code: "usage" });
});

test("a build for several stacks serves the guard of each that has one", async () => {
  const stacks = { a: { terraform: { dir: "a" } }, b: { terraform: { dir: "b" } } };
  const project = createProject({ stacks }, { "a/main.tf": "", "b/main.tf": GUARD });
  await build(project, { stack: "*" });
  expect(await ask(project, { dir: "b" })).toBeUndefined();
  expect(await ask(project.write({ "api/app.py": "2" }), { dir: "b" })).toContain('the sources of "api"');
});
