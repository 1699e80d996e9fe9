import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { cliPath } from "../rig/environment.ts";
import { Project } from "../rig/project.ts";
import { namesIn, unzip } from "../rig/zip.ts";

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
  for (let count = 20; count <= 100; count += 20) {
    const source = Array.from({ length: count }, (_, folder) => ({ from: `src/${folder}`, to: `${folder}` }));
    await gradual.configure({ packages: { app: { source } } }).build();
  }
  expect(gradual.tfvars()).toEqual(project.tfvars());
});

test("packages that are too large to hold at once each get their own files, and the one they share", async () => {
  const names = ["a", "b", "c", "d"];
  const project = new Project({ "shared/lib": "shared ".repeat(10_000) });
  for (const name of names) project.write({ [`${name}/big`]: Buffer.alloc(40e6, name) });
  project.configure({ packages: Object.fromEntries(names.map((name) => [name, { source: [name, "shared"] }])) });
  await project.build();
  for (const name of names) {
    const folder = await unzip(project.zip(name));
    await project.exec("cmp", [`${name}/big`, `${folder}/big`]);
    expect(readFileSync(`${folder}/lib`, "utf8")).toBe(project.read("shared/lib"));
  }
});

test("a package that is zipped a little at a time gets the bytes that it would otherwise", async () => {
  const files = {
    "src/noise": randomBytes(25e6),
    "src/text": "text ".repeat(100_000),
    "src/twin": "text ".repeat(100_000),
  };
  const project = new Project(files).configure({ packages: { app: { source: "src" } } });
  await project.build();
  const held = readFileSync(project.zip("app"));
  // The last entry, which makes the package too large to hold.
  const larger = project.checkout().write({ "src/zeros": Buffer.alloc(65e6) });
  await larger.build();
  const entries = held.subarray(0, held.lastIndexOf("noise") - 46);
  expect(readFileSync(larger.zip("app")).subarray(0, entries.length).equals(entries)).toBe(true);
  await larger.write({ "src/text": "edited" }).build();
  await larger.exec("unzip", ["-tq", larger.zip("app")]);
});
