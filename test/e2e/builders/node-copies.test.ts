import { afterAll, beforeAll, expect, test } from "vitest";
import { casesOf } from "../../rig/long.ts";
import { callHandler } from "../../rig/node-handler.ts";
import { Project, temporaryFolder } from "../../rig/project.ts";
import { install, json, nodeMachine, programOf } from "./node-support.ts";
import { startRegistry } from "./support.ts";

let registry;
beforeAll(async () => {
  const published = (name, version, code, dependencies = {}) => [{ name, version, dependencies }, { "index.js": code }];
  registry = await startRegistry([
    published("x", "1.0.0", "module.exports = class One {}"),
    published("x", "2.0.0", "module.exports = class Two {}"),
    ...["a", "b"].map((name) => published(name, "1.0.0", 'module.exports = require("x")', { x: "1.0.0" })),
  ]);
});
afterAll(() => registry.stop());

const dependencies = { a: "1.0.0", b: "1.0.0" };
const x = { x: "2.0.0" };

function projectOn(manager, builds) {
  const files = {
    "index.js": 'exports.handler = () => new (require("a"))() instanceof require("b");',
    ".git/config": "",
  };
  const packages = Object.entries(builds).map(([name, build]) => [
    name,
    { source: ".", build: { use: "node", ...build } },
  ]);
  return new Project(files, nodeMachine(manager, registry)).configure({
    defaults: { runtime: "nodejs22.x", handler: "index.handler" },
    packages: Object.fromEntries(packages),
  });
}

const lock = (project, manager, more = {}) =>
  install(project.write({ "package.json": json({ dependencies, ...more }) }), manager);

test.each(["npm12", "bun"])("with %s, a bundle has as many copies of a version as Node has", async (manager) => {
  const project = projectOn(manager, { api: {} });
  await (await lock(project, manager, { devDependencies: x })).build();
  expect(await callHandler(project.zip("api"))).toBe(false);
  project.remove("node_modules", programOf(manager) === "npm" ? "package-lock.json" : "bun.lock");
  await (await lock(project, manager)).build();
  expect(await callHandler(project.zip("api"))).toBe(true);
});

test.each(casesOf(["pnpm12"], ["yarn4"]))(
  "with %s, one instance is shipped once, whatever else is locked",
  async (manager) => {
    const project = projectOn(manager, { api: { external: ["a", "b"] }, plain: { bundle: false } });
    const before = await (await lock(project, manager)).build();
    const after = await (await lock(project, manager, { devDependencies: x })).build();
    expect(after.packages.api.digest).toBe(before.packages.api.digest);
    expect(await callHandler(project.zip("plain"))).toBe(true);
    await (await lock(project, manager, { dependencies: { ...dependencies, ...x } })).build();
    expect(await callHandler(project.zip("plain")), "where the function needs the other version").toBe(true);
  },
);

test("a checkout below a node_modules folder installs, bundles and ships its dependencies", async () => {
  const builds = { api: {}, beside: { external: ["a", "b"] }, plain: { bundle: false } };
  const usual = await lock(projectOn("npm12", builds), "npm12");
  const below = usual.checkout(`${temporaryFolder()}/node_modules/repo`);
  const digests = async (project) =>
    Object.values((await project.build("--strict")).packages).map(({ digest }) => digest);
  expect(await digests(below)).toEqual(await digests(usual));
});
