import { randomBytes } from "node:crypto";
import { describe, expect, test } from "vitest";
import { Project } from "../rig/project.ts";
import { code } from "../rig/shop.ts";

describe("what a dev stack built", () => {
  // Its output differs in every run.
  const build = { use: "command", run: "echo >> ../runs; date +%N > out", output: "out", inputs: [] };
  const create = () =>
    new Project({ "api/main": "", runs: "" }).configure({
      packages: { api: { source: "api", build } },
      stacks: { sandbox: { dev: true }, prod: {} },
    });
  const digestIn = async (project, stack) => (await project.build("--stack", stack)).packages.api.digest;

  test("does not serve another kind of stack, which builds its own once", async () => {
    const project = create();
    const laptop = await digestIn(project, "sandbox");
    expect(await digestIn(project, "sandbox")).toBe(laptop);
    const own = await digestIn(project, "prod");
    expect([own === laptop, await digestIn(project, "prod"), project.read("runs")]).toEqual([false, own, "\n\n"]);
  });

  test("is replaced by the other stack's build in a command that names both", async () => {
    const project = create();
    const laptop = await digestIn(project, "sandbox");
    const { sandbox, prod } = (await project.build("--stack", "*")).stacks;
    expect(prod.packages.api.digest).not.toBe(laptop);
    expect([sandbox.release, project.read("runs")]).toEqual([prod.release, "\n\n"]);
  });

  test("serves it once it is promoted, and inspect says who built it", async () => {
    const project = create();
    const commit = await project.commit();
    const env = { GITHUB_ACTOR: "ana", CI_JOB_URL: "https://ci.example.com/7" };
    const { release, packages } = await project.json(["build", "--stack", "sandbox"], { env });
    await project.json(["promote", "--from", "sandbox", "--to", "prod", "--release", release]);
    expect(await digestIn(project, "prod")).toBe(packages.api.digest);
    expect((await project.ship(["inspect", "api", "--stack", "prod"])).stdout).toContain(
      `by ana at commit ${commit.slice(0, 7)} in https://ci.example.com/7`,
    );
  });
});

test("a local zip that Lambda would refuse stops the build, unless it is allowed", { tags: ["slow"] }, async () => {
  const project = new Project({ "api/app.py": code(1), "api/model.bin": randomBytes(53e6) });
  expect((await project.configure({ packages: { api: { source: "api" } } }).failure()).code).toBe("zip-too-large");
  await project.configure({ packages: { api: { source: "api", allow: ["zip-too-large"] } } }).build();
});
