import { cpSync, renameSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { clearDirectUpdates, noteDirectUpdate } from "../../src/build/guard/direct-update.ts";
import { askGuard, GUARDED } from "../rig/guard.ts";
import { Project, temporaryFolder } from "../rig/project.ts";

const TFVARS = "lambda-ship.auto.tfvars.json";
const COPY = { use: "command", run: "mkdir -p out && cp app.py out", output: "out" };
const BUNDLE = { source: "api", runtime: "nodejs22.x", handler: "index.handler", build: "node" };
const HANDLER = "exports.handler = () => 1;";

function guarded(api, files = {}, config = {}) {
  return new Project({ ...GUARDED, "api/app.py": "1", ...files }).configure({ packages: { api }, ...config });
}

const BUILDERS = [
  ["files", { source: "api" }, {}, "api/app.py"],
  ["a command", { source: "api", build: { ...COPY, inputs: [] } }, { ".gitignore": "out" }, "api/app.py"],
  ["a bundle", BUNDLE, { "api/index.js": HANDLER }, "api/index.js"],
];
const edit = (project, path, text = ";exports.more = 2") => project.write({ [path]: project.read(path) + text });

describe("a gap switches off nothing that is known", () => {
  test.each([
    ["a command without inputs", { source: "api", build: COPY }, {}, "api/app.py", "its command lists no inputs"],
    ["a before line", { source: "api", before: "true" }, {}, "api/app.py", "its before line"],
    [
      "a bundle of node_modules without a lockfile",
      BUNDLE,
      { "api/index.js": `require("a");${HANDLER}`, "api/node_modules/a/index.js": "console.log(1)" },
      "api/node_modules/a/index.js",
      "it reads node_modules",
    ],
    [
      "a tsconfig with a missing base",
      BUNDLE,
      { "api/index.js": HANDLER, "api/tsconfig.json": '{ "extends": "./gone.json" }' },
      "api/index.js",
      "its tsconfig",
    ],
  ])("%s", async (_, api, files, path, gap) => {
    const project = guarded(api, files);
    const { stderr } = await project.build();
    expect(stderr).toContain(`The guard cannot see every change to api (${gap}`);
    expect(await askGuard(project)).toBeUndefined();
    expect(await askGuard(edit(project, path))).toMatch(new RegExp(`"api" have changed.*Changed: ${path}$`));
  });

  test("naming it is no warning, and there is no line without a gap or without a guard", async () => {
    await guarded({ source: "api", build: COPY }).build("--strict");
    expect((await guarded({ source: "api" }).build()).stderr).not.toContain("guard");
    expect((await guarded({ source: "api", build: COPY }).remove("guard.tf").build()).stderr).not.toContain("guard");
  });
});

describe.each(BUILDERS)("with %s", (_, api, files, path) => {
  test("files that were only saved again, and what tools leave, are no change", async () => {
    const project = guarded(api, files);
    await project.build();
    edit(project, path, "").write({ "api/__pycache__/a.pyc": "", "api/.app.py.swp": "", "terraform.tfstate": "" });
    utimesSync(project.path(path), 1, 1);
    expect(await askGuard(project)).toBeUndefined();
  });

  test("a colleague's tfvars passes with the sources that it was built of, and with no others", async () => {
    const project = guarded(api, files);
    await project.build();
    const colleague = edit(project.checkout(), path);
    await colleague.build();
    // As if they shared a bucket.
    cpSync(colleague.path(".lambda-ship/store"), project.path(".lambda-ship/store"), { recursive: true });
    expect(await askGuard(project.write({ [TFVARS]: colleague.read(TFVARS) }))).toContain('"api"');
    expect(await askGuard(edit(project, path))).toBeUndefined();
    expect(await askGuard(edit(project, path, ";exports.third = 3"))).toContain('"api"');
    await project.build();
    expect(await askGuard(project)).toBeUndefined();
  });

  test.each([
    ["renamed", renameSync],
    ["copied", (from, to) => cpSync(from, to, { recursive: true })],
  ])("a checkout that was %s is judged where it is now", async (_, move) => {
    const project = guarded(api, files);
    await project.build();
    const dir = join(temporaryFolder(), "moved");
    move(project.dir, dir);
    const moved = new Project({}, { dir });
    if (project.exists(path)) edit(project, path);
    expect(await askGuard(moved)).toBeUndefined();
    expect(await askGuard(edit(moved, path))).toContain(`Changed: ${path}`);
  });

  test("what pull chose holds until the sources change, and what rollback chose until the next build", async () => {
    const project = guarded(api, files);
    const first = await project.build();
    const second = await edit(project, path).build();
    await edit(project, path, ";exports.third = 3").json(["pull", first.release]);
    expect(await askGuard(project)).toBeUndefined();
    expect(await askGuard(edit(project, path))).toMatch(/lambda-ship build to deploy.*lambda-ship pull to keep/);
    await project.json(["pull", first.release]);
    expect(await askGuard(project)).toBeUndefined();
    await project.json(["rollback", second.release]);
    expect(await askGuard(edit(project, path))).toBeUndefined();
  });
});

test("pull turns the guard on in a checkout that has never built, and needs no sources", async () => {
  const project = guarded({ source: "api" });
  const { release } = await project.build();
  await project.remove(".lambda-ship/builds", "lambda-ship.guard.auto.tfvars.json", "api").json(["pull", release]);
  expect(await askGuard(project)).toBeUndefined();
  expect(await askGuard(project.write({ "api/app.py": "2" }))).toContain("What pull chose");
});

test("an edit to a command of another stack counts for the package that takes its output", async () => {
  const packages = { api: { source: "gen/out" }, gen: { source: "gen", build: { ...COPY, inputs: [] } } };
  const project = new Project({ ...GUARDED, "gen/app.py": "1" });
  await project.configure({ packages, stacks: { a: { packages: ["api"] } } }).build("--stack", "a");
  const ask = () => askGuard(project, { tfvars: "lambda-ship.a.tfvars.json" });
  expect(await ask()).toBeUndefined();
  edit(project, "gen/app.py");
  expect(await ask()).toContain("Changed: gen/app.py");
});

test("a file that a command rewrites in another package's source is a gap, and no reason to fail for ever", async () => {
  const run = `date +%N > ../api/stamp; ${COPY.run}`;
  const packages = { api: { source: "api" }, job: { source: "job", build: { ...COPY, run } } };
  const project = new Project({ ...GUARDED, "api/app.py": "1", "job/app.py": "1" }).configure({ packages });
  expect((await project.build()).stderr).toContain("api (api/stamp changed during the build)");
  expect(await askGuard(project)).toBeUndefined();
  expect(await askGuard(edit(project, "api/app.py"))).toContain("Changed: api/app.py");
});

test("a record that cannot be read stops the plan, until the next build", async () => {
  const project = guarded({ source: "api" });
  await project.build();
  expect(await askGuard(project.write({ ".lambda-ship/builds/_": "damaged" }))).toContain("Run lambda-ship build");
  await project.build();
  expect(await askGuard(project)).toBeUndefined();
});

test("code that dev gave a function stops the plan, also after a build", async () => {
  const project = guarded({ source: "api" });
  const stack = { stateDir: project.path(".lambda-ship"), stack: null };
  noteDirectUpdate(stack, ["api"]);
  await project.build();
  expect(await askGuard(project)).toMatch(/dev has changed the code of "api".*lambda-ship up/);
  clearDirectUpdates(stack);
  expect(await askGuard(project)).toBeUndefined();
});
