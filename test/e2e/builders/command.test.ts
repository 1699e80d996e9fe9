import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { run, succeed, waitFor } from "../../rig/process.ts";
import { Project, temporaryFolder } from "../../rig/project.ts";
import { readZip, unzip } from "../../rig/zip.ts";
import { TOKEN } from "./support.ts";

function withCommand(build, files = {}, options = {}) {
  return new Project({ "api/input": "first", ...files }, options).configure({
    packages: { api: { source: "api", build: { use: "command", output: "dist", ...build } } },
  });
}

/** A killed process that nobody has reaped yet still has its id. */
async function isAlive(pid) {
  return /^[^Z\s]/.test((await run("ps", ["-o", "stat=", "-p", pid.trim()])).stdout.trim());
}

const COPY = "echo run >> ../runs && mkdir -p dist && cp input dist/";
const WITH_CHILD = "trap '' TERM INT; sleep 300 & echo $! > child.tmp; mv child.tmp child; wait";

test("a command without inputs runs on every build, and one with inputs when they change", async () => {
  const always = withCommand({ run: COPY });
  await always.build();
  expect((await always.build()).packages.api.status).toBe("unchanged");
  expect(always.read("runs")).toBe("run\nrun\n");

  const declared = withCommand({ run: COPY, inputs: ["."] });
  await declared.build();
  await declared.build();
  expect(declared.read("runs")).toBe("run\n");
  await declared.write({ "api/input": "second" }).build();
  expect((await readZip(declared.zip("api"))).input.text).toBe("second");
});

test("commands that share a folder and an output each get their own", async () => {
  const script =
    'rm -rf dist; mkdir dist; sleep 0.1; echo "echo $LAMBDA_SHIP_PACKAGE $LAMBDA_SHIP_ARCHITECTURE $STAGE" > dist/bootstrap';
  const project = new Project({ "api/input": "" }).configure({
    defaults: { build: { use: "command", run: script, output: "dist", env: { STAGE: "prod" } } },
    packages: { a: { source: "api" }, b: { source: "api", architecture: "arm64" } },
  });
  await project.build();
  const said = async (name) => succeed("sh", ["-c", "./bootstrap"], { cwd: await unzip(project.zip(name)) });
  expect([await said("a"), await said("b")]).toEqual(["a x86_64 prod\n", "b arm64 prod\n"]);
});

test("a failure shows the output without secrets, and is not remembered", async () => {
  const run = `echo "out $API_TOKEN"; echo err >&2; test -e ../ready || exit 3; ${COPY}`;
  const build = { run, inputs: ["input"], passEnv: ["API_TOKEN"] };
  const project = withCommand(build, {}, { env: { API_TOKEN: TOKEN } });
  const { code, message, detail } = await project.failure();
  expect({ code, lines: detail.split("\n").sort() }).toEqual({ code: "build-failed", lines: ["err", "out ***"] });
  expect(message).toContain("exited with 3");
  await project.write({ ready: "" }).build();
  expect(project.read("runs")).toBe("run\n");
  expect((await withCommand({ run: "true" }).failure()).code).toBe("output-missing");
});

test("a timeout ends the command and its children, though they ignore SIGTERM", async () => {
  const project = withCommand({ run: WITH_CHILD, timeout: 2 });
  expect((await project.failure()).code).toBe("build-timeout");
  expect(await isAlive(project.read("api/child"))).toBe(false);
});

test("a child that the command leaves behind ends with it", async () => {
  const project = withCommand({ run: `sleep 300 & echo $! > child; ${COPY}` });
  await project.build();
  expect(await isAlive(project.read("api/child"))).toBe(false);
});

test.each([
  ["SIGINT", 130],
  ["SIGTERM", 143],
])("%s ends the children, and leaves no scratch folder and no record", async (signal, code) => {
  const TMPDIR = temporaryFolder();
  const project = new Project({ "api/input": "", "web/index.js": "" }, { env: { TMPDIR } }).configure({
    packages: {
      api: { source: "api", build: { use: "command", run: WITH_CHILD, output: ".", inputs: ["input"] } },
      web: { source: "web", build: "node" },
    },
  });
  const { child, done } = project.start(["build"]);
  await waitFor(() => project.exists("api/child") && readdirSync(TMPDIR).length > 0, "both builders");
  expect(await isAlive(project.read("api/child"))).toBe(true);
  child.kill(signal);
  expect((await done).code).toBe(code);
  await waitFor(async () => !(await isAlive(project.read("api/child"))), "the child to end", 10_000);
  expect(readdirSync(TMPDIR)).toEqual([]);
  expect(readdirSync(project.dir, { recursive: true }).join()).not.toMatch(/fingerprints|tfvars/);
});

test("a zip that is made again, with other timestamps and order, changes nothing and still runs", async () => {
  const make = `
import sys, zipfile
with zipfile.ZipFile("app.zip", "w") as out:
    for name in sys.argv[2:]:
        out.writestr(zipfile.ZipInfo(name, (int(sys.argv[1]), 1, 1, 0, 0, 0)), "print(__name__)", zipfile.ZIP_DEFLATED)
`;
  const project = new Project({ "api/make.py": make }).configure({
    packages: {
      made: { source: "api", build: { use: "command", run: "python3 make.py 2010 a.py b.py", output: "app.zip" } },
      prebuilt: { archive: "app.zip" },
    },
  });
  await project.exec("python3", ["api/make.py", "2001", "a.py", "b.py"]);
  const { packages } = await project.build();
  expect(packages.made.digest).toBe(packages.prebuilt.digest);
  const before = project.tfvars();
  await project.exec("python3", ["api/make.py", "2020", "b.py", "a.py"]);
  await project.build();
  expect(project.tfvars()).toEqual(before);
  expect(await succeed("python3", ["-c", "import b"], { cwd: await unzip(project.zip("prebuilt")) })).toBe("b\n");
});

test("two builds in one checkout take turns at a command's output", async () => {
  const run = 'mkdir -p dist; echo "$STAGE" > dist/stage; touch "../started-$STAGE"; sleep 1.5';
  const project = new Project({ "api/input": "" }).configure({
    packages: { api: { source: "api", build: { use: "command", run, output: "dist", env: ["STAGE"] } } },
    stacks: { dev: {}, pro: {} },
  });
  const build = (STAGE) => project.json(["build", "--stack", STAGE], { env: { STAGE } });
  const first = build("dev");
  await waitFor(() => project.exists("started-dev"), "the first command");
  const staged = async ({ packages }) => (await readZip(project.path(packages.api.artifact.filename))).stage.text;
  const results = await Promise.all([first, build("pro")]);
  expect(await Promise.all(results.map(staged))).toEqual(["dev\n", "pro\n"]);
});

test("a command runs though another package's source is not checked out", async () => {
  const project = new Project({ "a/input": "" }).configure({
    defaults: { build: { use: "command", run: "true", output: "input" } },
    packages: { a: { source: "a" }, b: { source: "elsewhere" } },
  });
  expect((await project.build("--shard", "1/2")).packages.a.status).toBe("created");
});
