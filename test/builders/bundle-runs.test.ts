import { describe, expect, test } from "vitest";
import { callHandler } from "../rig/node-handler.ts";
import { Project } from "../rig/project.ts";
import { namesIn } from "../rig/zip.ts";
import { build, projectOf } from "./support.ts";

const json = JSON.stringify;
const FUNCTION = { runtime: "nodejs22.x", handler: "index.handler" };
const VARIANTS = {
  cjs: { format: "cjs" },
  esm: { format: "esm" },
  minified: { format: "cjs", minify: true, sourcemap: true },
  "minified-esm": { format: "esm", minify: true },
};

/** Builds `api` in each format, with and without minifying. */
async function expectResult(files, result, more = {}) {
  const packages = Object.entries(VARIANTS).map(([name, build]) => [name, { source: "api", build, ...more }]);
  const project = new Project({ ".git/config": "", ...files }).configure({
    defaults: { ...FUNCTION, build: "node" },
    packages: Object.fromEntries(packages),
  });
  await project.build("--strict");
  for (const name of Object.keys(VARIANTS)) expect(await callHandler(project.zip(name)), name).toEqual(result);
  return project;
}

test("a computed import finds the files behind links to folders", async () => {
  const files = {
    "api/index.js": `const text = (name) => require(\`./text/\${name}.json\`);
export const handler = async (_, en = "en", more = "more/en") => [
  require(\`./l/\${en}.json\`), text("own"), text(more), require("./text/" + more), (await import(\`./text/\${more}.json\`)).default,
];`,
    "api/l": { link: "../locales" },
    "api/text/own.json": '"own"',
    "api/text/more": { link: "../../locales" },
    "api/text/loop": { link: "." },
    "locales/en.json": '"en"',
  };
  await expectResult(files, ["en", "own", "en", "en", "en"]);
});

describe("the function's own files", () => {
  test("are found through import.meta, createRequire and a worker, from any folder", async () => {
    const files = {
      "api/package.json": json({ type: "module" }),
      "api/src/index.ts": `import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { Worker } from "node:worker_threads";
import { mail } from "./lib/mail.ts";
import { shared } from "../../shared/text.ts";
export const handler = async () => [
  readFileSync(new URL("./templates/a.html", import.meta.url), "utf8"),
  createRequire(import.meta.url)("./en.json").word,
  (await once(new Worker(new URL("./w.js", import.meta.url)), "message"))[0],
  mail("b"),
  shared(),
];`,
      "api/src/templates/a.html": "a",
      "api/src/templates/unused.html": "",
      "api/src/en.json": json({ word: "en" }),
      "api/src/w.ts":
        'import { parentPort } from "node:worker_threads";\nimport { mail } from "./lib/mail.ts";\nparentPort!.postMessage(mail("c"));',
      "api/src/lib/mail.ts": `import { readFileSync } from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
const __dirname = path.dirname(fileURLToPath(import.meta.url));
export const mail = (name: string) => readFileSync(path.join(__dirname, "mails", \`\${name}.txt\`), "utf8");`,
      "api/src/lib/mails/b.txt": "b",
      "api/src/lib/mails/c.txt": "c",
      "api/src/lib/mails/notes.md": "",
      "shared/text.ts":
        'import fs from "node:fs";\nexport const shared = () => fs.readFileSync(import.meta.dirname + "/../data/d.txt", "utf8");',
      "data/d.txt": "d",
    };
    const project = await expectResult(files, ["a", "en", "c", "b", "d"]);
    expect((await namesIn(project.zip("cjs"))).filter((path) => /unused|notes/.test(path))).toEqual([]);
  });

  test("are found through __dirname, require.resolve and computed imports", async () => {
    const files = {
      "api/index.js": 'export { handler } from "./lib/main.cjs";',
      "api/lib/main.cjs": `const fs = require("fs"), { join } = require("path"), { once } = require("events");
const plugins = join(__dirname, "plugins");
exports.handler = async () => [
  fs.readdirSync(plugins).map((name) => require(join(plugins, name))),
  ["x"].map((name) => require("./drivers/" + name)),
  (await once(require("child_process").fork(require.resolve("./child")), "message"))[0],
  fs.readFileSync(join(__dirname, "browser.js"), "utf8"),
];`,
      "api/lib/plugins/one.cjs": 'module.exports = require("../word.cjs")',
      "api/lib/word.cjs": 'module.exports = "one"',
      "api/lib/drivers/x.js": 'module.exports = "x"',
      "api/lib/child.js": 'process.send("child")',
      "api/lib/browser.js": "alert( 1 )",
    };
    await expectResult(files, [["one"], ["x"], "child", "alert( 1 )"]);
  });

  test("are found from the working folder, which is the root of the zip", async () => {
    const files = {
      "api/src/index.ts": `import fs from "node:fs";
import path from "node:path";
const root = process.env.LAMBDA_TASK_ROOT ?? process.cwd();
const read = (name: string) => fs.readFileSync(name, "utf8");
export const handler = async () => [
  fs.readFileSync("./a.txt", "utf8"),
  read(path.join(root, "data", "b.txt")),
  ["c"].map((name) => read(\`\${process.cwd()}/mails/\${name}.txt\`)),
  fs.existsSync(path.join(root, process.title)),
];`,
      "api/a.txt": "a",
      "api/data/b.txt": "b",
      "api/data/unused.txt": "",
      "api/mails/c.txt": "c",
    };
    const project = await expectResult(files, ["a", "b", ["c"], false]);
    expect(await namesIn(project.zip("cjs"))).toEqual(["a.txt", "data/b.txt", "index.js", "mails/c.txt"]);
  });

  test("ship no secret, nothing excluded and nothing from outside the repository", async () => {
    const files = {
      "api/index.js": `for (const name of [__dirname + "/.env", __dirname + "/../../outside.txt", __dirname + "/data"]) use(name);`,
      "api/.env": "KEY=1",
      "api/data/a.txt": "",
      "api/data/big.bin": "",
      "api/data/terraform.tfstate": "",
      "../outside.txt": "",
    };
    const warnings = [];
    const built = await build(projectOf({ build: "node", exclude: ["*.bin"] }, files), warnings);
    expect(Object.keys(built).sort()).toEqual(["data/a.txt", "index.js"]);
    expect(warnings).toEqual([expect.stringContaining(".env")]);
  });
});

test("names survive, and a function that is turned into text still runs", async () => {
  const files = {
    "api/index.js": `import { NotFound as Other, load as other } from "./other.js";
class NotFound extends Error { static because(text) { return new NotFound(text); } }
function load() {}
const inPage = () => { const twice = (n) => n * 2; function one() { return 1; } class Box {} return [twice(one()), Box.name]; };
export const handler = async () => [
  NotFound.because("gone").constructor.name, Other.name, load.name, other.name,
  require("node:vm").runInNewContext("(" + inPage + ")()"),
];`,
    "api/other.js": "export class NotFound {}\nexport function load() {}",
  };
  await expectResult(files, ["NotFound", "NotFound", "load", "load", [2, "Box"]]);
});

test("decorator metadata names classes, and takes interfaces and packages of types for objects", async () => {
  const files = {
    "api/tsconfig.json": json({ compilerOptions: { experimentalDecorators: true, emitDecoratorMetadata: true } }),
    "api/index.ts": `import { Service, types } from "./reflect";
import { Clock, Settings } from "./clock";
import { Context } from "aws-lambda";
@Service() class Api { constructor(clock: Clock, settings: Settings, context: Context, name: string) {} }
export const handler = async () => [new (types.get(Api)[0])().now(), types.get(Api).map(({ name }) => name)];`,
    "api/clock.ts": 'export class Clock { now() { return "noon"; } }\nexport interface Settings {}',
    "api/reflect.ts": `export const types = new Map(), Service = () => () => {};
Reflect.metadata = (_key, value) => (target) => void types.set(target, value);`,
  };
  await expectResult(files, ["noon", ["Clock", "Object", "Object", "String"]]);
});

test.each([false, true])("a tracing layer can replace the handler (minify: %s)", async (minify) => {
  const files = { "api/index.ts": 'export const handler = async () => "ok";' };
  const project = projectOf({ ...FUNCTION, build: { use: "node", minify } }, files);
  await project.build();
  const before = `const own = require("./index.js"), inner = own.handler;
Object.defineProperty(own, "handler", { value: async () => "traced " + await inner(), configurable: true, writable: true });`;
  expect(await callHandler(project.zip("api"), { before })).toBe("traced ok");
});

test("a minified bundle's source map names the line", async () => {
  const files = {
    "api/index.ts": "\n\nexport const handler = () => { const fail = () => new Error().stack; return fail(); };",
  };
  const project = projectOf({ build: { use: "node", minify: true, sourcemap: true } }, files);
  await project.build();
  const env = { NODE_OPTIONS: "--enable-source-maps" };
  expect(await callHandler(project.zip("api"), { env })).toContain("api/index.ts:3:51");
});

describe.each([["node"], [{ use: "node", bundle: false }], ["files"]])("with build: %j", (builder) => {
  const run = (code, more = {}, warnings = []) =>
    build(projectOf({ ...FUNCTION, build: builder, ...more }, { "api/index.js": code }), warnings);

  test.each(["exports.main = 1", "export const main = 1", "module.exports = { main() {} }"])(
    "%s does not export the handler",
    (code) =>
      expect(run(code)).rejects.toMatchObject({
        code: "handler-not-exported",
        message: expect.stringContaining('only "main"'),
      }),
  );

  test("exports that are computed are a warning", async () => {
    const warnings = [];
    await run("module.exports = make()", {}, warnings);
    expect(warnings).toEqual([expect.stringContaining("computes its exports")]);
  });

  test("an import that nothing has is an error, unless a layer is external", async () => {
    const code =
      'require("common"); require("@aws-sdk/client-s3"); try { require("maybe") } catch {}\nexports.handler = 1';
    await expect(run(code, { layers: [] })).rejects.toMatchObject({ message: expect.stringContaining('"common"') });
    const warnings = [];
    await run(code, { layers: ["external"] }, warnings);
    expect(warnings).toEqual([]);
  });

  test("an import that a layer has is left to it", async () => {
    const files = {
      "api/index.js": 'const word = require("common"); exports.handler = () => word',
      "layer/common/index.js": "module.exports = 1",
    };
    const project = new Project(files).configure({
      defaults: { runtime: "nodejs22.x" },
      packages: { api: { source: "api", build: builder, layers: ["deps"] }, deps: { source: "layer", layer: true } },
    });
    await project.build("--strict");
    expect(await callHandler(project.zip("api"), { env: { NODE_PATH: project.path("layer") } })).toBe(1);
    expect(json(await project.remove("layer/common").write({ "layer/other/index.js": "" }).failure())).toContain(
      "common",
    );
  });
});

test("files whose dependencies are not installed are told of the node builder", async () => {
  const files = {
    "api/package.json": json({ dependencies: { word: "1" } }),
    "api/index.js": 'require("word"); exports.handler = 1',
  };
  const error = { code: "import-missing", fix: expect.stringContaining("build: node") };
  await expect(build(projectOf({ ...FUNCTION, layers: [] }, files))).rejects.toMatchObject(error);
});

test("a package that is said to be provided must be in a layer, if all of them are known", async () => {
  const optional = { "api/index.js": 'try { require("common") } catch {}' };
  const warnings = [];
  await build(projectOf({ layers: [], build: { use: "node", provided: ["common"] } }, optional), warnings);
  expect(warnings).toEqual([]);
  const pkg = { layers: [], build: { use: "node", provided: ["common"] } };
  await expect(build(projectOf(pkg, { "api/index.js": 'import "common"' }))).rejects.toMatchObject({
    code: "import-missing",
  });
});
