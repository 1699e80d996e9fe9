import { createHash } from "node:crypto";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import manifest from "../../../package.json" with { type: "json" };
import { baseEnv, checkout, npmEnv } from "../../rig/environment.ts";
import { longTest } from "../../rig/long.ts";
import { Project } from "../../rig/project.ts";
import { startGitHub } from "./github.ts";
import { action, Runner } from "./runner.ts";

const BOT = "github-actions[bot]";
const sha256 = (data) => createHash("sha256").update(data).digest("hex");
const pullRequest = (repository) => ({
  pull_request: { number: 7, head: { sha: "c0ffee", repo: { full_name: repository } } },
});

let github;
let fromArchive;
let runner;
beforeAll(async () => {
  github = await startGitHub();
  // Laid out like a release's archive, with links in place of its 150 MB.
  const small = new Project({
    "lambda-ship/lambda-ship": { content: readFileSync(join(checkout, "config/release/launcher.sh")), mode: 0o755 },
    "lambda-ship/runtime/bin/node": { link: process.execPath },
    "lambda-ship/bin": { link: join(checkout, "bin") },
  });
  await small.exec("tar", ["-czf", "archive", "lambda-ship"]);
  github.downloads = { "/archive": readFileSync(small.path("archive")), "/page": Buffer.from("Sign in") };
  fromArchive = { "archive-url": `${github.url}/archive`, "archive-sha256": sha256(github.downloads["/archive"]) };
});
afterAll(() => github.stop());
beforeEach(() => {
  Object.assign(github, { comments: [], refusal: undefined });
  runner = new Runner();
});

const shop = (config = {}) =>
  new Project({ "api/app.py": "1" }, { env: { ...github.env } }).configure({
    packages: { api: { source: "api" } },
    ...config,
  });
const preview = (project, inputs = {}, options = {}) =>
  runner.run(project, { ...fromArchive, preview: true, ...inputs }, { event: pullRequest("acme/shop"), ...options });
const bodies = () => github.comments.map(({ body }) => body);

test("it installs an archive, given its checksum as people paste it, and comments only if asked", async () => {
  const sum = fromArchive["archive-sha256"];
  for (const pasted of [sum, `sha256:${sum}`, ` ${sum.toUpperCase()}  archive.tar.gz\r\n`]) {
    const { code, PATH } = await preview(shop(), { "archive-sha256": pasted, preview: false });
    expect(code).toBe(0);
    expect(await shop().exec("lambda-ship", ["--version"], { env: { PATH } })).toBe(`${manifest.version}\n`);
  }
  expect(bodies()).toEqual([]);
});

test("a wrong input stops it, with the input's name", async () => {
  for (const [inputs, message] of [
    [{ "archive-sha256": "" }, "Set archive-sha256"],
    [{ "archive-url": "" }, "Set archive-url"],
    [{ "archive-sha256": sha256("other") }, "not archive-sha256"],
    [{ "archive-url": `${github.url}/gone` }, "could not be downloaded"],
    [{ "archive-url": `${github.url}/page`, "archive-sha256": sha256("Sign in") }, "not a lambda-ship archive"],
    [{ preview: "yes" }, "Set preview to true or false"],
  ]) {
    expect(await preview(shop(), inputs)).toMatchObject({ code: 1, log: expect.stringContaining(message) });
    expect(runner.machine.read("path")).toBe("");
  }
});

test("it keeps one comment up to date, and touches no other", async () => {
  for (let index = 0; index < 120; index++) github.add(index ? BOT : null, `coverage ${index}`);
  const project = shop();
  await preview(project, { "var-file": "plan.tfvars.json" });
  expect(Object.keys(project.tfvars("plan.tfvars.json"))).toEqual(["api"]);
  const first = { ...github.comments.at(-1) };
  expect(first.body).toMatch(/`api`.*c0ffee/s);

  github.comments.unshift({ id: 0, user: { login: "someone" }, body: first.body });
  github.add("shipper[bot]", first.body);
  github.add(BOT, `> ${first.body}`);
  const others = structuredClone(github.comments.filter(({ id }) => id !== first.id));
  github.add(BOT, first.body);

  const { code, summary } = await preview(project.configure({ packages: { orders: { source: "api" } } }));
  expect([code, summary]).toEqual([0, expect.stringContaining("`orders`")]);
  expect(github.comments.filter(({ id }) => id !== first.id)).toEqual(others);
  const own = () => github.comments.find(({ id }) => id === first.id).body;
  expect(own()).toContain("`orders`");

  expect((await preview(project.remove("api"))).code).toBe(1);
  expect(own()).toContain("The preview failed");
});

test("each stack, workspace, folder and matrix job has a comment of its own", async () => {
  const project = shop({ stacks: { dev: null, prod: null } });
  project.checkout(project.path("../billing"));
  cpSync(project.path("../billing"), project.path("billing"), { recursive: true });
  const previews = [
    [{ stack: "dev" }],
    [{ stack: "prod" }],
    [{ stack: "dev, prod" }],
    [{ stack: "dev" }, { env: { TF_WORKSPACE: "blue" } }],
    [{ stack: "dev", "working-directory": "billing" }],
    [{ stack: "dev", config: "billing/lambda-ship.yaml" }],
    [{ stack: "dev" }, { matrix: { account: "eu" } }],
    [{ stack: "dev", "comment-key": "eu" }],
  ];
  for (const [inputs, options] of previews) expect(await preview(project, inputs, options)).toMatchObject({ code: 0 });
  await preview(project, { stack: "prod dev" });
  await preview(project, { stack: "dev", "comment-key": "eu" }, { matrix: { attempt: 2 } });
  expect(bodies()).toHaveLength(previews.length);
});

test("a token that can only read fails no job, and GitHub's own failure does", async () => {
  github.refusal = [403, { message: "Resource not accessible by integration" }];
  const summary = expect.stringContaining("`api`");
  const logged = (text) => expect.stringContaining(text);
  const fork = { event: pullRequest("someone/shop") };
  expect(await preview(shop(), {}, fork)).toMatchObject({ code: 0, summary, log: logged("::notice") });
  expect(await preview(shop())).toMatchObject({ code: 0, summary, log: logged("pull-requests: write") });
  expect(await preview(shop(), {}, { event: {} })).toMatchObject({ code: 0, summary });

  const onS3 = shop({ store: { bucket: "acme-artifacts", prefix: "shop" } });
  const env = { AWS_ACCESS_KEY_ID: undefined, AWS_SECRET_ACCESS_KEY: undefined };
  expect(await preview(onS3, {}, { ...fork, env })).toMatchObject({ code: 0, log: logged("has no preview") });
  expect(await preview(onS3, {}, { env })).toMatchObject({ code: 1 });

  github.refusal = [403, { message: "You have exceeded a secondary rate limit" }];
  expect(await preview(shop())).toMatchObject({ code: 1, summary, log: logged("Run the job again") });
});

test("inputs stay text, and builders do not get the token", async () => {
  for (const { run = "" } of action.runs.steps) expect(run).not.toContain("${{");
  const text = "a'\"; touch ran; $(touch ran) `touch ran` -->";
  const project = shop({ packages: { api: { source: "api", before: "env > variables" } } });
  await preview(project, { "var-file": text, "comment-key": `${text}\n# b`, "github-token": "app-token" });
  expect([project.exists(text), project.exists("ran")]).toEqual([true, false]);
  expect(bodies()[0].split("\n").at(-1)).toContain("` a'\"; touch ran; $(touch ran)  touch ran  --> # b `");
  expect(project.read("variables")).not.toContain("app-token");
});

test("its own build is cached under a key that follows the sources", async () => {
  // Stands in for the minute that the next test takes.
  const own = new Project({
    ...Object.fromEntries(["package-lock.json", "tsconfig.json", "src/a.ts", "README.md"].map((name) => [name, ""])),
    "package.json": "{}",
    "bin/lambda-ship.js": 'console.log("1.0.0")',
    "config/bundle.js": 'require("node:fs").mkdirSync("dist")',
    "tools/npm": {
      content: "#!/bin/sh\necho npm ran; mkdir -p node_modules/esbuild node_modules/@esbuild",
      mode: 0o755,
    },
  });
  for (const path of ["action", "config/release"]) cpSync(join(checkout, path), own.path(path), { recursive: true });
  const builds = async (inputs = {}) => {
    runner.machine.remove("temp").write({ "temp/.keep": "" });
    const env = { PATH: `${own.path("tools")}:${baseEnv.PATH}` };
    const { log } = await runner.run(shop(), inputs, { actionPath: own.dir, env });
    expect(log).toContain("Installed lambda-ship 1.0.0");
    return log.includes("npm ran");
  };
  expect(await builds()).toBe(true);
  own.write({ "README.md": "new" });
  expect([await builds(), await builds({ cache: false })]).toEqual([false, true]);
  own.write({ "src/a.ts": "new" });
  expect([await builds(), own.exists("node_modules")]).toEqual([true, false]);
});

longTest("it builds its own checkout, which then bundles TypeScript", async () => {
  const project = shop({
    packages: { api: { source: "ts", runtime: "nodejs22.x", handler: "index.handler", build: "node" } },
  });
  project.write({ "ts/index.ts": "export const handler = (): number => 1;" });
  const { code, log } = await runner.run(project, { preview: true }, { env: npmEnv, event: pullRequest("acme/shop") });
  expect(code, log).toBe(0);
  expect(bodies()).toEqual([expect.stringContaining("`api`")]);
});
