import { cpSync, existsSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { checkout, npmEnv } from "../rig/environment.ts";
import { succeed } from "../rig/process.ts";
import { Project } from "../rig/project.ts";
import { Terraform } from "../rig/terraform.ts";

// A copy, since packing rebuilds dist/ under the other tests' feet.
let source;
beforeAll(async () => {
  source = new Project({}, { env: npmEnv });
  const listed = await succeed("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], {
    cwd: checkout,
  });
  for (const path of listed.split("\0").filter((name) => name && existsSync(join(checkout, name))))
    cpSync(join(checkout, path), source.path(path));
  await source.commit();
});

async function installAndBuild(specifier) {
  const user = new Project({ "package.json": "{}" }, { env: npmEnv });
  cpSync(source.path("examples/hello"), user.dir, { recursive: true });
  // Enough files to need the worker threads.
  user.write(Object.fromEntries(Array.from({ length: 3_000 }, (_, index) => [`hello/lib/${index}.py`, `# ${index}`])));
  await user.exec("npm", ["install", "--prefer-offline", specifier]);
  expect(await user.exec(user.path("node_modules/.bin/lambda-ship"), ["build"])).toContain("+ hello");
  return user;
}

test("installed from npm pack, it builds the example, which Terraform accepts", async () => {
  symlinkSync(join(checkout, "node_modules"), source.path("node_modules"));
  await source.exec("npm", ["pack"]);
  const user = await installAndBuild(source.path(readdirSync(source.dir).find((name) => name.endsWith(".tgz"))));
  const terraform = new Terraform(user, { dir: "infra" });
  await terraform.init();
  await terraform.exec("validate");
});

test("installed from a git URL, it builds", async () => {
  await installAndBuild(`git+file://${source.dir}`);
});
