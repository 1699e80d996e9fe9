import { expect, test } from "vitest";
import { cliPath } from "../rig/environment.ts";
import { Project } from "../rig/project.ts";
import { namesIn } from "../rig/zip.ts";

function manyFiles(count) {
  const files = Array.from({ length: count }, (_, index) => [`src/${index % 100}/${index}.js`, `// ${index}`]);
  return new Project(Object.fromEntries(files)).configure({ packages: { app: { source: "src" } } });
}

test("5,000 files build under ulimit -n 256", async () => {
  const project = manyFiles(5_000);
  await project.exec("sh", ["-c", 'ulimit -n 256 && node "$0" build', cliPath]);
  expect(await namesIn(project.zip("app"))).toHaveLength(5_000);
});

test("70,000 files make a zip64 that Python and unzip read whole, with a warning", async () => {
  const project = manyFiles(70_000);
  expect((await project.build()).stderr).toContain("zip64");
  expect(await namesIn(project.zip("app"))).toHaveLength(70_000);
  await project.exec("unzip", ["-tq", project.zip("app")]);
});

test("worker threads give the bytes that one thread does", async () => {
  const project = manyFiles(4_000);
  await project.build();
  // Growing the package in small steps compresses every file on the main thread.
  const gradual = project.checkout();
  for (const exclude of [["[2-9]*/"], ["[4-9]*/"], ["[6-9]*/"], ["[8-9]*/"], []]) {
    await gradual.configure({ packages: { app: { source: "src", exclude } } }).build();
  }
  expect(gradual.tfvars()).toEqual(project.tfvars());
});
