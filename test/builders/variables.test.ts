import { existsSync, readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { waitFor } from "../rig/process.ts";
import { Project, temporaryFolder } from "../rig/project.ts";
import { readZip } from "../rig/zip.ts";

function projectOf(api, files = {}, env = {}) {
  const project = new Project({ "api/index.js": "exports.handler = () => X;", ...files }, { env });
  const configure = (more = {}) => project.configure({ packages: { api: { source: "api", ...api, ...more } } });
  return Object.assign(configure(), { reconfigure: configure });
}

const command = (run, more = {}) => ({ build: { use: "command", run, output: "out", inputs: [], ...more } });

test.each([
  ["define", { runtime: "nodejs22.x", build: { use: "node", define: { X: '"${STAGE}"' } } }, {}],
  ["env", command("echo $X > out", { env: { X: "${STAGE}" } }), {}],
  ["content", { source: { content: "${STAGE}", to: "stage" } }, { STAGE: "prod" }],
])("a variable in %s stops the build, and allow ships the text", async (_, api, env) => {
  const project = projectOf(api, {}, env);
  expect(await project.failure()).toMatchObject({
    code: "variable-not-expanded",
    fix: expect.stringContaining("allow: [variable-not-expanded]"),
  });
  await project.reconfigure({ allow: ["variable-not-expanded"] }).build("--strict");
  expect(Object.values(await readZip(project.zip("api")))[0].text).toContain("${STAGE}");
});

const WRITES_URL = 'require("fs").writeFileSync("out", process.env.API_URL ?? "localhost:3000")';

test.each([
  ["node build.js", { "api/build.js": WRITES_URL }],
  ["cd . && sh build.sh", { "api/build.sh": 'printf %s "${API_URL:-localhost:3000}" > out' }],
  ["./build", { "api/build": { content: '#!/bin/sh\nprintf %s "$API_URL" > out', mode: 0o755 } }],
  ["python3 -B build.py", { "api/build.py": 'import os\nopen("out", "w").write(os.environ.get("API_URL", ""))' }],
  [
    "npm run -s build",
    { "api/package.json": '{ "scripts": { "build": "node build.js" } }', "api/build.js": WRITES_URL },
  ],
])("%s may not miss a variable that is set here", async (run, files) => {
  const project = projectOf(command(run), files, { API_URL: "https://api" });
  expect(await project.failure()).toMatchObject({
    code: "variable-undeclared",
    fix: expect.stringContaining("env: [API_URL]"),
  });
  await project.reconfigure(command(run, { env: ["API_URL"] })).build();
  expect((await readZip(project.zip("api"))).out.text).toBe("https://api");
});

test.each([
  ["it is not set here", "node build.js", { "api/build.js": WRITES_URL }, {}],
  ["the file is only copied", "cp app.js out", { "api/app.js": "process.env.API_URL" }, { API_URL: "x" }],
  [
    "the script sets it",
    "sh b.sh",
    { "api/b.sh": "API_URL=a\n# $OTHER\necho $API_URL $HOME > out" },
    { API_URL: "x", OTHER: "x" },
  ],
])("a variable in a script stops nothing if %s", async (_, run, files, env) => {
  await projectOf(command(run), files, env).build("--strict");
});

test("a failing before line shows no secret, whatever its variable is called", async () => {
  const env = { STRIPE_SK: "sk_live_short", PARTNER: "9f8e7d6c5b4a39281706f5e4d3c2b1a0", STAGE: "production" };
  const { detail } = await projectOf({ before: "echo $STRIPE_SK $PARTNER $STAGE; exit 1" }, {}, env).failure();
  expect(detail).toBe("*** *** production");
});

test("the next build removes the scratch folders of one that was killed, and not of one that runs", {
  tags: ["slow"],
}, async () => {
  const TMPDIR = temporaryFolder();
  const scratch = () => readdirSync(TMPDIR).filter((name) => name.startsWith("lambda-ship-"));
  const slow = projectOf({}, { "a/x": "", "b/x": "" }, { TMPDIR });
  const waits = command("touch ../started; while [ -e ../started ]; do sleep 0.1; done", { inputs: ["../a/out"] });
  slow.configure({ packages: { a: { source: "a", ...command("echo a > out") }, b: { source: "b", ...waits } } });
  const running = slow.start(["build"]);
  await waitFor(() => existsSync(slow.path("started")));
  const other = projectOf(command("echo a > out", { inputs: undefined }), {}, { TMPDIR });
  await other.build();
  expect(scratch()).toHaveLength(1);
  running.child.kill("SIGKILL");
  slow.remove("started");
  await running.done;
  await other.build();
  expect(scratch()).toEqual([]);
});
