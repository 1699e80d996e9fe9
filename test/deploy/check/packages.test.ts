import { describe, expect, test } from "vitest";
import { toEntry } from "../../../src/terraform/tfvars/entry.ts";
import { base64Sha256 } from "../../rig/zip.ts";
import { change, review } from "./plans.ts";

const F = "aws_lambda_function.f";
const found = async (changes, options) =>
  (await review(changes, options)).findings.map(({ rule, level }) => `${rule} ${level}`);

test.each(["47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU=", "hznHbmgfkAkjuQDJ3w73XPQh05yrtUZQxLmtGbanbYU="])(
  "the hash %s is empty",
  async (source_code_hash) => {
    expect(await found([change("aws_lambda_layer_version.l", "create", { source_code_hash })])).toEqual([
      "empty-hash error",
    ]);
  },
);

test("two spellings of one output_path are shared, and a destroyed archive shares nothing", async () => {
  const archive = (name, output_path) => change(`archive_file.${name}`, "create", { output_path });
  expect(await found([archive("a", "out/a.zip"), archive("b", "./out/../out/a.zip")])).toEqual([
    "shared-output-path error",
  ]);
  expect(await found([archive("a", "a.zip"), archive("b", "b.zip"), change("archive_file.c", "delete", null)])).toEqual(
    [],
  );
});

describe("local-package", () => {
  const files = { "a.zip": "zip" };
  const own = `.lambda-ship/store/api/${"a".repeat(64)}.zip`;

  test.each([
    ["a file with its hash", { filename: "a.zip", source_code_hash: base64Sha256("zip") }, "warning"],
    ["a file with another kind of trigger", { filename: "a.zip", source_code_hash: "v2" }, "warning"],
    ["a file with another hash", { filename: "a.zip", source_code_hash: base64Sha256("other") }, "error"],
    ["a missing file", { filename: "b.zip" }, "error"],
    ["a missing file of the local store", { filename: own }, "error"],
  ])("%s", async (_, after, level) => {
    expect(await found([change(F, "create", after)], { files })).toEqual([`local-package ${level}`]);
  });

  test("a file that a deferred archive_file will write is not missing", async () => {
    const changes = [
      change("data.archive_file.z", "read", { output_path: "b.zip" }),
      change(F, "create", { filename: "b.zip" }),
    ];
    expect(await found(changes)).toEqual(["local-package warning"]);
  });

  test("a file that goes through an S3 object is local too", async () => {
    const object = change("aws_s3_object.o", "create", { bucket: "b", key: "k", source: "b.zip" });
    expect(await found([object, change(F, "create", { s3_bucket: "b", s3_key: "k" })])).toEqual([
      "local-package error",
    ]);
  });

  test("the local store's file is not needed while the code stays", async () => {
    expect(await found([change(F, "update", { filename: own })])).toEqual([]);
  });

  test.each([
    ["marked in the plan", { after_sensitive: { filename: true } }, {}],
    [
      "part of a sensitive variable",
      {},
      {
        variables: { v: { value: { k: "hunter2" } } },
        configuration: { root_module: { variables: { v: { sensitive: true } } } },
      },
    ],
  ])("a name that is %s is not shown", async (_, marks, more) => {
    const { findings } = await review([change(F, "create", { filename: "hunter2.zip" }, marks)], more);
    expect(findings[0].message).toContain("(sensitive value)");
    expect(JSON.stringify(findings)).not.toContain("hunter2");
  });
});

describe("against a config", () => {
  const zip = (digit, more = {}) => {
    const digest = digit.repeat(64);
    return { kind: "s3", bucket: "b", key: `shop/api/${digest}.zip`, version: "v", digest, hash: `h${digit}`, ...more };
  };

  async function messages({
    given = zip("1"),
    after = {},
    target = {},
    files = ["app.py"],
    tfvars = {},
    names = ["api"],
    stored = zip("1"),
    ignores = "",
    kind = "source",
    use = "node",
  }) {
    const artifacts = new Map([["api", given]]);
    const expected = {
      stack: null,
      packages: new Map(
        names.map((name) => [
          name,
          { name, kind, build: { use }, allow: [], target: { architecture: "x86_64", ...target } },
        ]),
      ),
      functions: new Map(),
      tfvars: { stack: null, artifacts, pinned: [], ...tfvars },
      buckets: [{ name: "b", prefix: "shop", region: "us-east-1" }],
      wanted: new Map([
        [
          "api",
          {
            digest: zip("1").digest,
            artifact: stored ?? undefined,
            files: files.map((path) => ({ path, kind: "file", size: 1 })),
            layerImports: [],
          },
        ],
      ]),
      command: (name) => `lambda-ship ${name}`,
    };
    const values = { ...toEntry(given, "."), runtime: "python3.12", handler: "app.handler", ...after };
    const main = `resource "aws_lambda_function" "f" {\n lifecycle { ignore_changes = [${ignores}] }\n}`;
    const { findings } = await review([change(F, "create", values)], {
      expected,
      artifacts,
      files: { "main.tf": main },
    });
    return findings.map(({ message }) => message);
  }

  test.each([
    ["a plain function", {}],
    ["portable code on arm64", { after: { architectures: ["arm64"] } }],
    ["a handler from a layer", { after: { handler: "agent.handler", layers: ["arn"] } }],
    [
      "JavaScript on a later Node",
      { target: { runtime: "nodejs20.x" }, files: ["app.mjs"], after: { runtime: "nodejs22.x" } },
    ],
    ["plain Python on another version", { use: "files", target: { runtime: "python3.13" } }],
    [
      "plain JavaScript on an earlier Node",
      { use: "files", target: { runtime: "nodejs22.x" }, files: ["app.js"], after: { runtime: "nodejs20.x" } },
    ],
    ["plain files for arm64 on x86_64", { target: { architecture: "arm64" }, after: { architectures: ["x86_64"] } }],
    ["an older artifact that is written out", { after: { s3_key: zip("2").key } }],
    ["a replica of the bucket", { after: { s3_bucket: "replica", region: "eu-west-1" } }],
    ["a chosen release that predates a package", { names: ["api", "new"], tfvars: { pinned: ["api"] } }],
  ])("%s is healthy", async (_, scenario) => {
    expect(await messages(scenario)).toEqual([]);
  });

  test.each([
    ["have changed since the last build", { given: zip("2") }],
    ["for planning only", { given: zip("1", { version: "lambda-ship-planning-only" }) }],
    ["for planning only", { tfvars: { planningOnly: true } }],
    ['written for the stack "prod"', { tfvars: { stack: "prod" } }],
    ['lacks "new"', { names: ["api", "new"] }],
    ["no longer has the planned object version", { stored: null }],
    ["keeps it on an older artifact", { after: { s3_key: zip("2").key }, ignores: "s3_key" }],
    ["built for x86_64", { kind: "image", after: { architectures: ["arm64"] } }],
    ["built for x86_64", { files: ["app.py", "fast.so"], after: { architectures: ["arm64"] } }],
    [
      "built for nodejs22.x",
      { target: { runtime: "nodejs22.x" }, files: ["app.js"], after: { runtime: "nodejs20.x" } },
    ],
    ["built for python3.13", { target: { runtime: "python3.13" }, files: ["app.py", "fast.so"] }],
    ["built for python3.11", { target: { runtime: "python3.11" }, files: ["app.py", "compiled.pyc"] }],
    [
      "built for arm64",
      {
        target: { architecture: "arm64" },
        files: ["app.py", "fast.cpython-312-aarch64-linux-gnu.so"],
        after: { architectures: ["x86_64"] },
      },
    ],
    ["matches no file", { after: { runtime: "nodejs22.x" } }],
  ])("%s", async (text, scenario) => {
    expect(await messages(scenario)).toEqual([expect.stringContaining(text)]);
  });
});

test.each(["dkr.ecr.eu-west-1.amazonaws.com", "dkr.ecr-fips.eu-west-1.amazonaws.com", "dkr-ecr.eu-west-1.on.aws"])(
  "an image at %s, in another region, is found without a config",
  async (host) => {
    const image_uri = `123456789012.${host}/model:1`;
    expect(await found([change(F, "create", { image_uri, region: "us-east-1" })])).toEqual(["target-mismatch error"]);
    expect(await found([change(F, "create", { image_uri, region: "eu-west-1" })])).toEqual([]);
  },
);

test.each([
  ['code_sha256 = "x"', "s3_key, s3_object_version, source_code_hash", ["ignored-code error"]],
  ['code_sha256 = "x"', "s3_key, s3_object_version, code_sha256", []],
  ['code_sha256 = "x"', "tags", []],
  ["code_sha256 = null", "s3_key, s3_object_version", []],
  ["", "s3_key, s3_object_version", []],
])("%s with ignore_changes on %s", async (argument, ignored, expected) => {
  const main = `resource "aws_lambda_function" "f" {\n${argument}\nlifecycle { ignore_changes = [${ignored}] }\n}`;
  expect(await found([change(F, "no-op", { s3_key: "api.zip" })], { files: { "main.tf": main } })).toEqual(expected);
});

test("a deferred read is no finding if nothing that exists reads it, or if it needs the update", async () => {
  const files = {
    "main.tf": `
resource "aws_lambda_function" "f" {}
data "aws_iam_policy_document" "d" { policy_id = aws_lambda_function.f.arn }
data "aws_lambda_invocation" "d" { function_name = aws_lambda_function.f.id }
resource "aws_iam_policy" "p" { policy = data.aws_iam_policy_document.d.json }
resource "terraform_data" "t" { input = data.aws_lambda_invocation.d.json }`,
  };
  const read = (type) =>
    change(`data.${type}.d`, "read", {}, { reason: "read_because_dependency_pending", after_unknown: { json: true } });
  const changes = (action) => [
    ...[change(F, "update"), read("aws_iam_policy_document"), read("aws_lambda_invocation")],
    change("aws_iam_policy.p", action, {}, { after_unknown: { policy: true } }),
    change("terraform_data.t", "update", {}, { after_unknown: { input: true } }),
  ];
  expect(await found(changes("create"), { files })).toEqual([]);
  expect(await found(changes("update"), { files })).toEqual(["deferred-read warning"]);
});
