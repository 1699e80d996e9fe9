import { readdirSync, rmSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Project } from "../../rig/project.ts";
import { namesIn } from "../../rig/zip.ts";
import { install, invoke, json, nodeMachine } from "./node-support.ts";
import { startRegistry } from "./support.ts";

const CACHE = ".lambda-ship/cache/dependencies";

let registry;
beforeAll(async () => {
  const one = (name, files, more = {}) => [{ name, version: "1.0.0", ...more }, files];
  const greeting = `import word from "word";
let extra = "";
try { extra = require("extra"); } catch {}
export const text = word + extra;`;
  registry = await startRegistry([
    one("greeting", { "index.js": greeting }, { dependencies: { word: "1.0.0", extra: "1.0.0" } }),
    one("word", { "index.js": "module.exports = 'one';" }),
    one("word", { "index.js": "module.exports = 'two';" }, { version: "2.0.0" }),
    one("extra", { "index.js": "module.exports = '!';" }),
    one("@acme/tool", { "index.js": "" }),
  ]);
});
afterAll(() => registry.stop());

/** A project that has been built once. `rebuild` edits the handler, builds, and says whether that installed. */
async function builtProject(build, code, dependencies) {
  const machine = nodeMachine("npm12", registry);
  const packageJson = json({ dependencies, devDependencies: { "@acme/tool": "1.0.0" } });
  const project = new Project({ "api/package.json": packageJson }, machine);
  await install(project.configure({ packages: { api: { source: "api", build } } }), "npm12", "api");
  let edits = 0;
  const rebuild = async () => {
    machine.calls();
    await project.write({ "api/index.js": `exports.handler = () => ${code};\nexports.edit = ${edits++};` }).build();
    return machine.calls().includes("npm ci");
  };
  expect(await rebuild()).toBe(true);
  const cached = (path) => {
    const [folder] = readdirSync(project.path(CACHE), { withFileTypes: true }).filter((entry) => entry.isDirectory());
    return `${CACHE}/${folder.name}/node_modules/${path}`;
  };
  return { project, rebuild, cached };
}

test("damage to a cached package that a bundle uses is mended, and the others are not looked at", async () => {
  const dependencies = { greeting: "1.0.0", word: "2.0.0" };
  const { project, rebuild, cached } = await builtProject("node", "require('greeting').text", dependencies);
  project.write({ [cached("@acme/tool/index.js")]: "damaged" });
  expect(await rebuild()).toBe(false);

  const damages = {
    "an edit to a nested package": () => project.write({ [cached("greeting/node_modules/word/index.js")]: "" }),
    "a file that wins an import": () => project.write({ [cached("extra/index.jsx")]: "" }),
    "an optional import that is gone": () => project.remove(cached("extra")),
    "an edit that stops esbuild": () => project.write({ [cached("extra/index.js")]: "const = 1" }),
    "a file outside the packages": () => project.write({ [cached("../tsconfig.json")]: "{}" }),
    "a deleted install": () => rmSync(project.path(cached("..")), { recursive: true }),
  };
  for (const [name, damage] of Object.entries(damages)) {
    damage();
    expect(await rebuild(), name).toBe(true);
    expect(await invoke(project.zip("api")), name).toBe("one!");
  }
  expect(await rebuild()).toBe(false);
});

test.each([
  ["bundle: false", { use: "node", bundle: false }],
  ["external", { use: "node", external: ["word"] }],
])("damage to a cached package that ships with %s is mended", async (_name, build) => {
  const { project, rebuild, cached } = await builtProject(build, "require('word')", { word: "1.0.0" });
  const names = await namesIn(project.zip("api"));
  for (const files of [{ "word/index.js": "", "word/added.js": "" }, { "word/package.json": "{" }]) {
    for (const [path, text] of Object.entries(files)) project.write({ [cached(path)]: text });
    expect(await rebuild()).toBe(true);
    expect(await invoke(project.zip("api"))).toBe("one");
    expect(await namesIn(project.zip("api"))).toEqual(names);
  }
});
