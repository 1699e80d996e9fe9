import * as fs from "node:fs";
import { describe, expect, test } from "vitest";
import { Project } from "../rig/project.ts";
import { readZip } from "../rig/zip.ts";

const TFVARS = "lambda-ship.auto.tfvars.json";
const PACKAGES = { a: { source: "a" }, b: { source: "b" } };

function twoPackages(more = {}) {
  return new Project({ "a/f": "a1", "b/f": "b1" }).configure({ packages: PACKAGES, ...more });
}

function statuses({ packages }) {
  return Object.fromEntries(Object.entries(packages).map(([name, { status }]) => [name, status]));
}

function everyFile(project) {
  const files = fs.readdirSync(project.dir, { recursive: true }).map((name) => [name, fs.statSync(project.path(name))]);
  return files.filter(([, stats]) => stats.isFile()).map(([name, { ctimeMs }]) => [name, ctimeMs]);
}

describe.concurrent("build", () => {
  test("writes all six fields, with a path from the root module, from any working directory", async () => {
    const project = twoPackages({ terraform: { dir: "infra" } }).write({ "infra/main.tf": "" });
    const { baseline, packages } = await project.json(["build"], { cwd: "a" });
    expect(JSON.parse(project.read(`infra/${TFVARS}`))["//"]).toEqual({
      generator: "lambda-ship",
      format: 1,
      stack: null,
    });
    expect(project.tfvars(`infra/${TFVARS}`).a).toEqual({
      s3_bucket: null,
      s3_key: null,
      s3_object_version: null,
      source_code_hash: expect.stringMatching(/^[\w+/]{43}=$/),
      filename: `../.lambda-ship/store/a/${packages.a.digest}.zip`,
      image_uri: null,
    });
    expect(baseline).toBeNull();
  });

  test("says what changed first, and what to do next", async () => {
    const project = twoPackages();
    await project.build();
    const { stdout } = await project.write({ "a/f": "a22" }).ship(["build"]);
    expect(stdout).toMatch(
      /^ {2}~ a +\d+ B \(\+1 B\) +f\n {4}1 unchanged\n\n.*this machine\.\nWrote .* Next: terraform apply\n$/,
    );
  });

  test("repeating it, and --check, touch no file", async () => {
    const project = twoPackages();
    await project.json(["build", "--check"], { code: 2 });
    expect(project.exists(".lambda-ship")).toBe(false);
    await project.build();
    const before = everyFile(project);
    expect(statuses(await project.build())).toEqual({ a: "unchanged", b: "unchanged" });
    await project.build("--check");
    expect(everyFile(project)).toEqual(before);
  });

  test("--check exits 2 for an edit, and for a zip that has left the store", async () => {
    const project = twoPackages();
    await project.build();
    fs.rmSync(project.zip("b"));
    expect(statuses(await project.write({ "a/f": "a2" }).json(["build", "--check"], { code: 2 }))).toEqual({
      a: "updated",
      b: "updated",
    });
  });

  test("--only keeps the other entries, even where their sources changed", async () => {
    const project = twoPackages();
    await project.build();
    expect(statuses(await project.write({ "a/f": "a2", "b/f": "b2" }).build("--only", "a"))).toEqual({
      a: "updated",
      b: "unchanged",
    });
    expect((await readZip(project.zip("b"))).f.text).toBe("b1");
  });

  test("--only never leaves a configured package out, and drops a removed one", async () => {
    const project = twoPackages();
    expect((await project.build("--only", "a")).stderr).toContain('also building "b"');
    expect(Object.keys(project.tfvars())).toEqual(["a", "b"]);
    const result = await project.configure({ packages: { a: PACKAGES.a } }).build("--only", "a");
    expect(statuses(result)).toEqual({ a: "unchanged", b: "removed" });
    expect(Object.keys(project.tfvars())).toEqual(["a"]);
  });

  test("several --only runs at once lose no entry", async () => {
    const names = [..."abcd"];
    const sources = (text) => Object.fromEntries(names.map((name) => [`${name}/f`, text]));
    const project = new Project(sources("old")).configure({
      packages: Object.fromEntries(names.map((name) => [name, { source: name }])),
    });
    await project.build();
    project.write(sources("new"));
    await Promise.all(names.map((name) => project.build("--only", name)));
    await project.build("--check");
  });

  test("a lock that a crashed build left behind is taken over", async () => {
    const project = twoPackages();
    fs.mkdirSync(project.path(`.lambda-ship.${TFVARS}.lock`));
    fs.utimesSync(project.path(`.lambda-ship.${TFVARS}.lock`), Date.now() / 1000 - 4, Date.now() / 1000 - 4);
    expect((await project.build()).tfvars).toBe("written");
  });

  test("a failure leaves the old tfvars, even when another package changed", async () => {
    const project = twoPackages();
    await project.build();
    const before = project.read(TFVARS);
    const { code, stderr } = await project.write({ "a/f": "a2" }).remove("b").ship(["build"]);
    expect([code, stderr]).toEqual([
      1,
      expect.stringMatching(/error: package "b": the source "b" does not exist {2}\[source-missing\]\n {2}fix: .*\n$/),
    ]);
    expect(project.read(TFVARS)).toBe(before);
  });

  test("damaging every file under .lambda-ship changes no result", async () => {
    const project = twoPackages();
    await project.build();
    const before = project.read(TFVARS);
    for (const [name] of everyFile(project).filter(([path]) => path.startsWith(".lambda-ship"))) {
      fs.writeFileSync(project.path(name), Buffer.alloc(fs.statSync(project.path(name)).size, "x"));
    }
    await project.remove(TFVARS).build();
    expect(project.read(TFVARS)).toBe(before);
    expect((await readZip(project.zip("a"))).f.text).toBe("a1");
  });

  test("a tfvars file with a merge conflict is replaced; one with other variables, or from a newer version, is not", async () => {
    const project = twoPackages();
    await project.write({ [TFVARS]: "<<<<<<< HEAD\n{" }).build();
    expect((await project.write({ [TFVARS]: '{ "region": "eu-west-1" }' }).failure()).code).toBe("output-foreign");
    expect(
      (await project.write({ [TFVARS]: '{ "//": { "generator": "lambda-ship", "format": 2 } }' }).failure()).code,
    ).toBe("format-too-new");
  });

  test("one stack's tfvars is never merged into another's", async () => {
    const project = twoPackages({ output: "all.tfvars.json", stacks: { dev: null, prod: null } });
    await project.json(["build"], { env: { LAMBDA_SHIP_STACK: "dev" } });
    expect((await project.failure(["build", "--stack", "prod", "--only", "a"])).code).toBe("stack-mismatch");
    expect((await project.build("--stack", "prod")).baseline).toBeNull();
  });

  test.each([
    [["build", "--only", "ab,c"], "package-unknown"],
    [["build", "--shard", "0/3"], "usage"],
    [["biuld"], "usage"],
    [["build", "--config", "nowhere.yaml"], "config-missing"],
  ])("%j is refused", async (args, code) => {
    expect((await twoPackages().failure(args)).code).toBe(code);
  });
});

test.concurrent.for([
  ["tofu", "tofu -chdir=infra apply"],
  ["./bin/terraform", "./bin/terraform -chdir=infra apply"],
  ["terragrunt", "terragrunt --working-dir=infra apply"],
  ["${UNSET_BINARY}", "terraform -chdir=infra apply"],
])("with the binary %s, the next step is %s", async ([binary, next]) => {
  const project = new Project({ "a/f": "", "infra/main.tf": "" });
  project.configure({ terraform: { dir: "infra", binary }, packages: { a: { source: "a" } } });
  expect((await project.ship(["build"])).stdout).toContain(`Next: ${next}\n`);
});
