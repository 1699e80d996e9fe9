import { describe, expect, test } from "vitest";
import { summariseChanges } from "../../src/cli/format/file-changes.ts";
import { Project } from "../rig/project.ts";

async function built() {
  const project = new Project({ "api/app.py": "1", "api/old.py": "", "gone/f": "", "same/f": "" });
  await project
    .configure({ packages: { api: { source: "api" }, gone: { source: "gone" }, same: { source: "same" } } })
    .build();
  return project;
}

describe.concurrent("preview", () => {
  test("lists each package's files and headroom, and leaves tfvars alone", async () => {
    const project = await built();
    const before = project.tfvars();
    project.remove("api/old.py").write({ "api/app.py": "2", "api/new.py": "" });
    project.configure({ packages: { api: { source: "api" }, fresh: { source: "gone" }, same: { source: "same" } } });
    const { baseline, packages } = await project.json(["preview", "--detailed-exitcode"], { code: 2 });
    expect(baseline).toBe("tfvars");
    expect(packages).toMatchObject({
      api: {
        status: "updated",
        artifact: null,
        changes: { added: ["new.py"], modified: ["app.py"], removed: ["old.py"] },
      },
      fresh: { status: "created", changes: { added: ["f"] } },
      gone: { status: "removed", changes: { removed: ["f"] } },
      same: { status: "unchanged", artifact: before.same, changes: { added: [], modified: [], removed: [] } },
    });
    expect((await project.ship(["preview"])).stdout).toMatch(
      /~ api .*262\.1 MB below Lambda's limit\n {6}~ app\.py\n {6}\+ new\.py\n {6}- old\.py\n/,
    );
    expect(project.tfvars()).toEqual(before);
  });

  test("a committed tfvars and an empty local store show no change", async () => {
    const project = await built();
    expect((await project.remove(".lambda-ship").ship(["preview", "--detailed-exitcode"])).code).toBe(0);
  });

  test("--against compares with a release", async () => {
    const project = await built();
    const { release } = await project.build();
    await project.write({ "api/app.py": "2" }).build();
    expect((await project.json(["preview", "--against", release.slice(0, 6)])).packages.api.changes.modified).toEqual([
      "app.py",
    ]);
  });

  test("--var-file cannot replace the real tfvars", async () => {
    const project = await built();
    expect((await project.failure(["preview", "--var-file", "lambda-ship.auto.tfvars.json"])).message).toContain(
      "planning-only",
    );
  });

  test("file names stay text in the terminal and in Markdown", async () => {
    const project = await built();
    project.write({ "api/a\n```\n# <img src=x> | ${b}\u001b[2J": "" });
    const escaped = "+ a\\u000a```\\u000a# <img src=x> | ${b}\\u001b[2J\n";
    expect((await project.ship(["preview"])).stdout).toContain(escaped);
    expect((await project.ship(["preview", "--markdown"])).stdout).toContain(`\`\`\`diff\n${escaped}\`\`\`\n`);
  });
});

test("many changes are grouped by folder", () => {
  const below = (folder, count) => Array.from({ length: count }, (_, index) => `${folder}/${index}.js`);
  const changes = {
    added: below("node_modules/a/lib", 40),
    modified: ["index.js", ...below("node_modules/b", 20)],
    removed: ["node_modules/b/x"],
  };
  expect(summariseChanges(changes)).toEqual([
    { sign: "~", text: "index.js" },
    { sign: "+", text: "node_modules/a/  40 added" },
    { sign: "~", text: "node_modules/b/  20 modified, 1 removed" },
  ]);
});
