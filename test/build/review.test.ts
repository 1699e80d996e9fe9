import { expect, test } from "vitest";
import { formatPreviewMarkdown } from "../../src/cli/format/preview-markdown.ts";
import { installedWheel } from "../rig/dependencies.ts";
import { Project } from "../rig/project.ts";

const comment = async (project) => (await project.ship(["preview", "--markdown"])).stdout;

test("an edit that twelve packages share is one entry, and different edits are not", async () => {
  const names = [..."abcdefghijkl"];
  const project = new Project({ "common/log.py": "1", ...Object.fromEntries(names.map((n) => [`fn/${n}/app.py`, n])) });
  await project
    .configure({ packages: { "{name}": { source: ["fn/{name}", { from: "common", to: "common" }] } } })
    .build();
  project.write({ "common/log.py": "2", "fn/a/app.py": "x", "fn/b/app.py": "y" });
  const markdown = await comment(project);
  expect(markdown.match(/^! .*/gm)).toEqual(["! common/log.py", "! app.py", "! app.py"]);
  expect(markdown).toContain("**12 packages:** `a`, `b`");
  expect((await project.ship(["preview"])).stdout.match(/common\/log\.py/g)).toHaveLength(1);
});

test("dependencies are named in place of their files", async () => {
  const old = { ...installedWheel("api", "pydantic", "2.12.1"), ...installedWheel("api", "six", "1.0") };
  const project = new Project({ "api/app.py": "1", ...old }).configure({ packages: { api: { source: "api" } } });
  await project.build();
  project.remove("api").write({
    "api/app.py": "2",
    ...installedWheel("api", "pydantic", "2.13.4", { bytes: 310_100 }),
    ...installedWheel("api", "idna", "3.0", { bytes: 2_000 }),
  });
  expect(await comment(project)).toMatch(
    /```diff\n\+ idna 3\.0, \+2 kB\n! pydantic 2\.12\.1 → 2\.13\.4, \+310 kB\n- six 1\.0, -\d+ B\n! app\.py\n```/,
  );
  expect((await project.json(["preview"])).packages.api.dependencies[1]).toEqual({
    ecosystem: "pypi",
    name: "pydantic",
    from: ["2.12.1"],
    to: ["2.13.4"],
    sizeChange: 310_000,
  });
  project.remove(".lambda-ship/store/_meta/v1/contents");
  expect((await project.json(["preview"])).packages.api.dependencies).toBeNull();
});

test("a huge change stays under GitHub's limit, with every block closed", () => {
  const packages = Array.from({ length: 2_000 }, (_, index) => ({
    name: `p${index}`,
    status: "updated",
    lineEndsOnly: [],
    dependencies: [],
    otherChanges: { added: [`${"語".repeat(60)}${index}`], modified: [], removed: [] },
    contentOf: new Map(),
  }));
  const markdown = formatPreviewMarkdown({ baseline: "tfvars", oldCode: [], details: { stack: null, packages } });
  expect(Buffer.byteLength(markdown)).toBeLessThan(65_536);
  expect(markdown).toMatch(/2000 to update.*\n```\n\nCut short/s);
});
