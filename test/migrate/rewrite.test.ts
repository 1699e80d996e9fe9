import { describe, expect, test } from "vitest";
import { archive, block, CODE, lambda, migrate, runInit, variables } from "./helpers.ts";

const API = { "api/app.py": CODE };
const TWO = { "src/a/app.py": CODE, "src/b/app.py": CODE };
const ZIP = "data.archive_file.api.output_path";

const BEFORE = `# Zoë's functions 🚀
locals {
  src  = "api"
  name = "shop"
}

data "archive_file" "api" {
  type        = "zip"
  source_dir  = local.src
  output_path = "api.zip"
}

// The public API
resource "aws_lambda_function" "api" {
  function_name = local.name

  filename         = data.archive_file.api.output_path # the code
  source_code_hash = data.archive_file.api.output_base64sha256
  code_sha256      = data.archive_file.api.output_base64sha256

  depends_on = [
    data.archive_file.api, # first
    aws_iam_role.x,
  ]
}

output    "hash" {
    value=data.archive_file.api.output_base64sha256
}
`;

const AFTER = `# Zoë's functions 🚀
locals {
  name = "shop"
}

// The public API
resource "aws_lambda_function" "api" {
  function_name = local.name

  filename          = var.lambda_artifacts["api"].filename # the code
  s3_bucket         = var.lambda_artifacts["api"].s3_bucket
  s3_key            = var.lambda_artifacts["api"].s3_key
  s3_object_version = var.lambda_artifacts["api"].s3_object_version
  source_code_hash  = var.lambda_artifacts["api"].source_code_hash
  code_sha256       = var.lambda_artifacts["api"].source_code_hash

  depends_on = [
    aws_iam_role.x,
  ]
}

output    "hash" {
    value=var.lambda_artifacts["api"].source_code_hash
}
`;

describe("the text of a file", () => {
  test.each([
    ["LF", (text) => text],
    ["CRLF and a BOM", (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`],
    ["no last line end", (text) => text.trimEnd()],
  ])("with %s, changes only where it must", async (_, save) => {
    expect((await migrate({ ...API, "main.tf": save(BEFORE) })).main).toBe(save(AFTER));
  });

  test.each([
    ["[data.archive_file.api, a.b]", "[a.b]"],
    ["[a.b, data.archive_file.api]", "[a.b]"],
    ["[a.b, data.archive_file.api, c.d]", "[a.b, c.d]"],
    ["[a.b,\n  data.archive_file.api]", "[a.b,\n  ]"],
  ])("depends_on = %s", async (depends_on, expected) => {
    const { main } = await migrate({ ...API, "main.tf": archive("api") + lambda("api", { depends_on }) });
    expect(main).toContain(`= ${expected}\n`);
  });

  test("a block that was not lined up keeps its layout", async () => {
    const source = `${archive("api")}resource "aws_lambda_function" "f" {\n\trole="r"\n\tfilename = ${ZIP}\n}\n`;
    const { main } = await migrate({ ...API, "main.tf": source });
    expect(main).toMatch(/\{\n\trole="r"\n\tfilename = var.*\n\ts3_bucket {9}= var/);
  });

  test("a file that held only archives is removed", async () => {
    const { project } = await migrate({ ...API, "zips.tf": archive("api"), "main.tf": lambda("api") });
    expect(project.exists("zips.tf")).toBe(false);
  });
});

describe("an output that only shows the old zip", () => {
  const output = (name, value) => block(`output "${name}"`, { value });
  const UPLOADED =
    archive("api") +
    block('resource "aws_s3_object" "api"', { bucket: '"code"', key: '"api.zip"', source: ZIP }) +
    lambda("api", { filename: undefined, s3_bucket: '"code"', s3_key: "aws_s3_object.api.key" });
  const KEY = output("code_key", "aws_s3_object.api.key");

  test.each([
    [ZIP, "filename"],
    ["data.archive_file.api.output_md5", "source_code_hash"],
    ["aws_s3_object.api.key", "s3_key"],
    ["aws_s3_object.api.bucket", "s3_bucket"],
    ["aws_s3_object.api.version_id", "s3_object_version"],
  ])("%s becomes the artifact's %s", async (value, field) => {
    const files = { ...API, "main.tf": UPLOADED + output("shown", value), "README.md": "shown" };
    const { main, remaining, notes } = await migrate(files);
    expect(remaining).toEqual([]);
    expect(main).toContain(`value = var.lambda_artifacts["api"].${field}\n`);
    expect(main).not.toContain("archive_file");
    expect(notes).toContainEqual(expect.stringContaining(`it now gives the ${field}`));
  });

  test.each([
    [output("shown", "module.app.code_key"), true],
    [block('resource "a" "b"', { c: "module.app.code_key" }), false],
    [output("shown", "module.app"), false],
  ])("in a child module, it depends on the caller: %#", async (use, isRedirected) => {
    const { project, remaining } = await migrate({
      "app/api/app.py": CODE,
      "app/main.tf": UPLOADED + KEY,
      "main.tf": block('module "app"', { source: '"./app"' }) + use,
    });
    expect(remaining.length === 0).toBe(isRedirected);
    expect(project.read("app/main.tf").includes(KEY.trim())).toBe(!isRedirected);
  });

  test.each([
    { "deploy.sh": "terraform output -raw code_key" },
    { "other/main.tf": output("k", "data.terraform_remote_state.app.outputs.code_key") },
    { "more.tf": block('resource "a" "b"', { c: "aws_s3_object.api.etag" }) },
  ])("it keeps its value if it is read, or the object stays: %#", async (files) => {
    const { main, remaining } = await migrate({ ...API, ...files, "main.tf": UPLOADED + KEY });
    expect(main).toContain(KEY.trim());
    expect(remaining).toContainEqual(expect.stringContaining("so that block stays"));
  });
});

describe("an archive that something else needs", () => {
  const command = (text) =>
    block('resource "null_resource" "x"', {}, block('provisioner "local-exec"', { command: text }));

  test.each([
    [
      block('output "zip"', { value: `abspath(${ZIP})` }),
      /^other.tf:2: it uses data.archive_file.api.output_path, so that block stays/,
    ],
    [block('output "md5"', { value: 'filemd5("${path.module}/api.zip")' }), /^other.tf:2: it names the zip/],
    [
      block("locals", { md5: 'filemd5("api.zip")' }) + block('resource "a" "b"', { c: "local.md5" }),
      /^other.tf:2: it names the zip/,
    ],
    [command('"cd .. && aws s3 cp project/api.zip s3://backup"'), /^other.tf:4: it names the zip/],
  ])("stays until that is gone: %#", async (other, reason) => {
    const { project, remaining, main } = await migrate({
      ...API,
      "main.tf": archive("api") + lambda("api"),
      "other.tf": other,
    });
    expect(remaining[0]).toMatch(reason);
    expect(main).toContain(archive("api"));
    expect(main).toContain('var.lambda_artifacts["api"].s3_key');
    expect((await runInit(project)).remaining).toHaveLength(remaining.length);

    expect((await runInit(project.remove("other.tf"), { write: true })).remaining).toEqual([]);
    expect(project.read("main.tf")).toMatch(/^resource "aws_lambda_function"/);
  });
});

describe("for_each", () => {
  const each = (over, source_dir) =>
    archive("fn", { for_each: over, source_dir, output_path: '"${each.key}.zip"' }) +
    lambda("fn", { for_each: over }, { from: "data.archive_file.fn[each.key]" });

  test.each(['toset(["a", "b"])', 'toset(["a"])'])("the keys of %s name the packages", async (over) => {
    const { packages, main } = await migrate({ ...TWO, "main.tf": each(over, '"src/${each.key}"') });
    expect(packages.a.source).toBe("src/a");
    expect(main).toContain("var.lambda_artifacts[each.key].s3_key");
  });

  test("one package never stands in for instances that are not known", async () => {
    const source = variables("names") + each("var.names", '"src/${each.key}"');
    const config = "packages: { fn: { source: src/a }, lambda: { source: src/b } }";
    const { remaining, main } = await migrate({ ...TWO, "main.tf": source, "lambda-ship.yaml": config });
    expect([remaining, main]).toEqual([[expect.stringContaining("var.names has no default")], source]);
  });

  test("keys that cannot name their packages get a table", async () => {
    const source = each('{ "GET /$${a}" = "a", x = "b", y = "b" }', '"src/${each.value}"');
    const { packages, main } = await migrate({ ...TWO, "main.tf": source });
    expect(Object.keys(packages)).toEqual(["GET-a", "b"]);
    expect(main).toContain("var.lambda_artifacts[local.fn_packages[each.key]].s3_key");
    expect(main).toContain('    "GET /$${a}" = "GET-a"\n    x            = "b"\n    y            = "b"\n');
  });
});

describe("stacks that share a root module", () => {
  const stacks = (dev, prod) => ({
    ...TWO,
    "lambda-ship.yaml": JSON.stringify({
      packages: {},
      stacks: { dev: { terraform: { varFiles: ["dev.tfvars"] } }, prod: { terraform: { varFiles: ["prod.tfvars"] } } },
    }),
    "dev.tfvars": `dirs = ${dev}`,
    "prod.tfvars": `dirs = ${prod}`,
    "main.tf":
      variables("dirs") +
      archive("fn", { for_each: "var.dirs", source_dir: "each.value" }) +
      lambda("fn", { for_each: "var.dirs" }, { from: "data.archive_file.fn[each.key]" }),
  });

  test("may each have their own functions", async () => {
    const { main, remaining } = await migrate(stacks('{ "a!" = "src/a" }', '{ "b!" = "src/b" }'));
    expect(remaining).toEqual([]);
    expect(main).toContain('    "a!" = "a"\n    "b!" = "b"\n');
  });

  test("stop the rewrite if one function has two sources", async () => {
    const files = stacks('{ x = "src/a" }', '{ x = "src/b" }');
    const { main, remaining } = await migrate(files);
    expect([main, remaining]).toEqual([files["main.tf"], [expect.stringContaining("another source in each stack")]]);
  });
});

describe("child modules", () => {
  const generic = variables("dir") + archive("this", { source_dir: "var.dir" }) + lambda("this");
  const call = (name, values) => block(`module "${name}"`, { source: '"./fn"', ...values });

  test("each call passes its own artifact, and the argument that named the source goes", async () => {
    const source = call("a", { dir: '"src/a"' }) + call("many", { count: 30, dir: '"src/b"' });
    const { project, packages, main } = await migrate({ ...TWO, "fn/main.tf": generic, "main.tf": source });
    expect(Object.keys(packages)).toEqual(["a", "b"]);
    expect(main).toBe(
      call("a", { lambda_artifacts: '{ this = var.lambda_artifacts["a"] }' }) +
        call("many", { count: 30, lambda_artifacts: '{ this = var.lambda_artifacts["b"] }' }),
    );
    expect(project.read("fn/main.tf")).toMatch(/^resource .*var.lambda_artifacts\["this"\].s3_key/s);
    expect(project.read("fn/lambda-ship.tf")).toContain('variable "lambda_artifacts"');
  });

  test("a module with its own code gets the whole variable, through a call on one line too", async () => {
    const files = { "fn/api/app.py": CODE, "fn/main.tf": archive("api") + lambda("api") };
    const { main } = await migrate({ ...files, "main.tf": 'module "fn" { source = "./fn" }\n' });
    expect(main).toBe(`${call("fn", { lambda_artifacts: "var.lambda_artifacts" }).trimEnd()}\n`);
  });

  test("a module that only made archives goes with its calls", async () => {
    const zipper =
      variables("dir") +
      archive("this", { source_dir: "var.dir" }) +
      block('output "zip"', { value: "data.archive_file.this" });
    const source =
      call("api", { dir: '"api"' }) + lambda("api", { depends_on: "[module.api]" }, { from: "module.api.zip" });
    const { project, main } = await migrate({ ...API, "fn/main.tf": zipper, "main.tf": source });
    expect(main).not.toContain("module");
    expect(project.exists("fn/main.tf")).toBe(false);
  });

  test("one call that cannot be imported keeps the module as it is", async () => {
    const source = variables("x") + call("a", { dir: '"src/a"' }) + call("b", { dir: "var.x" });
    const { project, remaining, main } = await migrate({ ...TWO, "fn/main.tf": generic, "main.tf": source });
    expect(remaining).toEqual([
      expect.stringContaining("var.x has no default"),
      expect.stringContaining("module.b.aws_lambda"),
    ]);
    expect([main, project.read("fn/main.tf")]).toEqual([source, generic]);
  });

  test("a module that another root module calls is edited only when both are migrated", async () => {
    const root = (name) => block('module "fn"', { source: '"../fn"', dir: `"../src/${name}"` });
    const files = { ...TWO, "fn/main.tf": generic, "dev/main.tf": root("a"), "prod/main.tf": root("b") };
    const { project, remaining, fixes } = await migrate(files, { terraform: ["dev"] });
    expect(remaining).toEqual([expect.stringMatching(/prod\/main.tf also calls its module/)]);
    expect(fixes[0]).toMatch(/--terraform .*prod$/);
    expect(project.read("fn/main.tf")).toBe(generic);

    const both = await runInit(project, { terraform: ["prod"], write: true });
    expect(both.remaining).toEqual([]);
    expect(both.config).toMatchObject({ terraform: { dir: "dev" }, stacks: { prod: { terraform: { dir: "prod" } } } });
    expect(project.read("dev/main.tf")).toContain('{ this = var.lambda_artifacts["a"] }');
    expect(project.read("prod/main.tf")).toContain('{ this = var.lambda_artifacts["b"] }');
  });

  test("a file that is a symlink is not edited", async () => {
    const files = { ...API, "shared/main.tf": archive("api") + lambda("api"), "main.tf": { link: "shared/main.tf" } };
    const { remaining, main } = await migrate(files);
    expect(remaining).toEqual([expect.stringContaining("is a symlink")]);
    expect(main).toBe(files["shared/main.tf"]);
  });
});
