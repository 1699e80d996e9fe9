import { expect, test } from "vitest";
import { archive, block, CODE, migrate } from "./helpers.ts";

const API = { "api/app.py": CODE };
const MODULE = { source: '"terraform-aws-modules/lambda/aws"' };
const FUNCTION = { ...MODULE, runtime: '"python3.12"', handler: '"app.handler"' };
const call = (values) => block('module "api"', { ...FUNCTION, ...values });

test("a call takes an existing package, and loses its packaging arguments", async () => {
  const { packages, main } = await migrate({
    ...API,
    "main.tf": call({ source_path: '"api"', store_on_s3: true, s3_bucket: '"b"' }),
  });
  expect(packages).toEqual({ api: { source: "api", runtime: "python3.12", handler: "app.handler" } });
  expect(main.trimEnd()).toBe(`module "api" {
  source                 = "terraform-aws-modules/lambda/aws"
  runtime                = "python3.12"
  handler                = "app.handler"
  create_package         = false
  local_existing_package = var.lambda_artifacts["api"].filename
  s3_existing_package = {
    bucket     = var.lambda_artifacts["api"].s3_bucket
    key        = var.lambda_artifacts["api"].s3_key
    version_id = var.lambda_artifacts["api"].s3_object_version
  }
}`);
});

test.each([
  ["a packaging-only call's file", { local_existing_package: "module.zip.local_filename" }],
  ["a packaging-only call's object", { s3_existing_package: "module.zip.s3_object" }],
  ["an archive_file", { local_existing_package: "data.archive_file.api.output_path" }],
])("a call that takes %s", async (kind, values) => {
  const packager = block('module "zip"', { ...MODULE, create_function: false, source_path: '"api"' });
  const source = (kind === "an archive_file" ? archive("api") : packager) + call({ create_package: false, ...values });
  const { packages, remaining, main } = await migrate({ ...API, "main.tf": source });
  expect([packages.api.source, remaining]).toEqual(["api", []]);
  expect(main).toMatch(/^module "api"[^{]*\{.*var.lambda_artifacts\["api"\].s3_key/s);
  expect(main).not.toMatch(/module.zip|archive_file/);
});

test("a packaging-only call that no function takes is imported, and stays", async () => {
  const source = call({ create_function: false, source_path: '"api"' });
  const { packages, remaining, main } = await migrate({ ...API, "main.tf": source });
  expect([packages.api.source, main]).toEqual(["api", source]);
  expect(remaining).toEqual([expect.stringContaining("no function here takes its zip")]);
});

test("items, prefixes and patterns are carried over", async () => {
  const patterns = JSON.stringify(["!tests/.*", "!.*\\.md", "!.*/.*\\.txt"]);
  const source_path = `[{ path = "api", patterns = ${patterns} }, { path = "lib", prefix_in_zip = "vendor/lib" }]`;
  const files = { ...API, "api/tests/a.py": "", "api/a.txt": "", "api/x/b.txt": "", "api/x/c.md": "", "lib/a.py": "" };
  const { packages } = await migrate({ ...files, "main.tf": call({ source_path }) });
  expect(packages.api).toMatchObject({
    source: ["api", { from: "lib", to: "vendor/lib/" }],
    exclude: ["/tests/", "*.md", "*/**/*.txt"],
  });
});

test.each([
  ['{ path = "api", commands = [":zip", "make"] }', "do not end in one :zip"],
  ['{ path = "api", commands = ["cd $HOME", "make", ":zip"] }', "which folder"],
  ['{ path = "api", patterns = ["!.*", "app\\\\.py"] }', "has no equivalent in exclude"],
  ['[{ path = "api", patterns = ["!.*\\\\.md"] }, "lib"]', 'would disagree about "a.md"'],
  ['{ path = "api", pip_requirements = true, prefix_in_zip = "vendor" }', 'installed under "vendor/"'],
  ['["api", "api"]', 'two of its sources provide "app.py"'],
])("source_path = %s stays", async (source_path, reason) => {
  const { packages, remaining } = await migrate({ ...API, "lib/a.md": "", "main.tf": call({ source_path }) });
  expect([packages, remaining]).toEqual([{}, [expect.stringContaining(reason)]]);
});

test.each([
  ['"api"', { build: "python" }],
  ['{ path = "api" }', {}],
  [
    '[{ pip_requirements = "deps.txt" }, "lib"]',
    { source: "lib", build: { use: "python", requirements: "../deps.txt" } },
  ],
])("what the module installs for source_path = %s, a builder does", async (source_path, expected) => {
  const files = { ...API, "api/requirements.txt": "six", "deps.txt": "six", "lib/app.py": CODE };
  // No machine has this Python, which would add compile.
  const { packages } = await migrate({ ...files, "main.tf": call({ source_path, runtime: '"python3.99"' }) });
  expect(packages.api).toEqual({ source: "api", runtime: "python3.99", handler: "app.handler", ...expected });
});

test.each(['"api"', '{ path = "api", poetry_install = true }'])(
  "the Poetry project %s gets the python builder",
  async (source_path) => {
    const files = {
      "api/pyproject.toml": '[build-system]\nbuild-backend = "poetry.core.masonry.api"',
      "api/poetry.lock": "",
    };
    const { packages } = await migrate({ ...API, ...files, "main.tf": call({ source_path, runtime: '"python3.99"' }) });
    expect(packages.api.build).toBe("python");
  },
);

test("a layer of dependencies is laid out by its builder", async () => {
  const source_path = '[{ path = "deps", npm_requirements = true, prefix_in_zip = "nodejs" }]';
  const layer = call({ create_layer: true, runtime: '"nodejs22.x"', source_path });
  const { packages } = await migrate({ "deps/package.json": "{}", "main.tf": layer });
  expect(packages.api).toEqual({
    source: "deps",
    runtime: "nodejs22.x",
    build: { use: "node", bundle: false },
    layer: true,
  });
});

test("a reader of the module's local zip is listed", async () => {
  const source = call({ source_path: '"api"' }) + block('output "zip"', { value: "module.api.local_filename" });
  expect((await migrate({ ...API, "main.tf": source })).remaining).toEqual([
    expect.stringContaining("null with an S3 store"),
  ]);
});

test("another module that reads the function's ARN gets no remark", async () => {
  const user = block('module "lambda_alarm"', { source: '"acme/alarm/aws"', arn: "module.api.lambda_function_arn" });
  const { remaining, notes } = await migrate({ ...API, "main.tf": call({ source_path: '"api"' }) + user });
  expect([remaining, notes]).toEqual([[], []]);
});
