import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { waitFor } from "../../rig/process.ts";
import { Project, temporaryFolder } from "../../rig/project.ts";
import { isZipDownload, startRelay } from "../../rig/relay.ts";
import { startMinio } from "../../rig/servers.ts";
import { TFVARS } from "../../rig/shop.ts";
import { checkoutOn, machine, startRegistry, wheel } from "./support.ts";

let minio;
let relay;
let registry;
let env;

beforeAll(async () => {
  minio = await startMinio();
  registry = await startRegistry([[{ name: "word", version: "1.0.0" }, { "index.js": "" }]]);
  relay = await startRelay(minio);
  env = {
    ...relay.env,
    npm_config_registry: registry.url,
    GOCACHE: temporaryFolder(),
  };
});
afterAll(async () => {
  relay.stop();
  registry.stop();
  await minio.stop();
});

async function storeOf() {
  return { bucket: await minio.createBucket(), prefix: "shop" };
}

/** A command that logs its package's name in $RUNS, and whose output differs on every run. */
function stamped(before = "true") {
  const run = `echo $LAMBDA_SHIP_PACKAGE >> "$RUNS"; ${before}; echo "$$ $PWD" > stamp`;
  return { use: "command", run, output: "stamp", inputs: ["input"], env: ["STAGE"], passEnv: ["RUNS"] };
}

function runLog() {
  const RUNS = join(new Project({ runs: "" }).dir, "runs");
  return { RUNS, runs: () => readFileSync(RUNS, "utf8").split("\n").filter(Boolean).sort() };
}

test("a second machine runs no builder, downloads no zip and writes nothing, until an input changes", async () => {
  const { RUNS, runs } = runLog();
  const [[name, bytes]] = Object.entries(await wheel("greet", "1.0", { "greet.py": "" }));
  const files = {
    [`wheels/${name}`]: bytes,
    "py/requirements.txt": "--no-index\n-f ../wheels\ngreet==1.0\n",
    "js/package.json": '{ "dependencies": { "word": "1.0.0" } }',
    "js/index.js": 'require("word"); require("../shared");',
    "shared.js": "",
    "go/go.mod": "module example.com/a\ngo 1.21\n",
    "go/main.go": "package main\nfunc main() {}\n",
    "sh/input": "",
  };
  const first = machine({ ...env, RUNS });
  const project = new Project(files, first).configure({
    store: await storeOf(),
    packages: {
      py: { source: "py", runtime: "python3.13", build: "python" },
      js: { source: "js", build: "node" },
      go: { source: "go", build: "go" },
      sh: { source: "sh", build: stamped() },
    },
  });
  await project.exec("npm", ["install", "--package-lock-only"], { cwd: "js" });
  await project.build();
  expect(first.calls().sort()).toEqual(["go build", "go list", "npm ci", "npm install", "uv pip"]);

  const second = machine({ ...env, RUNS, UNDECLARED: "1" });
  const runner = checkoutOn(second, project).write({ "README.md": "", "main.tf": "" });
  relay.calls.length = 0;
  const { stderr } = await runner.build();
  expect(runner.read(TFVARS)).toBe(project.read(TFVARS));
  expect([second.calls(), runs()]).toEqual([[], ["sh"]]);
  expect(stderr).not.toContain("bundling");
  expect(relay.calls.some(({ method, url }) => method === "GET" && url.includes("/fingerprints/"))).toBe(true);
  expect(relay.calls.filter((call) => !["GET", "HEAD"].includes(call.method) || isZipDownload(call))).toEqual([]);

  const { packages } = await runner.write({ "shared.js": "edited()" }).json(["build"], { env: { STAGE: "prod" } });
  expect([second.calls(), runs()]).toEqual([["npm ci"], ["sh", "sh"]]);
  expect(Object.keys(packages).filter((key) => packages[key].status === "updated")).toEqual(["js", "sh"]);
});

test("two runners that race with a build that is not reproducible agree on one artifact, until --refresh", async () => {
  const { RUNS, runs } = runLog();
  const held = stamped('until [ -e "$RUNS.go" ]; do sleep 0.05; done');
  const project = new Project({ "sh/input": "" }, { env: { ...env, RUNS } });
  project.configure({ store: await storeOf(), packages: { sh: { source: "sh", build: held } } });
  const rival = project.checkout();
  const builds = Promise.all([project.build(), rival.build()]);
  await waitFor(() => runs().length === 2, "both commands");
  await project.exec("touch", [`${RUNS}.go`]);
  await builds;
  expect(rival.tfvars()).toEqual(project.tfvars());

  await rival.build("--refresh");
  expect(rival.tfvars()).not.toEqual(project.tfvars());
  await project.build();
  expect(project.tfvars()).toEqual(rival.tfvars());
  expect(runs()).toHaveLength(3);
});

test("three shards and a collecting build make each package once, and give the tfvars of one whole build", async () => {
  const { RUNS, runs } = runLog();
  const names = ["a", "b", "c", "d", "e", "f", "g"];
  const build = { ...stamped(), output: "input" };
  const packages = Object.fromEntries(names.map((name) => [name, { source: name, build }]));
  const files = Object.fromEntries(names.map((name) => [`${name}/input`, name]));
  const project = new Project(files, { env: { ...env, RUNS } }).configure({ store: await storeOf(), packages });
  await Promise.all([1, 2, 3].map((job) => project.checkout().build("--shard", `${job}/3`)));
  await project.build();
  expect(runs()).toEqual(names);

  const whole = project.checkout().configure({ store: await storeOf(), packages });
  await whole.build();
  const withoutPlace = (tfvars) =>
    Object.entries(tfvars).map(([name, entry]) => [name, entry.s3_key, entry.source_code_hash]);
  expect(withoutPlace(project.tfvars())).toEqual(withoutPlace(whole.tfvars()));
});
