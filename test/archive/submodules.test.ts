import { chmodSync } from "node:fs";
import { expect, test } from "vitest";
import { Project } from "../rig/project.ts";
import { readZip } from "../rig/zip.ts";

test("without executable bits on disk, a submodule's index supplies them", async () => {
  const project = new Project({ "api/app.py": "" }).configure({ packages: { api: { source: "api" } } });
  await new Project({ tool: { content: "x", mode: 0o755 }, data: "" }, { dir: project.path("api/sub") }).commit();
  await project.commit();
  await project.exec("git", ["config", "core.filemode", "false"]);
  chmodSync(project.path("api/sub/tool"), 0o644);
  chmodSync(project.path("api/sub/data"), 0o755);
  await project.build();
  expect(await readZip(project.zip("api"))).toMatchObject({
    "sub/tool": { mode: "100755" },
    "sub/data": { mode: "100644" },
  });
});
