import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Project, temporaryFolder } from "../rig/project.ts";

function projectWithCacheAt(XDG_CACHE_HOME) {
  return new Project({ "src/f": "x" }, { env: { XDG_CACHE_HOME } }).configure({ packages: { app: { source: "src" } } });
}

test.concurrent("compiled code is kept once, and made again when it is damaged", async () => {
  const project = projectWithCacheAt(temporaryFolder());
  const { packages } = await project.build();
  const folder = join(project.env.XDG_CACHE_HOME, "lambda-ship/code", process.version);
  const files = readdirSync(folder).map((name) => join(folder, name));
  const inodes = () => files.map((file) => statSync(file).ino);
  const before = inodes();
  expect(files.length).toBeGreaterThan(1);
  await project.build();
  expect(inodes()).toEqual(before);

  for (const file of files) {
    const bytes = readFileSync(file);
    writeFileSync(file, bytes.fill(0xff, bytes.length >> 1));
  }
  expect((await project.remove(".lambda-ship", "lambda-ship.auto.tfvars.json").build()).packages).toEqual(packages);
  for (const file of files) expect(readFileSync(file).subarray(-64)).not.toEqual(Buffer.alloc(64, 0xff));
});

test.concurrent("a build needs no place to keep compiled code", async () => {
  expect((await projectWithCacheAt("/dev/null").build()).tfvars).toBe("written");
});
