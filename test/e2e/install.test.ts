import { cpSync, existsSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { checkout, npmEnv } from "../rig/environment.ts";
import { longTest } from "../rig/long.ts";
import { succeed } from "../rig/process.ts";
import { Project } from "../rig/project.ts";
import { startMoto } from "../rig/servers.ts";
import { code } from "../rig/shop.ts";
import { expectLive, functionPerPackage, Terraform } from "../rig/terraform.ts";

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
  const user = new Project({ "package.json": "{}" }, { env: { ...npmEnv } });
  cpSync(source.path("examples/hello"), user.dir, { recursive: true });
  // Enough files to need the worker threads.
  user.write(Object.fromEntries(Array.from({ length: 3_000 }, (_, index) => [`hello/lib/${index}.py`, `# ${index}`])));
  await user.exec("npm", ["install", "--prefer-offline", specifier]);
  expect(await user.exec(user.path("node_modules/.bin/lambda-ship"), ["build"])).toContain("+ hello");
  return user;
}

test("installed from npm pack, it builds the example, and a typed script deploys two stacks through it", async () => {
  symlinkSync(join(checkout, "node_modules"), source.path("node_modules"));
  await source.exec("npm", ["pack"]);
  const user = await installAndBuild(source.path(readdirSync(source.dir).find((name) => name.endsWith(".tgz"))));
  const moto = await startMoto();
  onTestFinished(() => moto.stop());
  Object.assign(user.env, moto.env);
  const stacks = {};
  for (const name of ["staging", "prod"])
    stacks[name] = { store: { bucket: await moto.createBucket(), prefix: "shop" }, terraform: { workspace: name } };
  user.write({ "main.tf": functionPerPackage("${terraform.workspace}"), "api/app.py": code(1) });
  user.configure({ packages: { api: { source: "api" } }, stacks });
  await new Terraform(user).init();

  cpSync(source.path("examples/deploy-script/deploy.mts"), user.path("deploy.mts"));
  const types = ["--typeRoots", join(checkout, "node_modules/@types"), "--types", "node"];
  const compiler = join(checkout, "node_modules/typescript/bin/tsc");
  await user.exec("node", [compiler, "--strict", "--module", "nodenext", ...types, "deploy.mts"]);
  expect(await user.exec("node", ["deploy.mjs"])).toMatch(/^api: created\nstaging runs (\w+)\nprod runs \1\n$/);
  await expectLive(moto, "prod-api", user.tfvars("lambda-ship.prod.tfvars.json").api);
});

test("this Node accepts the saved bytecode, and a Node that has none builds the same", async () => {
  const accepted = `const { bytecode, compile } = require("./bin/precompiled.js");
    console.log(!compile("index.js", fs.readFileSync(bytecode + "/index.js")).cachedDataRejected)`;
  expect(await succeed("node", ["-e", accepted], { cwd: checkout })).toBe("true\n");

  const other = new Project({});
  for (const part of ["bin", "dist", "package.json"])
    cpSync(join(checkout, part), other.path(part), {
      recursive: true,
      filter: (path) => !/bytecode|\.map$/.test(path),
    });
  const user = new Project({ "api/app.py": code(1) }).configure({ packages: { api: { source: "api" } } });
  await user.exec("node", [other.path("bin/lambda-ship.js"), "build"]);
  expect((await user.build()).packages.api.status).toBe("unchanged");
});

longTest("installed from a git URL, it builds", async () => {
  await installAndBuild(`git+file://${source.dir}`);
});
