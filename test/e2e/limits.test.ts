import { truncateSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { cliPath } from "../rig/environment.ts";
import { run } from "../rig/process.ts";
import { Project } from "../rig/project.ts";

/** Builds with at most 256 MB of heap and 20 s of CPU, and resolves to the error. */
async function refusalUnderCaps(project, command = "build") {
  const { code, stdout, stderr } = await run(
    "sh",
    ["-c", `ulimit -t 20 && node --max-old-space-size=256 "$0" ${command} --json`, cliPath],
    project.options(),
  );
  expect(code, stderr).toBe(1);
  return JSON.parse(stdout).error;
}

const levels = (count, line) => Array.from({ length: count }, (_, level) => line(level)).join("\n");

describe.concurrent("past a limit, the refusal is quick and names it", () => {
  test.each([
    ["size", `# ${"x".repeat(1_000_000)}`, "limit of 1.0 MB"],
    ["nested brackets", `packages: ${"[".repeat(400_000)}`, "limit of 32 levels"],
    ["brackets between values", `packages: ${"[a, ".repeat(200_000)}`, "limit of 32 levels"],
    ["nested dashes", `packages:\n${"- ".repeat(400_000)}`, "limit of 32 levels"],
    ["indentation", levels(1_300, (level) => `${" ".repeat(level)}a:`), "limit of 32 levels"],
    [
      "aliases",
      `a0: &a0 [x]\n${levels(30, (level) => `a${level + 1}: &a${level + 1} [*a${level}, *a${level}, *a${level}]`)}`,
      "alias",
    ],
    ["keys", `packages:\n${levels(90_000, (level) => `  p${level}:`)}`, "is empty"],
  ])("config: %s", async (_name, text, cause) => {
    expect((await refusalUnderCaps(new Project({ "lambda-ship.yaml": text }))).message).toContain(cause);
  });

  test("a 100 GB package", async () => {
    const project = new Project({ "src/huge": "" }).configure({ packages: { app: { source: "src" } } });
    truncateSync(project.path("src/huge"), 100e9);
    expect((await refusalUnderCaps(project)).code).toBe("package-too-large");
  });

  test("a 100 GB plan", async () => {
    const project = new Project({ "plan.json": "{" });
    truncateSync(project.path("plan.json"), 100e9);
    expect((await refusalUnderCaps(project, "check plan.json")).code).toBe("plan-too-large");
  });

  test("a million files", async () => {
    const each = (make) => Object.fromEntries(Array.from({ length: 1_000 }, (_, index) => make(index)));
    const project = new Project({
      ...each((index) => [`lib/${index}`, ""]),
      ...each((index) => [`src/${index}`, { link: "../lib" }]),
    });
    expect((await refusalUnderCaps(project.configure({ packages: { app: { source: "src" } } }))).message).toContain(
      "limit of 200,000 files",
    );
  });
});

test.runIf(process.platform === "linux")("a limit on virtual memory is named, and the printed fix works", async () => {
  const project = new Project({ "api/a": "text" }).configure({ packages: { api: { source: "api" } } });
  const build = (env) =>
    run("sh", ["-c", 'ulimit -v 8000000 && node "$0" build --json', cliPath], project.options({ env }));
  const { error } = JSON.parse((await build({})).stdout);
  expect(error).toMatchObject({ code: "memory-limit", message: expect.stringContaining("ulimit -v") });
  expect((await build({ NODE_OPTIONS: /NODE_OPTIONS=([\w-]+)/.exec(error.fix)[1] })).code).toBe(0);
});
