import { chmodSync, statSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { Project } from "../rig/project.ts";
import { archive, block, CODE, lambda, runInit, snapshot, variables } from "./helpers.ts";

const MAIN = archive("api") + lambda("api");
const shop = (more = {}) => new Project({ "api/app.py": CODE, "main.tf": MAIN, ...more });

describe("in a new project", () => {
  test("it writes a starter config that builds, the variable and the .gitignore lines", async () => {
    const project = new Project({ ".gitignore": "node_modules\r\ndist" });
    const { written } = await runInit(project, { terraform: ["."] });
    expect(written).toEqual(["lambda-ship.yaml", ".gitignore", "lambda-ship.tf"]);
    expect(project.read(".gitignore")).toBe(
      "node_modules\r\ndist\r\n\r\n.lambda-ship/\r\nlambda-ship.*.tfvars.json\r\n",
    );
    expect((await project.build()).packages).toEqual({});
  });

  test("it overwrites nothing", async () => {
    const project = new Project({
      "lambda-ship.yaml": "packages: { a: { source: a } } # mine\n",
      "lambda-ship.tf": "# mine\n",
      ".gitignore": "/.lambda-ship\n",
    });
    const before = snapshot(project);
    await runInit(project);
    expect(snapshot(project)).toEqual(before);
  });

  test("it does not declare the variable a second time", async () => {
    const { written } = await runInit(new Project({ "variables.tf": variables("lambda_artifacts") }));
    expect(written).not.toContain("lambda-ship.tf");
  });
});

test("--terraform names the root module, also where the workspace holds Terraform of its own", async () => {
  const project = shop({ "other/main.tf": "" });
  const { config, notes } = await runInit(project, { terraform: ["other"] });
  expect(config).toEqual({ terraform: { dir: "other" }, packages: {} });
  expect(notes).toEqual(["main.tf:1: this root module has functions too, and is not in the config"]);
});

describe("init, then init --write", () => {
  test("the first shows a diff that git can apply, and changes no Terraform", async () => {
    const project = shop();
    const { files, packages } = await project.json(["init"]);
    expect(packages).toEqual({ api: { status: "created", from: ["data.archive_file.api"] } });
    expect(project.read("main.tf")).toBe(MAIN);

    const copy = project.checkout();
    await copy.exec("git", ["apply"], { input: files.flatMap(({ written, diff }) => (written ? [] : diff)).join("") });
    await runInit(project, { write: true });
    expect(project.read("main.tf")).toBe(copy.read("main.tf"));
  });

  test("what remains is printed with its file and line, and the exit code is 2", async () => {
    const { code, stdout } = await shop({ "out.tf": block('output "z"', { value: "data.archive_file.api.id" }) }).ship([
      "init",
    ]);
    expect(code).toBe(2);
    expect(stdout).toContain('+  s3_key            = var.lambda_artifacts["api"].s3_key');
    expect(stdout).toMatch(/Not migrated:\n {2}out.tf:2: output.z: it uses data.archive_file.api.id/);
  });

  test.each([
    ["a new name", "packages:\n  web: # renamed\n    source: ./api/\n    exclude: [tests/]\n", "web"],
    ["a new source", "packages:\n  api:\n    source: [api, lib]\n", "api"],
  ])("the second keeps the user's edits: %s", async (_, edited, name) => {
    const project = shop();
    await runInit(project);
    await runInit(project.write({ "lambda-ship.yaml": edited }), { write: true });
    expect(project.read("lambda-ship.yaml")).toBe(edited);
    expect(project.read("main.tf")).toContain(`var.lambda_artifacts["${name}"].s3_key`);
  });

  test("a package that the user adds for an unresolved archive completes the migration", async () => {
    const project = shop({ "main.tf": variables("dir") + archive("api", { source_dir: "var.dir" }) + lambda("api") });
    const { fixes } = await runInit(project);
    const entry = fixes[0].replace(/.*run init again: /, "").replace("<path>", "api");
    const { remaining } = await runInit(project.write({ "lambda-ship.yaml": `packages:\n  ${entry}\n` }), {
      write: true,
    });
    expect(remaining).toEqual([]);
    expect(project.read("main.tf")).not.toContain("archive_file");
  });

  test("a later archive never takes over a package that is deployed already", async () => {
    const project = shop();
    await runInit(project, { write: true });
    const later = archive("api_zip", { source_dir: '"v2"' }) + lambda("v2", {}, { from: "data.archive_file.api_zip" });
    const { config } = await runInit(project.write({ "v2/app.py": CODE, "later.tf": later }), { write: true });
    expect(config.packages).toMatchObject({ api: { source: "api" }, "api-2": { source: "v2" } });
  });

  test("a file keeps its mode", async () => {
    const project = shop();
    chmodSync(project.path("main.tf"), 0o600);
    await runInit(project, { write: true });
    expect(statSync(project.path("main.tf")).mode & 0o777).toBe(0o600);
  });
});

describe("a config that exists", () => {
  test("keeps every line, its indentation and its line ends", async () => {
    const lines = [
      "# top",
      "packages:",
      "    old:   {source: old}  # why",
      "",
      "# end",
      "defaults:",
      "    runtime: python3.12",
      "",
    ];
    const project = shop({ "lambda-ship.yaml": lines.join("\r\n") });
    await runInit(project);
    lines.splice(3, 0, "    api:", "      source: api", "      handler: app.handler");
    expect(project.read("lambda-ship.yaml")).toBe(lines.join("\r\n"));
  });

  test("in JSON stays JSON", async () => {
    const project = shop({ "lambda-ship.json": '{ "packages": {}, "defaults": { "architecture": "arm64" } }' });
    await runInit(project, { config: project.path("lambda-ship.json") });
    expect(JSON.parse(project.read("lambda-ship.json")).packages.api).toMatchObject({
      source: "api",
      architecture: "x86_64",
    });
  });

  test("gets a store from --bucket, in the provider's region, and never another one", async () => {
    const project = shop({ "provider.tf": block('provider "aws"', { region: '"eu-west-1"' }) });
    await runInit(project);
    const { config } = await runInit(project, { bucket: "acme" });
    expect(config.store).toEqual({ bucket: "acme", prefix: "project", region: "eu-west-1" });
    await expect(runInit(project, { bucket: "other" })).rejects.toMatchObject({ code: "config-conflict" });
  });
});

test("--bucket may name the bucket that a variable in the config gives", async () => {
  const project = new Project().configure({
    store: { bucket: "${NO_SUCH_VARIABLE:-acme}", prefix: "shop" },
    packages: {},
  });
  expect((await runInit(project, { bucket: "acme" })).written).not.toContain("lambda-ship.yaml");
});

test("--bucket with --stack sets that stack's store", async () => {
  const project = shop({
    "lambda-ship.yaml": "store: { bucket: dev, prefix: shop }\npackages: {}\nstacks:\n  prod:\n",
  });
  const { config } = await runInit(project, { bucket: "acme-prod", stack: "prod" });
  expect(config).toMatchObject({ store: { bucket: "dev" }, stacks: { prod: { store: { bucket: "acme-prod" } } } });
});

test("the next step names the chosen stack, and a misspelt one is corrected", async () => {
  const project = new Project({
    "lambda-ship.yaml": "packages: { a: { source: a } }\nstacks: { staging: {}, prod: {} }\n",
    "a/app.py": CODE,
  });
  expect((await project.ship(["init", "--stack", "prod"])).stdout).toContain("Next: lambda-ship build --stack prod &&");
  expect((await project.failure(["init", "--stack", "prd"])).fix).toBe('did you mean "prod"?');
});

test("the next steps keep the config, and the stack's program, folder, workspace and var-files", async () => {
  const terraform = "{ dir: infra, binary: tofu, workspace: blue, varFiles: [blue.tfvars] }";
  const project = new Project({
    "ship.yaml": `packages: { a: { source: a } }\nterraform: ${terraform}\n`,
    "infra/main.tf": 'variable "lambda_artifacts" {}\n',
    "a/app.py": CODE,
  });
  const init = async (...args) => (await project.ship(["init", "--config", "ship.yaml", ...args])).stdout;
  expect(await init()).toContain("then lambda-ship init --config ship.yaml --write");
  const tofu = (command) => `TF_WORKSPACE=blue tofu -chdir=infra ${command} -var-file=../blue.tfvars`;
  expect(await init("--write")).toContain(
    `Next: lambda-ship build --config ship.yaml && ${tofu("init")} && ${tofu("plan")}\n`,
  );
});

describe("nothing is written", () => {
  async function refusal(project, options) {
    const before = snapshot(project);
    const error = await runInit(project, { write: true, ...options }).catch((thrown) => thrown);
    expect(snapshot(project)).toEqual(before);
    return `${error.code}: ${error.message}`;
  }

  test.each([
    ['variable "a" {}\n\nresource "x" "y" {\n  a = = 1\n}\n', 4],
    ['variable "a" {}\n\nlocals {\n  a = "open\n}\n', 4],
    ["locals {\n  a = 1\n  a = 2\n}\n", 3],
    ['variable "a" {}\nvariable "a" {}\n', 2],
    ['module "again" {\n  source = "../"\n}\n', 1],
  ])("for broken HCL, which gets its file and line: %#", async (text, line) => {
    const project = shop({ "call.tf": block('module "m"', { source: '"./m"' }), "m/bad.tf": text });
    expect(await refusal(project)).toMatch(new RegExp(`^hcl-invalid: .*m/bad.tf:${line}: `));
  });

  test("when a file to edit has uncommitted changes; other files may have them", async () => {
    const project = shop();
    await project.commit();
    project.write({ "main.tf": `${MAIN}# wip\n` });
    expect(await refusal(project)).toMatch(/^uncommitted-changes: .*main.tf has/);
    project.write({ "main.tf": MAIN, "api/app.py": "wip" });
    expect(await runInit(project, { write: true })).toMatchObject({
      warnings: [],
      written: expect.arrayContaining(["main.tf"]),
    });
  });

  test("when git cannot tell whether there are such changes", async () => {
    expect(await refusal(shop({ ".git": "gitdir: nowhere\n" }))).toMatch(/^git-failed: /);
  });

  test("when one root module calls another", async () => {
    const project = shop({ "call.tf": block('module "m"', { source: '"./m"' }), "m/main.tf": "" });
    expect(await refusal(project, { terraform: [".", "m"] })).toMatch(/^terraform-not-root: .*call.tf calls it/);
  });

  test.each([
    [{ terraform: ["nowhere"] }, "root-module-missing"],
    [{ createBucket: true }, "usage"],
  ])("for %j", async (options, code) => {
    expect(await refusal(shop(), options)).toMatch(new RegExp(`^${code}: `));
  });
});

test.each([
  [{ "variables.tf": variables("name") }, "no provider or backend"],
  [{ "examples/basic/main.tf": block('module "x"', { source: '"../../"' }) }, "it has examples"],
])("it warns in a module that others call: %#", async (more, sign) => {
  expect((await runInit(shop(more))).warnings).toEqual([expect.stringContaining(sign)]);
});
