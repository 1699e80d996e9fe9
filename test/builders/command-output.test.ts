import { expect, test } from "vitest";
import { waitFor } from "../rig/process.ts";
import { Project } from "../rig/project.ts";
import { readZip } from "../rig/zip.ts";

function withCommand(build, files) {
  return new Project(files).configure({ packages: { api: { source: "api", build: { use: "command", ...build } } } });
}

async function shipped(project, ...args) {
  await project.build(...args);
  return Object.fromEntries(Object.entries(await readZip(project.zip("api"))).map(([name, { text }]) => [name, text]));
}

const COPY = { run: "mkdir -p dist && cp -R src/* dist", output: "dist", inputs: ["src"] };
const SOURCES = { "api/src/a.js": "a", "api/src/old/old.js": "old" };

test.each([
  ["a folder", COPY],
  ["a folder of any name", { ...COPY, run: "cp -R src staged", output: "staged" }],
  ["a zip that is updated in place", { ...COPY, run: "cd src && zip -qr ../o.zip .", output: "o.zip" }],
  ["a command without inputs", { ...COPY, inputs: undefined }],
])("a deleted source leaves the output: %s", async (_, build) => {
  const project = withCommand(build, SOURCES);
  expect(await shipped(project)).toEqual({ "a.js": "a", "old/old.js": "old" });
  expect(await shipped(project.remove("api/src/old"), "--strict")).toEqual({ "a.js": "a" });
});

test("a file that the command did not make neither ships nor is lost, even when the command fails", async () => {
  const project = withCommand({ ...COPY, run: `test ! -e ../fail && ${COPY.run}` }, { ...SOURCES, fail: "" });
  project.write({ "api/dist/notes/mine.txt": "mine", "api/dist/a.js": "stale" });
  expect((await project.failure()).code).toBe("build-failed");
  expect((await project.remove("fail").build()).stderr).toMatch(/"dist\/notes\/mine.txt".*\[output-leftover\]/);
  expect(await shipped(project.write({ "api/src/a.js": "b" }))).toEqual({ "a.js": "b", "old/old.js": "old" });
  expect(project.read("api/dist/notes/mine.txt")).toBe("mine");
});

test("a leftover ships when inputs names it, and stays gone when the command removes it", async () => {
  const named = withCommand({ ...COPY, inputs: ["src", "dist/model"] }, { "api/src/a": "", "api/dist/model": "1" });
  expect(await shipped(named, "--strict")).toEqual({ a: "", model: "1" });
  expect(await shipped(named.write({ "api/dist/model": "2" }))).toEqual({ a: "", model: "2" });

  const wiped = withCommand({ ...COPY, run: `rm -rf dist; ${COPY.run}` }, { "api/src/a": "", "api/dist/old": "" });
  await wiped.build("--strict");
  expect(wiped.exists("api/dist/old")).toBe(false);
});

test("files that were set aside come back after kill -9", { tags: ["slow"] }, async () => {
  const run = `if test -e ../slow; then touch ../started; sleep 1; else ${COPY.run}; fi`;
  const project = withCommand({ ...COPY, run }, { ...SOURCES, "api/dist/mine": "mine", slow: "" });
  const { child, done } = project.start(["build"]);
  await waitFor(() => project.exists("started"), "the command");
  child.kill("SIGKILL");
  await done;
  await project.remove("slow").build();
  expect(project.read("api/dist/mine")).toBe("mine");
});

test.each([
  ["in git", ["."], true],
  ["without git", ["."], false],
  ["and inputs leave it out", ["lib"], true],
])("an output that holds the handler too follows edits to it, %s", async (_, inputs, inGit) => {
  const build = { run: "echo run >> ../runs && cp lib/* app", output: "app", inputs };
  const project = withCommand(build, { "api/app/main.py": "1", "api/lib/old.py": "" });
  if (inGit) await project.commit();
  await project.build("--strict");
  await project.build();
  expect(project.read("runs")).toBe("run\n");
  expect(await shipped(project.write({ "api/app/main.py": "2" }))).toEqual({ "main.py": "2", "old.py": "" });
  project.remove("api/lib/old.py").write({ "api/lib/new.py": "", "api/app/added.py": "" });
  expect(await shipped(project, "--strict")).toEqual({ "added.py": "", "main.py": "2", "new.py": "" });
});

test("a made file that the user has since edited or committed is not deleted", async () => {
  const project = withCommand(
    { run: "cp lib/* app", output: "app" },
    { "api/app/main": "", "api/lib/a": "", "api/lib/b": "" },
  );
  await project.build();
  await project.exec("sh", ["-c", "git init -q && git add api/app/b"]);
  project.remove("api/lib/a", "api/lib/b").write({ "api/lib/c": "", "api/app/a": "edited" });
  expect(await shipped(project)).toEqual({ a: "edited", b: "", c: "", main: "" });
});

test("an incremental compiler is not told that its deleted output exists", async () => {
  const run = "test -e a.tsbuildinfo || { mkdir dist && cp src/* dist && touch a.tsbuildinfo; }";
  const project = withCommand({ ...COPY, run }, { "api/src/a": "1" });
  await project.build();
  expect(await shipped(project.write({ "api/src/a": "2" }), "--strict")).toEqual({ a: "2" });
});

test("a command sees its env, its passEnv and the base variables, and no other", async () => {
  const build = { run: "sh make.sh", output: "out", inputs: ["make.sh"], env: ["LISTED"], passEnv: ["DEPLOY_*"] };
  const project = withCommand(build, {
    "api/make.sh": 'echo "$(printenv STAGE),$LISTED,$DEPLOY_ID,$CARGO_HOME" > out',
  });
  project.env = { STAGE: "dev", LISTED: "a", DEPLOY_ID: "b", CARGO_HOME: "c" };
  expect(await shipped(project)).toEqual({ out: ",a,b,c\n" });
  project.env = { ...project.env, STAGE: "prod", DEPLOY_ID: "rotated" };
  expect((await project.build()).packages.api.status).toBe("unchanged");
});

test.each(["build.sh", "conf.py"])("an edit to %s, which inputs does not name, runs the command", async (name) => {
  const script = "mkdir -p dist && cp src/a.js conf.py build.sh dist";
  const project = withCommand(
    { ...COPY, run: "sh build.sh" },
    { ...SOURCES, "api/build.sh": script, "api/conf.py": "" },
  );
  await project.build();
  const text = `${project.read(`api/${name}`)} # edited`;
  expect((await shipped(project.write({ [`api/${name}`]: text })))[name]).toBe(text);
});

test("what no zip could hold, in a source that nobody named, stops nothing", async () => {
  const project = withCommand(COPY, { ...SOURCES, "api/gone": { link: "nowhere" }, "api/python": { link: "/bin/sh" } });
  await project.exec("mkfifo", ["api/pipe"]);
  expect(await shipped(project)).toEqual({ "a.js": "a", "old/old.js": "old" });
});

test("what a command makes beside its output is no input, until someone edits it or adds it to git", async () => {
  const run = `echo ran >> ../runs; mkdir -p obj && date +%N > obj/stamp && ${COPY.run}`;
  const project = withCommand({ ...COPY, run }, { ...SOURCES, ".gitignore": "dist" });
  await project.commit();
  const runsAfterBuild = async () => {
    await project.build("--strict");
    return project.read("runs").split("\n").length - 1;
  };
  expect([await runsAfterBuild(), await runsAfterBuild()]).toEqual([1, 1]);
  project.write({ "api/src/a.js": "b" });
  expect([await runsAfterBuild(), await runsAfterBuild()]).toEqual([2, 2]);
  await project.commit();
  expect((await project.build()).stderr).toMatch(/"api\/obj\/stamp" changed while it was built/);
});

test.each([
  ["a folder", { run: "mkdir -p now && date +%N > now/time", output: "now" }],
  ["one file", { run: "date +%N > now", output: "now" }],
  ["the source itself", { run: "date +%N > now", output: "." }],
])("an output with the time in it is stable again after the state is lost: %s", async (_, build) => {
  const project = withCommand({ ...build, inputs: ["src"] }, SOURCES);
  await project.commit();
  await project.build();
  const { release } = await project.remove(".lambda-ship").build("--strict");
  expect((await project.build("--strict")).release).toBe(release);
  expect((await project.build("--strict")).release).toBe(release);
});
