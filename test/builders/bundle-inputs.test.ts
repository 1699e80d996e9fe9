import { utimesSync } from "node:fs";
import { join } from "node:path";
import { parseTsconfig } from "get-tsconfig";
import { describe, expect, test } from "vitest";
import { prepareBuild } from "../../src/builders/prepare.ts";
import { build, projectOf, withContext } from "./support.ts";

const json = JSON.stringify;

/** Bundles, and resolves to the code and to what the record would hold. */
function traceOf(project) {
  return withContext(project, async (context, pkg) => {
    const plan = await prepareBuild(pkg, context);
    const code = (await plan.run()).map(({ content }) => String(content.location ?? Buffer.from(content))).join();
    return { code, inputs: json(plan.inputs.values), ...plan.trace.result() };
  });
}

/** Whether a build would find the record, which runs no bundler. */
function findsRecord(project, { inputs, list, digest }) {
  return withContext(project, async (context, pkg) => {
    const plan = await prepareBuild(pkg, context);
    return json(plan.inputs.values) === inputs && (await plan.trace.check(list)) === digest;
  });
}

function edit(project, files) {
  project.remove(...Object.keys(files));
  return project.write(Object.fromEntries(Object.entries(files).filter(([, content]) => content !== null)));
}

const OLD = 'console.log("OLD")';
const NEW = 'console.log("NEW")';
const paths = (map, more = {}) => json({ compilerOptions: { paths: map, ...more } });
const index = (code) => ({ "api/index.ts": code });
const optional = (specifier) => index(`try { require("${specifier}") } catch {}`);

/** An npm workspace of `api` and `lib`, with nothing to install. */
function workspace(lib, files = {}) {
  const packages = { "": {}, api: {}, lib: {}, "node_modules/@acme/lib": { link: true, resolved: "lib" } };
  return {
    "package.json": json({ workspaces: ["api", "lib"] }),
    "package-lock.json": json({ packages }),
    "api/package.json": json({ name: "api" }),
    "lib/package.json": json({ name: "@acme/lib", ...lib }),
    ...index('import "@acme/lib"'),
    ...files,
  };
}
const libJson = (fields) => ({ "lib/package.json": json({ name: "@acme/lib", ...fields }) });
const both = { "lib/old.js": OLD, "lib/new.js": NEW };

// biome-ignore format: a table
const changes = [
  ["an imported file", { ...index('import "../util"'), "util.js": OLD }, { "util.js": NEW }],
  ["credentials in a package.json that is bundled", { ...index('console.log(require("./package.json").config.dsn)'), "api/package.json": json({ config: { dsn: "https://OLD@host/1" } }) }, { "api/package.json": json({ config: { dsn: "https://NEW@host/1" } }) }],
  ["an export after a type, without semicolons", { ...index('export type E = { a: 1 }\nexport { handler } from "@/handler"'), "api/tsconfig.json": paths({ "@/*": ["./src/*"] }), "api/src/handler.ts": 'export const handler = "OLD"' }, { "api/src/handler.ts": 'export const handler = "NEW"' }],
  ["a file that shadows another by its ending", { ...index('import "../util"'), "util.js": OLD }, { "util.ts": NEW }],
  ["a file that shadows a folder", { ...index('import "./util"'), "api/util/index.js": OLD }, { "api/util.js": NEW }],
  ["a .js file that shadows its .ts", { ...index('import "./util.js"'), "api/util.ts": OLD }, { "api/util.js": NEW }],
  ["a package.json that gives a folder a main", { ...index('import "./util"'), "api/util/index.js": OLD, "api/util/b.js": NEW }, { "api/util/package.json": json({ main: "b.js" }) }],
  ["the first target of an alias appears", { ...index('import "@/a"'), "tsconfig.json": paths({ "@/*": ["./one/*", "./two/*"] }), "two/a.ts": OLD }, { "one/a.ts": NEW }],
  ["a nearer tsconfig appears", { ...index('import "@/a"'), "tsconfig.json": paths({ "@/*": ["./old/*"] }), "old/a.ts": OLD, "api/a.ts": NEW }, { "api/tsconfig.json": paths({ "@/*": ["./*"] }) }],
  ["a tsconfig that is extended", { ...index('import "@/a"'), "api/tsconfig.json": '{ // see "x"\n "extends": "../base", }', "base.json": paths({ "@/a": ["./lib/old.js"] }), ...both }, { "base.json": paths({ "@/a": ["./lib/new.js"] }) }],
  ["a file under baseUrl shadows a sibling", workspace({}, { "lib/index.js": OLD, "api/tsconfig.json": json({ compilerOptions: { baseUrl: "src" } }) }), { "api/src/@acme/lib.ts": NEW }],
  ...["@acme/lib", "@acme/lib/tsconfig", "@acme/lib/tsconfig.json"].map((base) => [`an alias with \${configDir}, from the tsconfig ${base}`, workspace({}, { ...optional("@/x"), "api/tsconfig.json": json({ extends: base }), "lib/tsconfig.json": paths({ "@/*": ["${configDir}/src/*"] }), "api/src/x.ts": OLD, "api/next/x.ts": NEW }), { "lib/tsconfig.json": paths({ "@/*": ["${configDir}/next/*"] }) }]),
  ["an optional file appears", optional("./extra"), { "api/extra.js": NEW }],
  ["an optional alias appears", { ...optional("@/extra"), "tsconfig.json": paths({ "@/*": ["./src/*"] }) }, { "src/extra/index.ts": NEW }],
  ["an optional export of a sibling appears", workspace({ exports: { "./*": "./dist/*.js" } }, optional("@acme/lib/extra")), { "lib/dist/extra.js": NEW }],
  ["an optional package joins the workspace", workspace({}, { ...optional("@acme/lib"), "lib/index.js": NEW, "package-lock.json": json({ packages: { "": {} } }) }), { "package-lock.json": workspace({})["package-lock.json"] }],
  ["an optional package is installed without a lockfile", optional("extra"), { "node_modules/extra/index.js": NEW }],
  ["a sibling's exports", workspace({ exports: "./old.js" }, both), libJson({ exports: "./new.js" })],
  ["the order of a sibling's conditions", workspace({ exports: { node: "./old.js", default: "./new.js" } }, both), libJson({ exports: { default: "./new.js", node: "./old.js" } })],
  ["a sibling's missing main appears", workspace({ main: "dist/main" }, { "lib/index.js": OLD }), { "lib/dist/main.js": NEW }],
  ["a sibling's sideEffects", workspace({ sideEffects: false }, { "lib/index.js": NEW }), libJson({})],
  ["tsconfig's customConditions", workspace({ exports: { source: "./new.js", default: "./old.js" } }, both), { "api/tsconfig.json": json({ compilerOptions: { customConditions: ["source"] } }) }],
  ["package.json's imports", { ...index('import "#a"'), "package.json": json({ imports: { "#a": "./lib/old.js" } }), ...both }, { "package.json": json({ imports: { "#a": "./lib/new.js" } }) }],
  ["a package that imports its own name", workspace({}, { ...index('import "api/a"'), "api/package.json": json({ name: "api", exports: { "./a": "./a.js" } }), "api/a.ts": OLD }), { "api/a.js": NEW }],
  ["a new match of a computed import", { ...index("require(`./locale/${name}.json`)"), "api/locale/en.json": '"OLD"' }, { "api/locale/deep/fr.json": '"NEW"' }],
  ["an edited match of a computed import", { ...index("import(`./locale/${name}.json`)"), "api/locale/en.json": '"OLD"' }, { "api/locale/en.json": '"NEW"' }],
  ["a match of a computed import appears behind a link", { ...index("import(`./locale/${name}.json`)"), "api/locale/a.json": "1", "api/locale/more": { link: "../../more" }, "more/README.md": "" }, { "more/de.json": '"NEW"' }],
  ["a link to a file is retargeted", { ...index('import "./a"'), "api/a.js": { link: "../lib/old.js" }, ...both }, { "api/a.js": { link: "../lib/new.js" } }],
  ["a link to a folder is retargeted", { ...index('import "./l/a"'), "api/l": { link: "../one" }, "one/a.js": OLD, "two/a.js": NEW }, { "api/l": { link: "../two" } }],
  ["the entry is a link that is retargeted", { "api/index.js": { link: "../lib/old.js" }, ...both }, { "api/index.js": { link: "../lib/new.js" } }],
  ["a file beside the target of a link", { ...index('import "./a"'), "api/a.js": { link: "../lib/a.js" }, "lib/a.js": 'require("./b")', "lib/b.js": OLD }, { "lib/b.js": NEW }],
  ["a file that is imported with a query", { ...index('import "./a.js?x"'), "api/a.js": OLD }, { "api/a.js": NEW }],
];

test.each(changes)("this is a change: %s", async (_name, files, edits) => {
  const project = projectOf({ build: "node" }, files);
  const before = await traceOf(project);
  expect(before.code).not.toContain("NEW");
  expect(await findsRecord(projectOf({ build: "node" }, files), before), "in another checkout").toBe(true);
  expect(await findsRecord(edit(project, edits), before)).toBe(false);
  expect((await traceOf(project)).code).toContain("NEW");
});

test("what the bundler does not read is no change", async () => {
  const files = workspace(
    { main: "src/index.ts" },
    { "lib/src/index.ts": 'import type { T } from "./types"; import "./a"', "lib/src/a.ts": OLD },
  );
  const project = projectOf({ build: "node" }, files);
  const before = await traceOf(project);
  for (const path of [
    "lib/README.md",
    "lib/src/a.test.ts",
    "lib/src/a.md",
    "lib/src/types.ts",
    "lib/src/.a.ts.swp",
    "lib/coverage/a.js",
    "api/other.ts",
    "node_modules/@acme/lib/index.js",
    ".npmrc",
  ]) {
    expect(await findsRecord(project.write({ [path]: NEW }), before), path).toBe(true);
  }
  project.write(libJson({ main: "src/index.ts", version: "2.0.0", scripts: { test: "vitest" } }));
  expect(await findsRecord(project, before)).toBe(true);
  expect((await traceOf(project)).code).toBe(before.code);
});

test.each(["a.js.map", "../maps/a%20b.map"])(
  "with sourcemap, the map %s that a bundled file names is an input",
  async (url) => {
    const path = join("lib/dist", decodeURI(url));
    const map = (source) => ({ [path]: json({ version: 3, sources: [source], mappings: "AAAA" }) });
    const files = workspace(
      { main: "dist/a.js" },
      { "lib/dist/a.js": `console.log(1);\n//# sourceMappingURL=${url}\n` },
    );
    const project = projectOf({ build: { use: "node", sourcemap: true } }, files);
    for (const source of ["one.ts", "two.ts"]) {
      const before = await traceOf(project);
      expect(await findsRecord(project.write(map(source)), before)).toBe(false);
      expect((await traceOf(project)).code).toContain(source);
    }
    const plain = projectOf({ build: "node" }, files);
    const before = await traceOf(plain);
    expect(await findsRecord(plain.write(map("one.ts")), before)).toBe(true);
  },
);

test("get-tsconfig still asks its cache by the keys that the builder answers", () => {
  const project = projectOf(
    {},
    { "tsconfig.json": json({ extends: "base" }), "node_modules/base/tsconfig.json": "{}" },
  );
  const cache = new Map();
  parseTsconfig(project.path("tsconfig.json"), cache);
  const base = project.path("node_modules/base");
  const keys = [`existsSync:${base}`, `statSync:${base}`, `readFileSync:${base}/tsconfig.json:utf8`];
  expect([...cache.keys()]).toEqual(expect.arrayContaining(keys));
});

test.each([
  ["node_modules without a lockfile", { ...index('import "a"'), "node_modules/a/index.js": OLD }],
  [
    "a package that is linked by hand",
    { ...index('import "a"'), "node_modules/a": { link: "../lib" }, "lib/index.js": OLD },
  ],
  ["a tsconfig whose base is missing", { ...index(OLD), "tsconfig.json": json({ extends: "./generated.json" }) }],
])("nothing is recorded for %s", async (_name, files) => {
  const { code, gaps } = await traceOf(projectOf({ build: "node" }, files));
  expect(code).toContain("OLD");
  expect(gaps).toHaveLength(1);
});

describe("a sibling whose main is its git-ignored output", () => {
  const exports = { source: "./src/index.ts", default: "./dist/index.js" };
  const files = workspace(
    { exports },
    { ".gitignore": "dist\n", "lib/src/index.ts": NEW, "api/package.json": json({ name: "api" }) },
  );
  const age = (project, path, seconds) =>
    utimesSync(project.path(path), Date.now() / 1000 - seconds, Date.now() / 1000 - seconds);
  const checkout = async (pkg) => {
    const project = projectOf(pkg, files);
    await project.commit();
    age(project, "lib/src/index.ts", 100);
    return project;
  };

  test("is an error while that is missing or older than its sources, also when there is a record", async () => {
    const project = await checkout({ build: "node" });
    const fix = expect.stringMatching(/before.*conditions/);
    await expect(build(project)).rejects.toMatchObject({ code: "sibling-unbuilt", fix });
    age(project.write({ "lib/dist/index.js": OLD }), "lib/dist/index.js", 50);
    const before = await traceOf(project);
    project.write({ "lib/README.md": "", "lib/src/index.test.ts": "", "lib/vitest.config.ts": "" });
    expect(await findsRecord(project, before)).toBe(true);
    expect(await findsRecord(project.write({ "lib/src/index.ts": `${NEW};` }), before)).toBe(false);
    await expect(build(project)).rejects.toMatchObject({ code: "sibling-stale", fix });
  });

  test("is current after its sources were written again with the same bytes, unless it was built from others", async () => {
    const project = await checkout({ build: "node" });
    age(project.write({ "lib/dist/index.js": NEW }), "lib/dist/index.js", 50);
    await project.build();
    expect((await project.write({ "lib/src/index.ts": OLD }).failure()).code).toBe("sibling-stale");
    expect((await project.write({ "lib/src/index.ts": NEW }).build()).tfvars).toBe("current");
    expect((await project.write({ "lib/src/more.ts": "" }).failure()).code).toBe("sibling-stale");

    // It was built on the other branch, and then the first came back.
    age(project.remove("lib/src/more.ts").write({ "lib/dist/index.js": OLD }), "lib/dist/index.js", 20);
    expect((await project.failure()).code).toBe("sibling-stale");
  });

  test("is bundled from its sources with a condition", async () => {
    const project = await checkout({ build: { use: "node", conditions: ["source"] } });
    expect((await build(project))["index.js"]).toContain("NEW");
  });

  test("is made by before", async () => {
    const project = await checkout({
      build: "node",
      before: "mkdir -p lib/dist && cp -p lib/src/index.ts lib/dist/index.js",
    });
    const digestAfter = async (code) => (await project.write({ "lib/src/index.ts": code }).build()).packages.api.digest;
    expect(await digestAfter(OLD)).not.toBe(await digestAfter(NEW));
  });
});
