import { expect, test } from "vitest";
import { Project } from "../rig/project.ts";
import { TFVARS } from "../rig/shop.ts";

function createProject() {
  const units = ["dev", "shared", "orphan"].map((name) => [`live/${name}/terragrunt.hcl`, ""]);
  const at = (dir) => ({ terraform: { dir } });
  return new Project({ "api/app.py": "1", "live/dev/notes/a.md": "", ...Object.fromEntries(units) }).configure({
    packages: { api: { source: "api" } },
    stacks: { dev: at("live/dev"), a: at("live/shared"), b: at("live/shared") },
  });
}

test("a command in a stack's root module is for that stack, unless it names another", async () => {
  const project = createProject();
  expect((await project.ship(["build"], { cwd: "live/dev" })).stdout).toMatch(/Next: terragrunt apply\n/);
  expect([project.exists(TFVARS), project.exists(`live/dev/${TFVARS}`)]).toEqual([false, true]);
  project.write({ "api/app.py": "2" });
  expect((await project.ship(["preview"], { cwd: "live/dev/notes" })).stdout).toContain("build --stack dev\n");
  expect((await project.ship(["preview", "--stack", "a"], { cwd: "live/dev" })).stdout).toContain("build --stack a\n");
});

test.each(["live/shared", "live/orphan"])("in %s, a command asks for --stack", async (cwd) => {
  const error = await createProject().failure(["build"], { cwd });
  expect(error).toMatchObject({ code: "stack-needed", fix: expect.stringContaining("--stack") });
});

test("two stacks are an error for a command that takes one, but the flag overrides the variable", async () => {
  const project = createProject();
  for (const args of [
    ["history", "--stack", "a", "--stack", "b"],
    ["--stack=a", "up", "--stack=b"],
  ]) {
    expect((await project.failure(args)).message).toContain("takes one stack");
  }
  await project.json(["build", "--stack", "dev", "--stack", "dev"], { env: { LAMBDA_SHIP_STACK: "a" } });
  expect(project.exists(`live/dev/${TFVARS}`)).toBe(true);
});
