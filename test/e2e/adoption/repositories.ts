import { archive, block, lambda, variables } from "../../migrate/helpers.ts";
import { PROVIDER } from "../../rig/terraform.ts";

/** Different text in each file, so that a wrong source cannot pass. */
export function sources(...paths) {
  return Object.fromEntries(paths.map((path) => [path, `# ${path}\ndef handler(event, context): pass\n`]));
}

const UNLINKED = { filename: undefined, source_code_hash: undefined };
const NO_DIR = { source_dir: undefined };
const crlf = (text) => text.replaceAll("\n", "\r\n");

/**
 * `zips` says which of archive_file's zips each package replaces, `leftOut` what init must list as excluded, and
 * `root` where the root module is.
 */
export const REPOSITORIES = {
  "a folder with excludes, links and a committed .env": {
    zips: { api: "api/build.zip" },
    leftOut: ["lib/__pycache__"],
    files: {
      ...sources("api/app.py", "api/a.pyc", "api/lib/b.pyc", "api/lib/c.md", "api/tests/t.py", "api/lib/tests/t.py"),
      ...sources("api/.env", "api/lib/__pycache__/x", "api/docs/d.txt", "api/n1.log", "api/n22.log", "common/util.py"),
      "api/common": { link: "../common" },
      "api/run.sh": { content: "#!/bin/sh\n", mode: 0o755 },
      "main.tf":
        PROVIDER +
        archive("api", {
          output_path: '"api/build.zip"',
          excludes: '["*.{pyc,zip}", "**/*.md", "tests", "docs/", "n?.log"]',
        }) +
        lambda("api"),
    },
  },
  "an S3 object, with the Terraform in a subfolder and CRLF": {
    root: "infra",
    zips: { hello: "infra/hello.zip" },
    files: {
      ...sources("hello/app.py"),
      "infra/main.tf": crlf(
        PROVIDER +
          block('resource "aws_s3_bucket" "code"', { bucket_prefix: '"code"' }) +
          archive("hello", { source_dir: '"${path.module}/../hello"', output_file_mode: '"0755"' }) +
          block('resource "aws_s3_object" "hello"', {
            bucket: "aws_s3_bucket.code.id",
            key: '"hello.zip"',
            source: "data.archive_file.hello.output_path",
            etag: "filemd5(data.archive_file.hello.output_path)",
          }) +
          lambda("hello", {
            filename: undefined,
            s3_bucket: "aws_s3_bucket.code.id",
            s3_key: "aws_s3_object.hello.key",
          }),
      ),
    },
  },
  "single files found by fileset, and named only by their path": {
    zips: { create: "out/create.zip", delete: "out/delete.zip" },
    files: {
      ...sources("handlers/create.py", "handlers/delete.py", "handlers/notes.txt"),
      "main.tf":
        PROVIDER +
        block("locals", { names: 'toset([for f in fileset("handlers", "*.py") : trimsuffix(f, ".py")])' }) +
        archive("each", {
          for_each: "local.names",
          ...NO_DIR,
          source_file: '"handlers/${each.key}.py"',
          output_path: '"out/${each.key}.zip"',
        }) +
        lambda("each", {
          for_each: "local.names",
          ...UNLINKED,
          function_name: "each.key",
          handler: '"${each.key}.handler"',
          filename: '"${path.module}/out/${each.value}.zip"',
          depends_on: "[data.archive_file.each]",
        }),
    },
  },
  "inline text and source blocks": {
    zips: { ping: "ping.zip", mixed: "mixed.zip" },
    files: {
      ...sources("src/main.py", "src/lib/a.py", "src/lib/b.py"),
      "main.tf":
        PROVIDER +
        archive(
          "ping",
          { ...NO_DIR, source_content_filename: '"app.py"' },
          'source_content = <<-PY\n  def handler(event, context):\n      return "$${not} \\n interpolated"\n\nPY',
        ) +
        archive(
          "mixed",
          NO_DIR,
          block("source", { content: 'file("src/main.py")', filename: '"app.py"' }) +
            block("source", { content: '""', filename: '"lib/__init__.py"' }) +
            block(
              'dynamic "source"',
              { for_each: 'fileset("src", "lib/*.py")' },
              block("content", { content: 'file("src/${source.value}")', filename: "source.value" }),
            ),
        ) +
        lambda("ping") +
        lambda("mixed"),
    },
  },
  "a layer, and a function behind a count and a variable": {
    zips: { deps: "deps.zip", worker: "worker.zip" },
    files: {
      ...sources("deps/python/lib/util.py", "v2/worker/app.py", "v1/worker/app.py"),
      "terraform.tfvars": 'release = "v2"\n',
      "variables.tf": block('variable "release"', { default: '"v1"' }) + block('variable "enabled"', { default: true }),
      "archives.tf":
        archive("deps") +
        archive("worker", { count: "var.enabled ? 1 : 0", source_dir: 'format("%s/worker", var.release)' }),
      "main.tf":
        PROVIDER +
        block('resource "aws_lambda_layer_version" "deps"', {
          layer_name: '"deps"',
          filename: "data.archive_file.deps.output_path",
        }) +
        lambda(
          "worker",
          { count: "var.enabled ? 1 : 0", layers: "[aws_lambda_layer_version.deps.arn]" },
          { from: "one(data.archive_file.worker)" },
        ),
    },
  },
  "one module that zips and another that deploys": {
    zips: { orders: "orders.zip", users: "users.zip" },
    files: {
      ...sources("services/orders/app.py", "services/users/app.py"),
      "modules/zip/main.tf":
        variables("name") +
        archive("this", { source_dir: '"${path.root}/services/${var.name}"', output_path: '"${var.name}.zip"' }) +
        block('output "path"', { value: "data.archive_file.this.output_path" }) +
        block('output "hash"', { value: "data.archive_file.this.output_base64sha256" }),
      "modules/function/main.tf":
        variables("name", "zip", "hash") +
        lambda("this", { function_name: "var.name", filename: "var.zip", source_code_hash: "var.hash" }),
      "main.tf":
        PROVIDER +
        ["orders", "users"]
          .map(
            (name) =>
              block(`module "${name}_zip"`, { source: '"./modules/zip"', name: `"${name}"` }) +
              block(`module "${name}"`, {
                source: '"./modules/function"',
                name: `"${name}"`,
                zip: `module.${name}_zip.path`,
                hash: `module.${name}_zip.hash`,
              }),
          )
          .join(""),
    },
  },
  "an environment folder, with a module that holds its own code": {
    root: "envs/prod",
    zips: { notifier: "envs/prod/notifier.zip" },
    files: {
      ...sources("modules/alerts/notifier/app.py"),
      "modules/alerts/main.tf":
        archive("notifier") +
        lambda("notifier") +
        block('output "version"', { value: "data.archive_file.notifier.output_base64sha256" }),
      "envs/prod/main.tf":
        PROVIDER +
        block('module "alerts"', { count: 1, source: '"../../modules/alerts"' }) +
        block('output "version"', { value: "module.alerts[0].version" }),
    },
  },
};

const FUNCTION = { role: "var.role", function_name: "var.name" };
const ROLE = "aws_iam_role.lambda.arn";

/** One stack that needs every way of leading an artifact to its function. */
export const STACK = {
  ...sources(
    ...["api", "mail", "a", "b", "c", "d", "e", "shared"].map((name) => `src/${name}/app.py`),
    "deps/python/x.py",
  ),
  "modules/function/main.tf":
    variables("name", "dir", "role") +
    archive("this", { source_dir: "var.dir", output_path: '"out/${var.name}.zip"' }) +
    block('resource "aws_s3_object" "this"', {
      bucket: '"old-code"',
      key: "var.name",
      source: "data.archive_file.this.output_path",
    }) +
    lambda("this", { ...FUNCTION, filename: undefined, s3_bucket: '"old-code"', s3_key: "aws_s3_object.this.key" }),
  "modules/team/main.tf":
    variables("name", "jobs", "role") +
    block('module "job"', {
      for_each: "var.jobs",
      source: '"../function"',
      name: '"${var.name}-${each.key}"',
      dir: "each.value",
      role: "var.role",
    }),
  "main.tf":
    archive("api", { source_dir: '"src/api"' }).replace("data", "resource") +
    lambda("api", { role: ROLE, layers: "[aws_lambda_layer_version.deps.arn]" }, { from: "archive_file.api" }) +
    archive("deps") +
    block('resource "aws_lambda_layer_version" "deps"', {
      layer_name: '"deps"',
      filename: "data.archive_file.deps.output_path",
    }) +
    archive("mail", { source_dir: '"src/mail"' }) +
    block('resource "aws_s3_object" "mail"', {
      bucket: '"old-code"',
      key: '"mail.zip"',
      source: "data.archive_file.mail.output_path",
    }) +
    lambda("mail", {
      role: ROLE,
      filename: undefined,
      s3_bucket: '"old-code"',
      s3_key: "aws_s3_object.mail.key",
    }) +
    block('module "copy"', {
      count: 2,
      source: '"./modules/function"',
      name: '"copy-${count.index}"',
      dir: '"src/shared"',
      role: ROLE,
    }) +
    block('module "red"', {
      source: '"./modules/team"',
      name: '"red"',
      jobs: '{ first = "src/a", second = "src/b" }',
      role: ROLE,
    }) +
    block('module "team"', {
      for_each: '{ blue = { first = "src/c", third = "src/d" }, green = { first = "src/e" } }',
      source: '"./modules/team"',
      name: "each.key",
      jobs: "each.value",
      role: ROLE,
    }),
};

const IN_MODULES = ["copy-0", "copy-1", "red-first", "red-second", "blue-first", "blue-third", "green-first"];

/** The zip that archive_file makes for each of the stack's functions. */
export const STACK_FUNCTIONS = {
  api: "api.zip",
  mail: "mail.zip",
  ...Object.fromEntries(IN_MODULES.map((name) => [name, `out/${name}.zip`])),
};
