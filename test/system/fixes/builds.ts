// Errors that stop `build`, and how a user follows each one's fix.
//
// A row has the `files` and the package `api` (`pkg`, whose source is api/) or a whole `config`. `git` commits them, and
// `prepare` does anything else. The command, `args` or "build", must stop with `code`. After `follow` it must pass; if
// the fix is another command line, `follow` resolves to that.

import { generateKeyPairSync } from "node:crypto";
import { truncateSync, utimesSync, writeFileSync } from "node:fs";
import { elf, machO } from "../../rig/binaries.ts";
import { baseEnv } from "../../rig/environment.ts";
import { change, excludes, partOf, pastes, runs, says, sets, setsOption, ships, writes } from "./support.ts";

const json = JSON.stringify;
const DEF = "def handler(event, context): pass\n";
const EXPORT = "exports.handler = () => 1;\n";
const PYTHON = { runtime: "python3.13", handler: "app.handler" };
const NODE = { runtime: "nodejs22.x", handler: "index.handler" };
const BUNDLE = { ...NODE, build: "node" };
const GO = { runtime: "provided.al2023", build: "go" };
const APP = { "api/app.py": DEF };
const INDEX = { "api/index.js": EXPORT };
const EMPTY_LOCK = json({ lockfileVersion: 3, packages: { "": {} } });
const KEY = generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" });
const command = (run, more = {}) => ({ build: { use: "command", run, output: "out", inputs: [], ...more } });
const zips = (flags = "") => `cd api && zip -qr${flags} ../api.zip .`;
const shell = (line) => (project) => project.exec("sh", ["-c", line]);
const INSTALL = "npm install --package-lock-only";

/** A function that depends on a package beside it, so that npm needs no registry. */
const USES_WORD = {
  "api/index.js": `require("word");\n${EXPORT}`,
  "api/package.json": json({ dependencies: { word: "file:../word" } }),
  "word/package.json": json({ name: "word", version: "1.0.0" }),
  "word/index.js": "",
};
const USES_SIBLING = {
  ".gitignore": "dist\n",
  "package.json": json({ workspaces: ["lib"], scripts: { build: "mkdir -p lib/dist && cp lib/src/a.js lib/dist" } }),
  "package-lock.json": json({ packages: { "": {}, lib: {}, "node_modules/lib": { link: true, resolved: "lib" } } }),
  "lib/package.json": json({ name: "lib", main: "dist/a.js" }),
  "lib/src/a.js": "",
  "api/index.js": `require("lib");\n${EXPORT}`,
};
/** A wheel of the module `word` for `platform`, which needs no index. */
const wheel = (platform) => async (project) => {
  const tag = `py3-none-${platform}`;
  project.write({
    "wheel/word.py": "",
    "wheel/word-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: word\nVersion: 1\n",
    "wheel/word-1.dist-info/WHEEL": `Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: ${tag}\n`,
    "wheel/word-1.dist-info/RECORD": "word.py,,\n",
  });
  await shell(`mkdir -p wheels && cd wheel && zip -qr ../wheels/word-1-${tag}.whl .`)(project);
};
const REQUIRES_WORD = "--no-index\n--find-links ../wheels\nword==1\n";
const removesPackage = says(/remove the package/, (project) => void project.configure({ packages: {} }));
const twoStacks = (settings) => ({ packages: { api: { source: "api" } }, stacks: { dev: settings, prod: settings } });

// biome-ignore format: a table
export const BUILDS = [
  // The config and the command line.
  { code: "config-missing", files: { "ship/a.yaml": "packages: {}" }, config: null, follow: says(/name the file with (--\w+)/, (_, flag) => ["build", flag, "ship/a.yaml"]) },
  { code: "config-ambiguous", files: { ...APP, "lambda-ship.yml": "" }, follow: says(/remove one/, (project) => void project.remove("lambda-ship.yml")) },
  { code: "config-invalid", files: APP, pkg: { runtime: "Python 3.13" }, follow: says(/write (\S+)/, (project, runtime) => change(project, { runtime })) },
  { code: "not-utf8", files: { "lambda-ship.yaml": Buffer.from("packages: {}", "utf16le") }, config: null, follow: writes(/save it as UTF-8/, { "lambda-ship.yaml": "packages: {}" }) },
  { code: "variable-unset", files: APP, config: { packages: {}, terraform: { dir: "${ROOT}" } }, follow: says(/give a default: (\S+)/, (project, text) => void project.configure({ packages: {}, terraform: { dir: text.replace("value", "api") } })) },
  { code: "package-unknown", files: APP, args: ["build", "--only", "apo"], follow: says(/did you mean "(.*)"/, (_, name) => ["build", "--only", name]) },
  { code: "stack-unknown", files: APP, config: twoStacks(null), args: ["build", "--stack", "prd"], follow: says(/did you mean "(.*)"/, (_, name) => ["build", "--stack", name]) },
  { code: "stack-needed", files: { ...APP, "infra/main.tf": "" }, config: twoStacks({ terraform: { dir: "infra" } }), cwd: "infra", follow: says(/--stack/, (_, flag) => ["build", flag, "dev"]) },
  { code: "stack-mismatch", files: APP, config: twoStacks({ output: "a.tfvars.json" }), args: ["build", "--stack", "*"], follow: says(/its own output/, (project) => void project.configure(twoStacks(null))) },
  { code: "root-module-missing", config: { packages: {}, terraform: { dir: "infra" } }, follow: writes(/create the folder/, { "infra/main.tf": "" }) },
  { code: "output-foreign", files: { "a.tfvars.json": '{ "size": 1 }' }, config: { packages: {}, output: "a.tfvars.json" }, follow: says(/choose another output/, (project) => void project.configure({ packages: {}, output: "b.tfvars.json" })) },
  { code: "tfvars-missing", files: APP, args: ["sbom"], follow: ships(/run lambda-ship (.*) first/) },
  { code: "strict", files: { "api/app.py": `import common\n${DEF}` }, pkg: PYTHON, args: ["build", "--strict"], follow: pastes(/allow: \[.*\]/) },

  // Sources.
  { code: "source-missing", follow: removesPackage },
  { code: "source-missing", pkg: BUNDLE, follow: removesPackage },
  { code: "source-missing", pkg: { ...PYTHON, build: "python" }, follow: removesPackage },
  { code: "source-missing", pkg: GO, follow: removesPackage },
  { code: "source-missing", pkg: command("true"), follow: removesPackage },
  { code: "source-missing", config: { packages: { api: { image: { repository: "123456789012.dkr.ecr.us-east-1.amazonaws.com/api", context: "api" } } } }, follow: removesPackage },
  { code: "package-empty", files: APP, pkg: { exclude: ["*.py"] }, follow: sets(/exclude does not match all/, { exclude: [] }) },
  { code: "path-conflict", files: { ...APP, "lib/app.py": "" }, pkg: { source: ["api", "lib"] }, follow: sets(/\{ from, to \}/, { source: ["api", { from: "lib", to: "lib" }] }) },
  { code: "bad-symlink", files: { ...APP, "api/data": { link: "/opt/no-such-data" } }, follow: pastes(/keepLinks: \[.*?\]/) },
  { code: "bad-symlink", files: { ...APP, "api/data": { link: "gone" } }, follow: pastes(/exclude: \[.*?\]/) },
  { code: "special-file", files: APP, prepare: shell("mkfifo api/pipe"), follow: excludes() },
  { code: "bad-file-name", files: APP, prepare: (project) => writeFileSync(Buffer.from(project.path("api/caf\xe9.txt"), "latin1"), ""), follow: sets(/exclude it/, { exclude: ["caf*.txt"] }) },
  { code: "env-committed", files: { ...APP, "api/config/.env": "" }, git: true, follow: excludes() },
  { code: "ignored-file", files: { ...APP, ".gitignore": "notes.txt", "api/notes.txt": "" }, git: true, follow: excludes() },
  { code: "private-key", files: { ...APP, ".gitignore": "*.pem", "api/a.pem": KEY }, git: true, follow: excludes() },
  { code: "variable-not-expanded", files: INDEX, pkg: { build: { use: "node", define: { STAGE: '"${STAGE}"' } } }, follow: pastes(/allow: \[.*\]/) },
  { code: "over-max-size", files: APP, pkg: { maxSize: "10B" }, follow: sets(/raise maxSize/, { maxSize: "1kB" }) },
  { code: "package-too-large", files: { ...APP, "api/data": "" }, prepare: (project) => truncateSync(project.path("api/data"), 300e6), follow: (project, { fix, detail }) => change(project, { [partOf(fix, /^exclude/)]: [partOf(detail, /MB +"(.*)"/)] }) },

  // Archives and commands.
  { code: "archive-missing", files: APP, pkg: { archive: "api.zip" }, follow: sets(/with before/, { before: zips() }) },
  { code: "archive-missing", files: APP, pkg: { archive: "api" }, follow: sets(/source in place of archive/, { source: "api", archive: undefined }) },
  { code: "archive-invalid", files: APP, pkg: { archive: "api.zip" }, prepare: shell("tar czf api.zip api"), follow: says(/make it again, as a zip/, shell(`rm api.zip && ${zips()}`)) },
  { code: "archive-unsafe", files: { ...APP, "api/data": { link: "/opt/data" } }, pkg: { archive: "api.zip" }, prepare: shell(zips("y")), follow: pastes(/keepLinks: \[.*?\]/) },
  { code: "before-failed", files: APP, pkg: { before: "cat schema" }, follow: writes(/run it in "\."/, { schema: "" }) },
  { code: "output-missing", files: APP, pkg: command("date > made"), follow: sets(/correct build.output/, { build: { output: "made" } }) },
  { code: "input-missing", files: APP, pkg: command("date > out", { inputs: ["api/app.py"] }), follow: sets(/relative to the package's source/, { build: { inputs: ["app.py"] } }) },
  { code: "input-unlisted", files: USES_WORD, pkg: command("date > out"), follow: says(/add "(.*?)" to build.inputs/, (project, path) => change(project, { build: { inputs: [path] } })) },
  { code: "variable-undeclared", files: APP, env: { STAGE: "a" }, pkg: command("echo $STAGE > out"), follow: pastes(/env: \[.*?\]/, "build") },
  { code: "build-timeout", files: APP, pkg: command("test -e ../slept || { touch ../slept; sleep 60; }; date > out", { timeout: 1 }), follow: says(/raise build.timeout/, (project) => change(project.write({ slept: "" }), { build: { timeout: 600 } })) },
  { code: "package-cycle", files: { ...APP, "b/in": "" }, config: { packages: { api: { source: "api", ...command("date > out", { inputs: ["../b/out"] }) }, b: { source: "b", ...command("date > out", { inputs: ["../api/out"] }) } } }, follow: sets(/leave it out of the other package/, { build: { inputs: [] } }) },

  // Node.
  { code: "entry-missing", files: { "api/src/app.ts": EXPORT }, pkg: BUNDLE, follow: pastes(/build: \{.*\}/) },
  { code: "build-failed", files: { "api/index.js": "await 1; export const handler = () => 1" }, pkg: BUNDLE, follow: setsOption },
  { code: "build-options", files: INDEX, pkg: { ...NODE, build: { use: "node", bundle: false, minify: true } }, follow: pastes(/bundle: true/, "build") },
  { code: "input-invalid", files: { ...INDEX, "api/package.json": "<<<<<<< HEAD" }, pkg: BUNDLE, follow: writes(/merge conflict/, { "api/package.json": "{}" }) },
  { code: "lockfile-missing", files: USES_WORD, pkg: BUNDLE, follow: says(/install with npm/, shell(`cd api && ${INSTALL}`)) },
  { code: "lockfile-stale", files: { ...USES_WORD, "api/package-lock.json": EMPTY_LOCK }, pkg: BUNDLE, follow: runs(/run (npm install)/, "api") },
  { code: "lockfile-ambiguous", files: { ...INDEX, "package.json": "{}", "package-lock.json": EMPTY_LOCK, "yarn.lock": "" }, pkg: BUNDLE, follow: writes(/set "packageManager"/, { "package.json": json({ packageManager: "npm@10.0.0" }) }) },
  { code: "lockfile-unsupported", files: { ...APP, "api/requirements.in": "" }, pkg: { ...PYTHON, build: "python" }, follow: setsOption },
  { code: "dependency-missing", files: { ...USES_WORD, "word/package.json": json({ name: "word", dependencies: { other: "1" } }) }, prepare: shell(`cd api && ${INSTALL}`), pkg: { ...NODE, build: { use: "node", bundle: false } }, follow: sets(/list it in build.provided/, { build: { provided: ["other"] } }) },
  { code: "install-script", files: { "api/index.js": `require("./made.js");\n${EXPORT}`, "api/package.json": json({ scripts: { postinstall: "touch made.js" } }), "api/package-lock.json": EMPTY_LOCK }, pkg: BUNDLE, follow: setsOption },
  { code: "secret-bundled", files: { "api/index.js": `require("./prod.tfvars.json");\n${EXPORT}`, "api/prod.tfvars.json": "{}" }, pkg: BUNDLE, follow: pastes(/allow: \[.*\]/) },
  { code: "sibling-unbuilt", files: USES_SIBLING, git: true, pkg: BUNDLE, follow: pastes(/before: ".*?"/) },
  { code: "sibling-stale", files: { ...USES_SIBLING, "lib/dist/a.js": "" }, git: true, prepare: (project) => utimesSync(project.path("lib/dist/a.js"), 1, 1), pkg: BUNDLE, follow: pastes(/before: ".*?"/) },

  // Python.
  { code: "runtime-needed", files: { ...APP, "api/requirements.txt": REQUIRES_WORD }, prepare: wheel("any"), pkg: { build: "python" }, follow: pastes(/runtime: \S+/) },
  { code: "no-wheel", files: { ...APP, "api/requirements.txt": REQUIRES_WORD }, pkg: { ...PYTHON, build: "python" }, prepare: wheel("macosx_11_0_arm64"), follow: says(/build the wheel yourself/, wheel("manylinux2014_x86_64")) },
  { code: "install-failed", files: { ...APP, "api/requirements.txt": REQUIRES_WORD, "wheels/word-1-py3-none-any.whl": "cut short" }, pkg: { ...PYTHON, build: "python" }, follow: says(/correct what (uv|pip) reports/, (project) => wheel("any")(project.remove("wheels"))) },
  { code: "tool-missing", files: USES_WORD, prepare: async (project) => { await shell(`cd api && ${INSTALL}`)(project); project.env.PATH = "/nonexistent"; }, pkg: { ...NODE, build: { use: "node", bundle: false } }, follow: says(/install npm/, (project) => void Object.assign(project.env, { PATH: baseEnv.PATH })) },

  // Whether it would start.
  { code: "handler-missing", files: { "api/src/app.py": DEF }, pkg: PYTHON, follow: sets(/correct handler or source/, { source: "api/src" }) },
  { code: "handler-missing", files: APP, pkg: { ...PYTHON, handler: "datadog_lambda.handler.handler" }, follow: pastes(/layers: \[.*\]/) },
  { code: "handler-missing", files: { "api/other.py": DEF }, pkg: { ...PYTHON, layers: ["external"] }, follow: pastes(/allow: \[.*\]/) },
  { code: "handler-not-exported", files: { "api/app.py": DEF.replace("handler", "lambda_handler") }, pkg: PYTHON, follow: says(/the file has "(.*)"/, (project, name) => change(project, { handler: `app.${name}` })) },
  { code: "handler-unusable", files: { "api/app.py": "def handler(event): pass" }, pkg: PYTHON, follow: says(/write (def .*)/, (project, line) => void project.write({ "api/app.py": `${line}: pass` })) },
  { code: "syntax-error", files: { "api/app.py": `x = (\n${DEF}` }, pkg: PYTHON, follow: writes(/python3.13/, APP) },
  { code: "import-missing", files: USES_WORD, prepare: shell(`cd api && ${INSTALL}`), pkg: NODE, follow: pastes(/build: node/) },
  { code: "import-missing", files: { "api/app.py": `import word\n${DEF}`, "api/requirements.txt": REQUIRES_WORD }, prepare: wheel("any"), pkg: PYTHON, follow: pastes(/build: python/) },
  { code: "import-missing", files: { "api/app.rb": 'require "pg"\ndef handler(event:, context:) end', "api/Gemfile": 'gem "pg"' }, pkg: { runtime: "ruby3.4", handler: "app.handler" }, follow: pastes(/layers: \[.*\]/) },
  { code: "package-empty", files: { "api/python/requirements.txt": REQUIRES_WORD.replace("..", "../..") }, prepare: wheel("any"), pkg: { runtime: "python3.13", layer: true }, follow: pastes(/build: \{.*\}/) },
  { code: "package-empty", files: { ...USES_WORD, "layer/package.json": json({ dependencies: { word: "file:../../word" } }) }, prepare: shell(`mkdir deps && mv layer deps/nodejs && cd deps/nodejs && ${INSTALL}`), pkg: { source: "deps", runtime: "nodejs22.x", layer: true }, follow: pastes(/build: node/) },
  { code: "runtime-needed", files: APP, pkg: { layer: true }, follow: pastes(/runtime: [\w.]+/) },
  { code: "runtime-mismatch", files: { "api/python/lib/python3.11/site-packages/a.py": "" }, pkg: { runtime: "python3.13", layer: true }, follow: pastes(/runtime: \S+/) },
  { code: "bootstrap-crlf", files: { "api/bootstrap": "#!/bin/sh\r\n" }, follow: writes(/convert it to LF/, { "api/bootstrap": "#!/bin/sh\n" }) },
  { code: "foreign-binary", files: { "api/bootstrap": elf("arm64") }, follow: sets(/set the function's architecture/, { architecture: "arm64" }) },
  { code: "foreign-binary", files: { ...APP, "api/a.so": machO }, follow: sets(/foreignBinaries/, { foreignBinaries: ["a.so"] }) },
  { code: "python-abi", files: { "api/app.py": `import fast\n${DEF}`, "api/fast.cpython-312-x86_64-linux-gnu.so": elf("x86_64") }, pkg: PYTHON, follow: sets(/correct runtime/, { runtime: "python3.12" }) },
];
