import { expect, test } from "vitest";
import { archive, block, CODE, lambda, migrate, variables } from "./helpers.ts";

const API = { "api/app.py": CODE };
const UNLINKED = { filename: undefined, source_code_hash: undefined };
const ZIP = "data.archive_file.api.output_path";
const upload = (values) =>
  block('resource "aws_s3_object" "code"', { bucket: '"b"', key: '"k.zip"', source: ZIP, ...values });
const bucket = block('resource "aws_s3_bucket" "b"', { bucket_prefix: '"code"' });

test.each(
  Object.entries({
    "a resource": archive("api").replace("data", "resource") + lambda("api", {}, { from: "archive_file.api" }),
    "a local":
      archive("api") + lambda("api", {}, { from: "local.zip" }) + block("locals", { zip: "data.archive_file.api" }),
    "the same path":
      archive("api") +
      lambda("api", { filename: '"${path.root}/api.zip"', source_code_hash: 'filebase64sha256("api.zip")' }),
    "the same unknown path":
      variables("env") +
      archive("api", { output_path: '"${var.env}.zip"' }) +
      lambda("api", { ...UNLINKED, filename: '"./${var.env}.zip"' }),
    abspath: archive("api") + lambda("api", { filename: `abspath(${ZIP})` }),
    "an S3 object":
      archive("api") +
      upload({ etag: `filemd5(${ZIP})` }) +
      lambda("api", { ...UNLINKED, s3_bucket: '"b"', s3_key: "aws_s3_object.code.id" }),
    "the same bucket and key":
      archive("api") +
      bucket +
      upload({ bucket: "aws_s3_bucket.b.id", source: '"api.zip"' }) +
      lambda("api", {
        ...UNLINKED,
        s3_bucket: "aws_s3_bucket.b.bucket",
        s3_key: '"k.zip"',
        depends_on: "[aws_s3_object.code]",
      }),
    "a count that is off":
      archive("api", { count: 0 }) + lambda("api", { count: 0 }, { from: "data.archive_file.api[0]" }),
    "a count that is not known":
      variables("n") +
      archive("api", { count: "var.n" }) +
      lambda("api", { ...UNLINKED, count: "var.n", filename: 'join("", data.archive_file.api.*.output_path)' }),
  }),
)("an archive is followed through %s", async (_, source) => {
  const { packages, remaining, main } = await migrate({ ...API, "main.tf": source });
  expect(remaining).toEqual([]);
  expect(packages.api.source).toBe("api");
  expect(main).toContain('s3_object_version = var.lambda_artifacts["api"].s3_object_version');
  expect(main).not.toMatch(/archive_file|"aws_s3_object"|\.zip|locals|depends_on/);
});

test("an archive that feeds no Lambda is left alone", async () => {
  const source = archive("api") + upload();
  const { packages, remaining, notes, main } = await migrate({ ...API, "main.tf": source });
  expect([packages, remaining, main]).toEqual([{}, [], source]);
  expect(notes).toEqual(["main.tf:1: it feeds no Lambda, and is left alone"]);
});

test.each([
  [
    variables("x") + lambda("api", { filename: `var.x ? ${ZIP} : "other.zip"` }),
    /cannot be traced .* var.x has no default/,
  ],
  [lambda("api", { filename: '"typo.zip"' }), /does not name the file or object/],
  [
    upload() + lambda("api", { ...UNLINKED, s3_bucket: '"other"', s3_key: '"k.zip"' }),
    /does not name the file or object/,
  ],
  [
    archive("b", { output_path: '"api.zip"' }) + lambda("api", { ...UNLINKED, filename: '"api.zip"' }),
    /several archives write/,
  ],
  [
    lambda("api", {}, { extra: "lifecycle {\n  ignore_changes = [tags, filename, source_code_hash]\n}" }),
    /ignore_changes names source_code_hash/,
  ],
  [block('module "fn"', { source: '"acme/lambda/aws"', zip: ZIP }), /cannot edit a module that is not local/],
])("nothing is guessed: %#", async (rest, reason) => {
  const source = archive("api") + rest;
  const { packages, remaining, main } = await migrate({ ...API, "main.tf": source });
  expect(remaining).toEqual([expect.stringMatching(reason)]);
  expect([packages, main]).toEqual([{}, source]);
});

test("a choice between sources is kept", async () => {
  const source =
    archive("api") + block("locals", { debug: false }) + lambda("api", { filename: `local.debug ? "d.zip" : ${ZIP}` });
  const { main } = await migrate({ ...API, "main.tf": source });
  expect(main).toContain('= local.debug ? "d.zip" : var.lambda_artifacts["api"].filename\n');
});

test("an archive in a JSON file is listed", async () => {
  const { remaining } = await migrate({ "main.tf.json": '{\n"data": {\n"archive_file": {} } }' });
  expect(remaining).toEqual(["main.tf.json:3: init reads neither JSON nor override files"]);
});
