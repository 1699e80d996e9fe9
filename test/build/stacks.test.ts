import { expect, test } from "vitest";
import { open, StacksError } from "../../src/index.ts";
import { Project } from "../rig/project.ts";

const RANDOM = { use: "command", run: "echo >> ../runs; mkdir -p out; echo $$ > out/f", output: "out" };
const NAMES = ["dev", "prod-eu", "prod-us"];
const tfvarsOf = (stack) => `${stack}/lambda-ship.auto.tfvars.json`;

function createProject({ tool = {}, ...more } = {}) {
  const files = { "tool/f": "", "edge/f": "1", ...Object.fromEntries(NAMES.map((name) => [`${name}/main.tf`, ""])) };
  const stacks = Object.fromEntries(NAMES.map((dir) => [dir, { terraform: { dir } }]));
  stacks["prod-us"].packages = ["!edge"];
  return new Project(files).configure({
    packages: { tool: { source: "tool", before: "echo >> befores", build: RANDOM, ...tool }, edge: { source: "edge" } },
    stacks,
    ...more,
  });
}

test.each(["build", "preview"])(
  "%s runs a command without inputs, and its before, once for all stacks",
  async (command) => {
    const project = createProject();
    const { stacks } = await project.json([command, "--stack", "*"]);
    expect(Object.keys(stacks)).toEqual(NAMES);
    expect(new Set(NAMES.map((name) => stacks[name].packages.tool.digest)).size).toBe(1);
    expect([project.read("runs"), project.read("befores")]).toEqual(["\n", "\n"]);
    expect(Object.keys(stacks["prod-us"].packages)).toEqual(["tool"]);
  },
);

test("a stack that fails is reported, and the others are built", async () => {
  const project = createProject().remove("prod-eu");
  const { error, stacks, stderr } = await project.json(["build", "--stack", "prod-*", "--stack", "dev"], { code: 1 });
  expect(error).toMatchObject({ code: "root-module-missing", message: expect.stringContaining('stack "prod-eu"') });
  expect(stacks).toMatchObject({ "prod-eu": { error: { code: error.code } }, dev: { tfvars: "written" } });
  expect(stderr).toContain("Stack prod-eu failed:\nerror: ");
  expect(project.tfvars(tfvarsOf("dev")).tool).toEqual(project.tfvars(tfvarsOf("prod-us")).tool);
});

test("a builder that fails is not run again for the next stack", async () => {
  const project = createProject({ tool: { build: { ...RANDOM, run: "echo >> ../runs; false" } } });
  const { stacks, stderr } = await project.json(["build", "--stack", "*"], { code: 1 });
  expect(stderr).toContain("Stacks dev, prod-eu, prod-us failed:\n");
  expect(NAMES.map((name) => stacks[name].error.code)).toEqual(Array(3).fill("build-failed"));
  expect(project.read("runs")).toBe("\n");
});

test("--strict stops the stacks that a warning concerns, and no other", async () => {
  const project = createProject();
  await project.build("--stack", "dev");
  project.write({ [tfvarsOf("prod-eu")]: project.read(tfvarsOf("dev")) });
  const { stacks } = await project.json(["build", "--stack", "*", "--strict"], { code: 1 });
  expect(NAMES.map((name) => stacks[name].error?.code)).toEqual([undefined, "strict", undefined]);
});

test("--only and --shard choose among the packages of all stacks", async () => {
  const project = createProject();
  await project.build("--stack", "*", "--shard", "1/2");
  expect(project.exists("runs")).toBe(false);
  await project.build("--stack", "*");
  const { stacks } = await project.write({ "edge/f": "2" }).build("--stack", "*", "--only", "edge");
  expect(NAMES.map((name) => stacks[name].tfvars)).toEqual(["written", "written", "current"]);
  expect(project.read("runs")).toBe("\n");
});

test("one comment names a change once, with the stacks that have it and those that failed", async () => {
  const project = createProject({ tool: { build: "files" } });
  await project.build("--stack", "*");
  project.write({ "tool/f": "2", "edge/f": "3" });
  const args = ["preview", "--stack", "*", "--markdown"];
  const { stdout, code } = await project.ship([...args, "--detailed-exitcode", "--var-file", "{stack}/plan.json"]);
  expect([code, stdout.match(/<!--/g).length, project.exists("prod-us/plan.json")]).toEqual([2, 1, true]);
  expect(stdout).toContain("`edge` in `dev`, `prod-eu`\n\n```diff\n! f\n```\n\n`tool`\n\n```diff\n! f\n```");
  expect((await project.remove("edge").ship(args)).stdout).toMatch(
    /- `prod-eu`: \*\*Failed.*\n- `prod-us`: 1 to update/,
  );
});

test("promote gives one release to every other stack", async () => {
  const project = createProject();
  const { release } = await project.build("--stack", "dev");
  const { stacks } = await project.json(["promote", "--from", "dev", "--to", "*", "--release", release]);
  expect(Object.keys(stacks)).toEqual(["prod-eu", "prod-us"]);
  expect(project.tfvars(tfvarsOf("prod-us"))).toEqual({ tool: project.tfvars(tfvarsOf("dev")).tool });
});

test.each([
  [["build", "--stack", "qa-*"], {}, "matches no stack"],
  [["build", "--stack", "dev", "--stack", "prd"], {}, 'no stack "prd"'],
  [["build", "--stack", "*"], { output: "all.json" }, "both write all.json"],
  [["preview", "--stack", "*", "--var-file", "plan.json"], {}, "planning file of its own"],
  [["history", "--stack", "*"], {}, "takes one stack"],
])("%j stops before any work", async (args, config, message) => {
  const project = createProject(config);
  expect((await project.failure(args)).message).toContain(message);
  expect(project.exists("befores")).toBe(false);
});

test("the library resolves to the stacks, or rejects with them", async () => {
  const project = createProject();
  const ship = await open({ cwd: project.dir });
  expect((await ship.build({ stack: ["dev"] })).stacks.dev.tfvars).toBe("written");
  project.remove("prod-eu");
  const error = await ship.build({ stack: "prod-*" }).catch((thrown) => thrown);
  await ship.close();
  expect(error).toBeInstanceOf(StacksError);
  expect(error.stacks).toMatchObject({ "prod-eu": { error: { code: error.code } }, "prod-us": { tfvars: "written" } });
});

test("verify looks at every stack", async () => {
  const { stacks } = await createProject().json(["verify", "--stack", "*"], { code: 1 });
  expect(NAMES.map((name) => stacks[name].error.code)).toEqual(Array(3).fill("tfvars-missing"));
});
