import { utimesSync } from "node:fs";
import { expect, test } from "vitest";
import { GUARD } from "../../../src/migrate/write/guard.ts";
import { baseEnv } from "../../rig/environment.ts";
import { open } from "../../rig/library.ts";
import { run, succeed } from "../../rig/process.ts";
import { Project } from "../../rig/project.ts";
import { json } from "./node-support.ts";

function projectWith(files, build = "node") {
  return new Project({ "main.tf": GUARD, ...files }).configure({ packages: { api: { source: "api", build } } });
}

/** What the guard's program says. */
async function guardOf(project) {
  const [program, ...args] = JSON.parse(project.read("lambda-ship.guard.auto.tfvars.json")).lambda_ship_guard_program;
  const input = json({ artifacts: json(project.tfvars()), workspace: "default" });
  return JSON.parse(await succeed(program, args, { cwd: project.dir, input })).stale;
}

test.each([
  [
    "reads node_modules without a lockfile",
    { "api/index.js": 'require("a")', "node_modules/a/index.js": "" },
    "node_modules/a/index.js",
  ],
  [
    "has a tsconfig whose base is missing",
    { "api/index.js": "", "tsconfig.json": json({ extends: "./made.json" }) },
    "made.json",
  ],
])("the guard covers a bundle that %s", async (_name, files, other) => {
  const project = projectWith(files);
  for (const path of ["api/index.js", other]) {
    await project.build();
    expect(await guardOf(project)).toBeUndefined();
    expect(await guardOf(project.write({ [path]: `${files[path] ?? ""}\n{}` }))).toContain(path);
  }
});

const workspace = {
  "package.json": json({ workspaces: ["api", "libs/*"] }),
  "yarn.lock": "# yarn lockfile v1\n",
  "api/package.json": json({ name: "api" }),
  "api/index.js": 'try { require("lib") } catch {}',
};
const lib = {
  "libs/lib/package.json": json({ name: "lib", main: "dist/a.js" }),
  "libs/lib/dist/a.js": "console.log(1)",
};

test("the guard notices a new member of a Yarn 1 workspace", async () => {
  const project = projectWith({ ...workspace, "libs/other/package.json": "{}" });
  await project.build();
  expect(await guardOf(project.write(lib))).toContain("libs/lib");
});

test("the guard notices that a sibling's output has become stale", async () => {
  const project = projectWith({ ...workspace, ...lib, ".gitignore": "dist\n", "libs/lib/src/a.ts": "" });
  await project.commit();
  utimesSync(project.path("libs/lib/src/a.ts"), 1, 1);
  await project.build();
  expect(await guardOf(project.write({ "libs/lib/README.md": "", "libs/lib/src/a.test.ts": "" }))).toBeUndefined();
  expect(await guardOf(project.write({ "libs/lib/src/a.ts": "1" }))).toContain("libs/lib/src/a.ts");
  expect((await project.failure()).code).toBe("sibling-stale");
});

test("an engine bundles again after esbuild was killed, and ends that process when it is closed", async () => {
  const processes = async () =>
    (await run("pgrep", ["-P", String(process.pid), "-x", "esbuild"])).stdout.split("\n").filter(Boolean).map(Number);
  const others = await processes();
  const own = async () => (await processes()).filter((id) => !others.includes(id));
  const project = projectWith({ "api/index.js": "console.log(1)" });
  const ship = await open({ cwd: project.dir, env: baseEnv });
  const first = await ship.build();
  expect(await own()).toHaveLength(1);
  process.kill((await own())[0], "SIGKILL");
  project.write({ "api/index.js": "console.log(2)" });
  expect((await ship.build()).packages.api.digest).not.toBe(first.packages.api.digest);
  await ship.close();
  await expect.poll(own).toEqual([]);
});
