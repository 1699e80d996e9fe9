import { expect, test } from "vitest";
import { withPipeline } from "../../src/build/pipeline/pipeline.ts";
import { Schedule } from "../../src/build/pipeline/schedule.ts";
import { openStore } from "../../src/store/open.ts";
import { loadWorkspace } from "../../src/workspace/load.ts";
import { Project } from "../rig/project.ts";
import { readZip } from "../rig/zip.ts";

const command = (run, output, inputs = undefined) => ({ use: "command", run, output, inputs });
const GEN = { source: "gen", build: command("echo run >> ../runs; mkdir out; cp input out/made", "out", ["input"]) };

async function madeIn(project, ...args) {
  const { packages } = await project.build(...args);
  return Object.values(await readZip(project.path(packages.api.artifact.filename)))
    .map(({ text }) => text)
    .join("");
}

test.each([
  ["as a source", { api: { source: { from: "gen/out", to: "gen" } } }],
  ["within its source", { api: { source: "gen", exclude: ["input"] } }],
  ["as an input", { api: { source: "api", build: command("cp ../gen/out/made o", "o", ["../gen/out/*"]) } }],
  [
    "as an archive, through a third package",
    {
      api: { archive: "api/o.zip" },
      between: { source: "api", build: command("zip -qj o.zip ../gen/out/made", "o.zip", ["../gen/out"]) },
    },
  ],
])("a package that takes another's output %s gets the new one", async (_, packages) => {
  const project = new Project({ "gen/input": "1", "api/a": "" }).configure({ packages: { ...packages, gen: GEN } });
  expect(await madeIn(project)).toBe("1");
  expect(await madeIn(project.write({ "gen/input": "2" }))).toBe("2");
  await project.build();
  expect(project.read("runs")).toBe("run\nrun\n");
  // The store knows these inputs, and the disk holds the output of others.
  expect(await madeIn(project.write({ "gen/input": "1" }))).toBe("1");
  expect(await madeIn(project.remove("gen/out"))).toBe("1");
  expect(await madeIn(project.write({ "gen/input": "3" }), "--only", "api")).toBe("3");
  expect(await madeIn(project.write({ "gen/input": "4" }), "--shard", "1/9")).toBe("4");
});

test("a producer without inputs runs once, also where the stack leaves it out", async () => {
  const project = new Project({ "gen/input": "1" }).configure({
    packages: { api: { source: "gen/out" }, gen: { ...GEN, build: { ...GEN.build, inputs: undefined } } },
    stacks: { narrow: { packages: ["api"] } },
  });
  await project.build();
  expect(await madeIn(project.write({ "gen/input": "2" }), "--stack", "narrow")).toBe("2");
  expect(project.read("runs")).toBe("run\nrun\n");
});

test("a cycle is an error, and commands that only share a folder are none", async () => {
  const project = new Project({ "a/in": "", "b/in": "" });
  const taking = (source, other) => ({ source, build: command("true", "out", [`../${other}/out`]) });
  expect(await project.configure({ packages: { a: taking("a", "b"), b: taking("b", "a") } }).failure()).toMatchObject({
    code: "package-cycle",
    message: 'package "a" takes the output of "b", which takes that of "a"',
  });
  const sharing = (name) => ({ source: "a", build: command(`echo run >> ../runs; date +%N > ${name}`, name, ["."]) });
  await project.configure({ packages: { x: sharing("x"), y: sharing("y") } }).build("--strict");
  await project.build();
  expect(project.read("runs")).toBe("run\nrun\n");
});

test("each before line runs once, in the workspace, before any source is read", async () => {
  const project = new Project({ input: "1", "web/a": "" }).configure({
    defaults: { before: "echo shared >> runs; mkdir -p api; cp input api/made" },
    packages: { api: { source: "api" }, twin: { source: "api" }, web: { source: "web", before: "echo own >> runs" } },
  });
  await project.json(["build"], { cwd: "web" });
  expect(project.read("runs")).toBe("shared\nown\n");
  expect((await project.write({ input: "2" }).json(["preview", "--only", "api"])).packages.api.status).toBe("updated");
  await project.write({ input: "3" }).json(["build", "--check"], { code: 2 });
  expect(await madeIn(project.write({ input: "4" }))).toBe("4");
  expect(project.read("runs").match(/own/g)).toHaveLength(3);
});

test("each cause of failure is explained once, and the stopped packages are one line", async () => {
  const many = Object.fromEntries(Array.from({ length: 20 }, (_, n) => [`p${n + 10}`, { source: "api" }]));
  const project = new Project({ "api/a": "" });
  const shared = await project
    .configure({ defaults: { before: "echo cause; exit 3" }, packages: many })
    .ship(["build"]);
  expect(shared.stderr.split("\n").slice(1)).toEqual([
    'error: packages "p10", "p11", "p12" and 17 more: the before command "echo cause; exit 3" exited with 3  [before-failed]',
    "  cause",
    '  fix: run it in "." to find the cause',
    "",
  ]);

  project.configure({ packages: { a: { source: "absent" }, b: { source: "api", handler: "x.y" }, ...many } });
  const { error, stderr } = await project.json(["build"], { code: 1 });
  expect(error).toMatchObject({
    code: "source-missing",
    fix: expect.any(String),
    message: expect.stringContaining('"a"'),
  });
  expect(error.failures.map(({ code, packages }) => [code, packages])).toEqual([
    ["source-missing", ["a"]],
    ["handler-missing", ["b"]],
  ]);
  expect(stderr.match(/^\w+/gm)).toEqual(["stopped", "error", "error"]);
  expect(stderr).toContain("p17 and 12 more");
});

test("--strict makes a warning an error that leaves tfvars alone, unless the package allows it", async () => {
  const project = new Project({ "api/a": "" });
  const configure = (more) => project.configure({ packages: { api: { source: "api", ...more } } });
  await configure({}).build();
  const before = project.tfvars();
  const source = ["api", { content: "${GIT_SHA} ${name}", to: "VERSION" }];
  for (const [more, code] of [
    [{ source }, "variable-not-expanded"],
    [{ source: "api/a", runtime: "python9" }, "runtime-unknown"],
  ]) {
    configure(more);
    for (const args of [["build"], ["build", "--check"], ["preview", "--var-file", "p.json"], ["up", "--yes"]]) {
      const error = await project.failure([...args, "--strict"]);
      expect([error.code, error.detail]).toEqual(["strict", expect.stringContaining(`[${code}]`)]);
    }
  }
  expect([project.tfvars(), project.exists("p.json")]).toEqual([before, false]);
  expect((await configure({ source }).build()).stderr).toMatch(
    /^warning: .*"\$\{GIT_SHA\}" in content.* \[variable-not-expanded\]$/m,
  );
  expect((await readZip(project.zip("api"))).VERSION.text).toBe("${GIT_SHA} ${name}");
  const allow = ["variable-not-expanded", "runtime-unknown"];
  expect((await configure({ source, runtime: "python9", allow }).build("--strict")).stderr).not.toContain("warning");
});

test("32 Node packages are read at once, and the others as the store allows", async () => {
  const named = (build) => Array.from({ length: 40 }, (_, n) => [`${build}${n}`, { source: ".", build }]);
  const project = new Project().configure({ packages: Object.fromEntries([...named("node"), ...named("files")]) });
  const host = { notify() {} };
  const workspace = loadWorkspace({ config: project.path("lambda-ship.yaml") }, host);
  const store = await openStore(workspace.storeSettings(), host);
  const [running, peak] = [
    { node: 0, files: 0 },
    { node: 0, files: 0 },
  ];
  await withPipeline({ workspace, store, host }, (pipeline) =>
    new Schedule(workspace.packages, pipeline).read(async ({ name }) => {
      const kind = name.replace(/\d+/, "");
      peak[kind] = Math.max(peak[kind], ++running[kind]);
      await new Promise((resolve) => setImmediate(resolve));
      running[kind]--;
    }),
  );
  expect(peak).toEqual({ node: 32, files: store.concurrency });
});
