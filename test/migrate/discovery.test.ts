// Which root modules a plain `init` takes, and what it calls them.

import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { stackNames } from "../../src/migrate/write/stacks.ts";
import { Project } from "../rig/project.ts";
import { archive, block, CODE, lambda, migrate, runInit, variables } from "./helpers.ts";

const PROVIDER = block('provider "aws"', {});
const own = (name) => PROVIDER + archive(name) + lambda(name);
const MODULE = {
  "modules/fn/main.tf": variables("dir") + archive("this", { source_dir: "var.dir" }) + lambda("this"),
  "src/a/app.py": CODE,
  "src/b/app.py": `${CODE}# b\n`,
};
const calling = (...names) =>
  PROVIDER +
  names.map((name) => block(`module "${name}"`, { source: '"../../modules/fn"', dir: `"../../src/${name}"` })).join("");
const dirsOf = ({ terraform, stacks = {} }) => [
  ...(terraform?.dir ? [terraform.dir] : []),
  ...Object.values(stacks).map((stack) => stack.terraform.dir),
];

test("Terraform in a subfolder is found, past child modules and root modules without a function", async () => {
  const project = new Project({ ...MODULE, "bootstrap/main.tf": PROVIDER, "infra/app/main.tf": calling("a") });
  await project.commit();
  expect((await project.ship(["init"])).stdout).toContain(
    "Next: review lambda-ship.yaml, then lambda-ship init --write",
  );
  const { stdout } = await project.ship(["init", "--write"]);
  expect(stdout).toContain(
    "Next: lambda-ship build && terraform -chdir=infra/app init && terraform -chdir=infra/app plan",
  );
  await project.build();
  expect(Object.keys(project.tfvars("infra/app/lambda-ship.auto.tfvars.json"))).toEqual(["a"]);
});

test.each([
  [
    "one without a provider block",
    { "infra/main.tf": variables("x") + archive("a") + lambda("a"), "boot/main.tf": PROVIDER },
    ["infra"],
  ],
  ["not an example beside it", { "infra/main.tf": own("a"), "examples/x/main.tf": own("a") }, ["infra"]],
  [
    "not one with a config of its own",
    { "a/main.tf": own("a"), "b/main.tf": own("b"), "b/lambda-ship.yaml": "" },
    ["a"],
  ],
  ["not a function in a comment", { "a/main.tf": own("a"), "b/main.tf": own("b").replace(/^(?=.)/gm, "# ") }, ["a"]],
  [
    "one with a backend, although an example calls it",
    {
      "infra/main.tf": `terraform {\n  backend "s3" {}\n}\n${own("a")}`,
      "infra/examples/x/main.tf": block('module "x"', { source: '"../.."' }),
    },
    ["infra"],
  ],
  ["the only one, which has no function yet", { "infra/main.tf": PROVIDER }, ["infra"]],
  ["the workspace itself, which is no stack", { "main.tf": own("a"), "edge/main.tf": own("b") }, [".", "edge"]],
])("it takes %s", async (_, files, dirs) => {
  expect(dirsOf((await migrate(files)).config)).toEqual(dirs);
});

test("a copy that git ignores is not a root module", async () => {
  const project = new Project({ "a/main.tf": own("a"), "out/a/main.tf": own("a"), ".gitignore": "out\n" });
  await project.commit();
  expect(dirsOf((await runInit(project)).config)).toEqual(["a"]);
});

test("a module that nobody calls blocks nothing, and is named", async () => {
  const orphan = variables("x") + block('module "fn"', { source: '"../fn"', dir: "var.x" });
  const { remaining, notes, config } = await migrate({
    ...MODULE,
    "modules/old/main.tf": orphan,
    "envs/dev/main.tf": calling("a"),
  });
  expect([remaining, dirsOf(config)]).toEqual([[], ["envs/dev"]]);
  expect(notes).toEqual(["modules/old/main.tf:1: nothing calls this module, so its functions are left alone"]);
});

describe("root modules that share a module", () => {
  const FILES = {
    ...MODULE,
    "dev/common/main.tf": calling("a", "b"),
    "staging/common/main.tf": calling("a"),
    "production/common/main.tf": calling("b"),
  };
  const stack = (name, packages) => ({ terraform: { dir: `${name}/common` }, ...(packages && { packages }) });

  test("are migrated together, each with the packages that it uses", async () => {
    const { config, remaining, project } = await migrate(FILES);
    expect([remaining, config.stacks]).toEqual([
      [],
      { dev: stack("dev"), production: stack("production", ["b"]), staging: stack("staging", ["a"]) },
    ]);
    await project.build("--stack", "staging");
    expect(Object.keys(project.tfvars("staging/common/lambda-ship.auto.tfvars.json"))).toEqual(["a"]);
  });

  test.each(["staging/common", "modules/fn"])(
    "also from %s, with the config where all of them find it",
    async (cwd) => {
      const project = new Project(FILES);
      await project.commit();
      await project.json(["init", "--write"], { cwd });
      expect(Object.keys(parse(project.read("lambda-ship.yaml")).stacks)).toEqual(["dev", "production", "staging"]);
    },
  );

  test.each([
    ["    packages:\n      - a # first\n", "    packages:\n      - a # first\n      - c\n"],
    ["    packages: [a]\n", "    packages: [a, c]\n"],
  ])("a later function is added to its stack's list: %#", async (before, after) => {
    const { project } = await migrate(FILES);
    const config = project.read("lambda-ship.yaml").replace("    packages:\n      - a\n", before);
    project.write({
      "lambda-ship.yaml": config,
      "staging/common/c.tf": archive("c") + lambda("c"),
      "staging/common/c/app.py": CODE,
    });
    await runInit(project, { write: true });
    expect(project.read("lambda-ship.yaml")).toContain(after);
  });

  test("a config for one of them gains the others, and no unrelated one", async () => {
    const project = new Project({ ...FILES, "other/main.tf": own("c") });
    await runInit(project, { terraform: ["dev/common"] });
    const { config, remaining } = await runInit(project, { write: true });
    expect([dirsOf(config), remaining]).toEqual([["dev/common", "production/common", "staging/common"], []]);
  });
});

test("a file that other root modules link to is not edited behind their backs", async () => {
  const link = { link: "../shared/fn.tf" };
  const files = { "shared/fn.tf": own("a"), "dev/fn.tf": link, "prod/fn.tf": link };
  const { project, remaining } = await migrate(files);
  expect([project.read("shared/fn.tf"), remaining[0]]).toEqual([own("a"), expect.stringContaining("is a symlink")]);
});

test("Terragrunt units are found through their includes", async () => {
  const unit = (name) =>
    `include "fn" {\n  path = find_in_parent_folders("fn.hcl")\n}\ninputs = { dir = "../../src/${name}" }\n`;
  const { config, remaining, notes, project } = await migrate({
    ...MODULE,
    "live/terragrunt.hcl": "",
    "live/fn.hcl":
      'locals {\n  top = get_parent_terragrunt_dir()\n}\nterraform {\n  source = "${local.top}/..//modules/fn"\n}\n',
    "live/dev/fn/terragrunt.hcl": unit("a"),
    "live/prod/fn/terragrunt.hcl": unit("b"),
    "live/prod/cron/terragrunt.hcl": 'terraform {\n  source = "tfr:///terraform-aws-modules/lambda/aws"\n}\n',
  });
  expect([remaining, config.terraform, config.stacks]).toEqual([
    [],
    { binary: "terragrunt" },
    {
      dev: { terraform: { dir: "live/dev/fn" }, packages: ["a"] },
      prod: { terraform: { dir: "live/prod/fn" }, packages: ["b"] },
    },
  ]);
  expect(project.read("modules/fn/main.tf")).toMatch(/local.this_packages\[var.dir\].*"..\/..\/src\/b" = "b"/s);
  expect(notes.at(-1)).toMatch(/^live\/prod\/cron\/terragrunt.hcl:1: this unit may make a function/);
});

test("stacks that share a root module choose their package where they call the function's module", async () => {
  const stack = (name) => ({ terraform: { varFiles: [`${name}.tfvars`] } });
  const { main, remaining } = await migrate({
    ...MODULE,
    "lambda-ship.yaml": JSON.stringify({ packages: {}, stacks: { a: stack("a"), b: stack("b") } }),
    "a.tfvars": 'env = "a"',
    "b.tfvars": 'env = "b"',
    "main.tf": variables("env") + block('module "fn"', { source: '"./modules/fn"', dir: '"src/${var.env}"' }),
  });
  expect([remaining, main]).toEqual([
    [],
    expect.stringContaining("{ this = var.lambda_artifacts[local.fn_packages[var.env]] }"),
  ]);
});

test.each([
  ["envs/dev envs/prod", "dev prod"],
  ["dev/common staging/common production/common", "dev staging production"],
  ["live/dev/api live/dev/jobs live/prod/api", "dev-api dev-jobs prod-api"],
  ["services/api/terraform services/jobs/infra", "api jobs"],
  ["infra terraform", "infra terraform"],
  ["a.b/x a-b/x", "a-b a-b-2"],
])("the stacks of %s are %s", (paths, names) => {
  expect(stackNames(paths.split(" "), [], []).join(" ")).toBe(names);
});

describe("an error's fix leads to a build", () => {
  const argumentsIn = (fix) => /init (--terraform [^\s;]+)/.exec(fix)[1].split(" ");

  test.each([
    ["no Terraform", { "app.py": CODE }],
    ["several root modules without a function", { "a/main.tf": PROVIDER, "b/main.tf": PROVIDER }],
  ])("root-module-missing: %s", async (_, files) => {
    const project = new Project(files);
    const { code, fix } = await project.failure(["init"]);
    expect([code, fix]).toEqual(["root-module-missing", expect.stringContaining("lambda-ship init --function NAME")]);
    await project.json(["init", ...argumentsIn(fix)]);
    expect((await project.build()).packages).toEqual({});
  });

  test("uncommitted-changes, of which a plain init tells beforehand", async () => {
    const project = new Project({ "main.tf": own("a"), "a/app.py": CODE });
    await project.exec("git", ["init", "-q"]);
    expect((await project.ship(["init"])).stdout).toContain("commit main.tf, then lambda-ship init --write");
    expect((await project.failure(["init", "--write"])).code).toBe("uncommitted-changes");
    await project.commit();
    await project.json(["init", "--write"]);
    expect(Object.keys((await project.build()).packages)).toEqual(["a"]);
  });

  test("terraform-not-root", async () => {
    const project = new Project({ ...MODULE, "envs/dev/main.tf": calling("a") });
    const { code, fix } = await project.failure(["init", "--terraform", "envs/dev", "--terraform", "modules/fn"]);
    expect([code, fix]).toEqual(["terraform-not-root", expect.stringContaining("only root modules")]);
    await project.json(["init", "--write", "--terraform", "envs/dev"]);
    expect(Object.keys((await project.build()).packages)).toEqual(["a"]);
  });

  test("hcl-invalid in one root module, beside a healthy one", async () => {
    const project = new Project({ "a/main.tf": own("a"), "a/a/app.py": CODE, "old/main.tf": `${own("b")}x = = 1\n` });
    const { code, fix } = await project.failure(["init"]);
    expect(code).toBe("hcl-invalid");
    await project.json(["init", "--write", ...argumentsIn(fix)]);
    expect(Object.keys((await project.build()).packages)).toEqual(["a"]);
  });

  test("config-conflict", async () => {
    const project = new Project({ "main.tf": own("a"), "a/app.py": CODE });
    await project.json(["init", "--bucket", "one"]);
    expect((await project.failure(["init", "--bucket", "two"])).fix).toContain("change store.bucket");
    project.write({ "lambda-ship.yaml": project.read("lambda-ship.yaml").replace("one", "two") });
    expect((await project.json(["init", "--write", "--bucket", "two"])).remaining).toEqual([]);
  });
});
