import { describe, expect, test } from "vitest";
import { Project } from "../rig/project.ts";
import { readZip } from "../rig/zip.ts";

const PYTHON = { runtime: "python3.13", build: "python" };
const UNBUNDLED = { runtime: "nodejs22.x", build: { use: "node", bundle: false } };
const COPY = { build: { use: "command", run: "mkdir -p ../out && cp -R . ../out", output: "../out", inputs: [] } };
const ZIP = { build: { use: "command", run: "zip -qr ../out.zip .", output: "../out.zip" } };

/** A committed project, to which `local` is added, and ignored. */
async function checkout(api, local, { tracked = {}, ignore = Object.keys(local).join("\n") } = {}) {
  const project = new Project(
    { "api/app.py": "1", ".gitignore": `${ignore}\n/out*\n`, ...tracked },
    { env: { CI: "" } },
  );
  const configure = (more = {}) => project.configure({ packages: { api: { source: "api", ...api, ...more } } });
  await configure().commit();
  return Object.assign(project.write(local), { reconfigure: configure });
}

async function shipped(project) {
  await project.build("--strict");
  return Object.keys(await readZip(project.zip("api"))).sort();
}

/** The two lists of patterns that the error offers. */
function choicesIn({ fix }) {
  const patterns = [...fix.matchAll(/"(?:\\.|[^"])*"/g)].map(([quoted]) => JSON.parse(quoted));
  return { leave: patterns.filter((each) => each[0] !== "!"), keep: patterns.filter((each) => each[0] === "!") };
}

describe.each([
  ["files", {}],
  ["python", PYTHON],
  ["node", UNBUNDLED],
  ["a command", COPY],
  ["a command that zips", ZIP],
])("with %s", (_, api) => {
  const names = [".dev.vars", "conf/local [1].py", "db.sqlite3", "keys/aws.csv", "secrets.json"];
  const local = Object.fromEntries(names.map((name) => [`api/${name}`, `the text of ${name}`]));
  const ignore = ".dev.vars\nlocal*.py\n*.sqlite3\nkeys/\nsecrets.json";

  test("an ignored file stops the build, and both of the printed fixes work", async () => {
    const project = await checkout(api, local, { ignore, tracked: { "api/conf/base.py": "" } });
    const error = await project.failure();
    expect(error).toMatchObject({ code: "ignored-file", message: expect.stringContaining("api/.dev.vars") });
    expect(project.exists("lambda-ship.auto.tfvars.json")).toBe(false);
    const { leave, keep } = choicesIn(error);
    expect(await shipped(project.reconfigure({ exclude: leave }))).toEqual(["app.py", "conf/base.py"]);
    expect(await shipped(project.reconfigure({ exclude: keep }))).toEqual(["app.py", "conf/base.py", ...names].sort());
  });

  test("ignored logs and coverage are left out without a word", async () => {
    const clutter = { "api/debug.log": "a", "api/htmlcov/index.html": "b", "api/.vscode/launch.json": "c" };
    const project = await checkout(api, clutter, { ignore: "*.log\nhtmlcov/\n.vscode" });
    expect(await shipped(project)).toEqual(["app.py"]);
  });
});

test.each([
  ["the project's .gitignore", "env/", {}],
  ["its own .gitignore", "", { "api/env/.gitignore": "*" }],
])("a virtual environment that %s ignores is left out", async (_, ignore, more) => {
  const venv = { "api/env/pyvenv.cfg": "", "api/env/bin/python": { link: "/bin/sh" }, "api/env/lib/a.py": "", ...more };
  expect(await shipped(await checkout({}, venv, { ignore }))).toEqual(["app.py"]);
});

test("a log that is committed ships, and so does one that exclude keeps", async () => {
  const project = await checkout({ exclude: ["!kept.log"] }, { "api/kept.log": "" }, { tracked: { "api/a.log": "" } });
  expect(await shipped(project)).toEqual(["a.log", "app.py", "kept.log"]);
});

test("dependencies and a command's output need no naming", async () => {
  const record = "lib/__init__.py,sha256=x,1\n../../bin/lib,sha256=x,1\nlib-1.dist-info/RECORD,,\n";
  const installed = { "api/lib/__init__.py": "", "api/bin/lib": "", "api/lib-1.dist-info/RECORD": record };
  const ignore = "lib*/\nbin/\nnode_modules\nmade/";
  const project = await checkout({}, { ...installed, "api/node_modules/a/debug.log": "" }, { ignore });
  const gen = {
    source: "gen",
    build: { use: "command", run: "mkdir -p ../api/made; echo > ../api/made/a", output: "../api/made" },
  };
  project.write({ "gen/a": "" }).configure({ packages: { api: { source: "api" }, gen } });
  expect(await shipped(project)).toHaveLength(6);
});

test.each([
  ["is ignored as a whole", "dist/", {}],
  ["has only a .gitkeep", "dist/*\n!.gitkeep", { "dist/.gitkeep": "" }],
])("a source that %s ships as it is", async (_, ignore, tracked) => {
  const project = await checkout({ source: "dist" }, { "dist/a.js": "", "dist/a.log": "" }, { ignore, tracked });
  expect(await shipped(project)).toEqual(expect.arrayContaining(["a.js", "a.log"]));
});

test("a source that is one ignored file is named by the config", async () => {
  const project = await checkout({ source: ["api", "local.json"] }, { "local.json": "{}" });
  expect(await shipped(project)).toEqual(["app.py", "local.json"]);
});

test.each([
  [["*", "!*.py"], false],
  [["/*", "!/conf/"], false],
  [["*", "!conf/", "!local.py"], true],
  [["!conf/"], true],
  [["!local*"], true],
])("with exclude %j, conf/local.py is kept: %s", async (exclude, isKept) => {
  const allowed = exclude[0] === "*" && !isKept ? [...exclude, "!*/"] : exclude;
  const project = await checkout(
    { exclude: allowed },
    { "api/conf/local.py": "" },
    { tracked: { "api/conf/a.py": "" } },
  );
  if (isKept) expect(await shipped(project)).toContain("conf/local.py");
  else expect((await project.failure()).code).toBe("ignored-file");
});

test("what before makes, and what a link leads to, count too", async () => {
  const made = await checkout(
    { before: "mkdir -p api/generated && echo > api/generated/a.py" },
    {},
    { ignore: "generated/" },
  );
  expect(choicesIn(await made.failure()).keep).toEqual(["!/generated/"]);
  const linked = await checkout(
    {},
    { "local.json": "{}" },
    { tracked: { "api/conf.json": { link: "../local.json" } } },
  );
  const { leave } = choicesIn(await linked.failure());
  expect(await shipped(linked.reconfigure({ exclude: leave }))).toEqual(["app.py"]);
});

test.each([
  ["an edit to .gitignore", "echo secrets.json >> .gitignore"],
  ["an edit to git's own list", "echo secrets.json >> .git/info/exclude"],
  ["taking a file out of the index", "git rm -q --cached api/tracked.json"],
])("a build with untouched sources notices %s", async (_, line) => {
  const project = await checkout({}, {}, { tracked: { "api/tracked.json": "" } });
  await project.write({ "api/secrets.json": "" }).exec("sh", ["-c", "echo tracked.json >> .gitignore; sleep 0.05"]);
  await project.build();
  await project.exec("sh", ["-c", line]);
  expect((await project.failure()).code).toBe("ignored-file");
});

test("a command may copy an ignored file that inputs names, or that it makes itself", async () => {
  const run = "date > made.txt; mkdir -p ../out; cp made.txt local.json ../out";
  const build = { ...COPY.build, run, inputs: ["local.json"] };
  const project = await checkout({ build }, { "api/local.json": "{}", "api/made.txt": "old" });
  expect(await shipped(project)).toEqual(["local.json", "made.txt"]);
});

test("a private key that is not committed stops the build, whether or not git ignores it", async () => {
  const key = `-----BEGIN PRIVATE KEY-----\n${"A".repeat(64)}\n-----END PRIVATE KEY-----\n`;
  const project = await checkout({}, { "api/prod-ssh.pem": key }, { ignore: "" });
  const error = await project.failure();
  expect(error.code).toBe("private-key");
  expect(await shipped(project.reconfigure({ exclude: choicesIn(error).leave }))).toEqual(["app.py"]);
  await project.reconfigure().commit();
  expect(await shipped(project)).toEqual(["app.py", "prod-ssh.pem"]);
});

describe("an ignored .env", () => {
  test("is left out without a word on a laptop, also beside a before line that did not write it", async () => {
    const project = await checkout({ before: "true" }, { "api/.env": "A=1" });
    await project.exec("sleep", ["0.05"]);
    expect(await shipped(project)).toEqual(["app.py"]);
  });

  test.each([
    ["in CI", {}, "true"],
    ["from a before line", { before: "echo A=1 > api/.env" }, ""],
  ])("%s stops the build until exclude decides", async (_, api, CI) => {
    const project = await checkout(api, { "api/.env": "A=1" });
    project.env.CI = CI;
    const error = await project.failure();
    expect(error.code).toBe("ignored-file");
    expect(await shipped(project.reconfigure({ exclude: choicesIn(error).leave }))).toEqual(["app.py"]);
    expect(await shipped(project.reconfigure({ exclude: choicesIn(error).keep }))).toEqual([".env", "app.py"]);
  });
});
