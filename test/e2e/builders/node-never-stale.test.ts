import { chmodSync, renameSync } from "node:fs";
import { afterAll, beforeAll, test } from "vitest";
import { casesOf } from "../../rig/long.ts";
import { expectNeverStale } from "../../rig/never-stale.ts";
import { Project } from "../../rig/project.ts";
import { install, json, nodeMachine, siblingRange, startNodeRegistry, workspaceFiles } from "./node-support.ts";

let registry;
beforeAll(async () => {
  registry = await startNodeRegistry();
});
afterAll(() => registry.stop());

const code = (random) => `exports.value = ${random.below(1e6)};\n`;
const VERSIONS = ["1.0.0", "2.0.0", "3.0.0"];

function editJson(project, path, change) {
  return project.write({ [path]: json(change(JSON.parse(project.read(path)))) });
}

/** Makes the file, or removes it. */
const toggle = (path) => (project, random) =>
  project.exists(path) ? project.remove(path) : project.write({ [path]: code(random) });

const other = (random, values, current) => random.pick(values.filter((value) => value !== current));

function editsFor(manager) {
  const depend = (path, list, change) => (project, random) =>
    install(
      editJson(project, path, (data) => ({ ...data, [list]: { ...data[list], ...change(random, data[list] ?? {}) } })),
      manager,
    );
  return {
    "edit an import": (project, random) => project.write({ "api/util.js": code(random) }),
    "edit a sibling": (project, random) => project.write({ "lib/a.js": code(random), "lib/b.js": code(random) }),
    "shadow an import": toggle("api/util.ts"),
    "shadow an alias": toggle("api/one/aliased.js"),
    "an optional file": toggle("api/optional.js"),
    "a match of a computed import": (project, random) => project.write({ [`api/text/${random.below(9)}.json`]: "2" }),
    "edit a file that is read": (project, random) => project.write({ "api/page.html": code(random) }),
    "add to a folder that is read": (project, random) => project.write({ [`api/views/${random.below(9)}.txt`]: "" }),
    "a file that may be read from the working folder": toggle("api/motd.txt"),
    "a file that may be read": toggle("api/banner.txt"),
    "edit what a worker imports": (project, random) => project.write({ "api/job.js": code(random) }),
    "add or drop a package that is loaded by name": depend("api/package.json", "dependencies", (_, { devtool }) => ({
      devtool: devtool ? undefined : "1.0.0",
    })),
    "lock a version that cannot be bundled, or one that can": depend(
      "api/package.json",
      "dependencies",
      (random, { reader }) => ({
        reader: other(random, ["1.0.0", "2.0.0"], reader),
      }),
    ),
    "a match behind a link": (project, random) => project.write({ [`api/more/${random.below(9)}.json`]: "3" }),
    "edit a sibling's source map": (project, random) =>
      project.write({
        "lib/mapped.js.map": json({ version: 3, sources: [`${random.below(1e6)}.ts`], mappings: "AAAA" }),
      }),
    "a nearer tsconfig": (project) =>
      project.exists("lib/tsconfig.json")
        ? project.remove("lib/tsconfig.json")
        : project.write({ "lib/tsconfig.json": json({ compilerOptions: { strict: true } }) }),
    "edit what nothing reads": (project, random) => project.write({ "README.md": code(random) }),
    rename: (project) => {
      const [from, to] = project.exists("api/moved.js") ? ["moved.js", "moved.ts"] : ["moved.ts", "moved.js"];
      renameSync(project.path("api", from), project.path("api", to));
    },
    "retarget a link": (project) => {
      const link = project.read("api/linked.js") === project.read("lib/a.js") ? "../lib/b.js" : "../lib/a.js";
      project.remove("api/linked.js").write({ "api/linked.js": { link } });
    },
    "change a mode": (project, random) => chmodSync(project.path("lib/a.js"), random.pick([0o644, 0o755])),
    "change exports": (project, random) =>
      editJson(project, "lib/package.json", (data) => ({
        ...data,
        exports: other(random, ["./a.js", "./b.js"], data.exports),
      })),
    "change tsconfig": (project) =>
      editJson(project, "base.json", ({ compilerOptions }) => ({
        compilerOptions: { ...compilerOptions, strict: !compilerOptions.strict },
      })),
    "change the config": (project, random) =>
      project.configure(configWith({ define: { STAGE: String(random.below(99)) } })),
    "change the environment": (project, random) => {
      project.env = {
        ...project.env,
        NODE_ENV: random.pick(["production", "development"]),
        NODE_PATH: project.path("api/two"),
      };
    },
    "lock another version": depend("api/package.json", "dependencies", (random, { word }) => ({
      word: other(random, VERSIONS, word),
    })),
    "lock another version for a sibling": depend("lib/package.json", "dependencies", (random, { word }) => ({
      word: other(random, VERSIONS, word),
    })),
    "add or drop a tool": depend("package.json", "devDependencies", (_, { linter }) => ({
      linter: linter ? undefined : "1.0.0",
    })),
    "add or drop an optional package": depend("package.json", "devDependencies", (_, { stray }) => ({
      stray: stray ? undefined : "1.0.0",
    })),
  };
}

function configWith(options) {
  return {
    packages: {
      bundled: { source: "api", build: { use: "node", sourcemap: true, ...options } },
      external: { source: "api", build: { use: "node", external: ["old", "lib"] } },
      plain: { source: "api", build: { use: "node", bundle: false } },
    },
  };
}

test.each(casesOf(["npm12"], ["pnpm12", "yarn1", "yarn4", "bun"]))(
  "with %s, an incremental build equals a build from nothing",
  async (manager) => {
    const dependencies = { lib: siblingRange(manager), old: "1.0.0", word: "2.0.0", reader: "1.0.0" };
    const imports = ["./util", "./moved", "./linked", "../lib/mapped", "@/aliased", "lib", "old", "word", "reader"];
    const files = {
      ...workspaceFiles(manager, registry, ["api", "lib"]),
      ".git/config": "",
      "base.json": json({ compilerOptions: { paths: { "@/*": ["./api/one/*", "./api/two/*"] } } }),
      "api/tsconfig.json": json({ extends: "../base.json" }),
      "api/package.json": json({ name: "api", version: "1.0.0", dependencies }),
      "api/index.ts": `console.log(STAGE, ${imports.map((name) => `require("${name}")`)}, require(\`./text/\${name}.json\`));
try { require("./optional") } catch {}
read(__dirname + "/page.html", __dirname + "/views", __dirname + "/banner.txt", process.cwd() + "/motd.txt", require(plugin), "devtool");
new Worker(__dirname + "/worker.js");`,
      "api/page.html": "",
      "api/views/a.txt": "",
      "api/worker.js": 'require("./job")',
      "api/job.js": "",
      "api/util.js": "",
      "api/moved.js": "exports.moved = 1",
      "api/two/aliased.js": "",
      "api/text/en.json": "1",
      "api/text/more": { link: "../more" },
      "api/more/en.json": "1",
      "lib/mapped.js": "exports.mapped = 1;\n//# sourceMappingURL=mapped.js.map",
      "api/linked.js": { link: "../lib/a.js" },
      "lib/package.json": json({ name: "lib", version: "1.0.0", exports: "./a.js", dependencies: { word: "1.0.0" } }),
      "lib/a.js": "exports.a = 1",
      "lib/b.js": "exports.b = require('word')",
    };
    const project = await install(new Project(files, nodeMachine(manager, registry)), manager);
    const coldEnv = () => nodeMachine(manager, registry).env;
    // Each step installs from nothing, which takes npm longest. The other edits do not depend on the manager.
    const isWanted = (name) => manager !== "npm12" || /^(lock|add or drop|edit a sibling$)/.test(name);
    const edits = Object.fromEntries(Object.entries(editsFor(manager)).filter(([name]) => isWanted(name)));
    await expectNeverStale(project.configure(configWith({})), edits, { coldEnv });
  },
);
