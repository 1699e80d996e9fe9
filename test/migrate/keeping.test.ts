import { describe, expect, test } from "vitest";
import { Project } from "../rig/project.ts";
import { namesIn } from "../rig/zip.ts";
import { archive, block, CODE, lambda, migrate, provisioner, runInit } from "./helpers.ts";

describe("files that git ignores", () => {
  test("init keeps those that the code names, and names the rest with a fix that works", async () => {
    const project = new Project({
      "main.tf": archive("api") + lambda("api"),
      ".gitignore": ".lambda-ship/\ngenerated/\nsettings.local.json\nvendored/\ndump.sql\n*.log\n",
      "api/app.py": `import generated.client\nopen("settings.local.json")\n${CODE}`,
      "api/generated/client.py": "import vendored\n",
      "api/vendored/__init__.py": "",
      "api/settings.local.json": "{}",
      "api/dump.sql": "",
      "api/app.log": "",
      "api/env/.gitignore": "*",
      "api/env/pyvenv.cfg": "",
      "api/env/client/tool": "",
    });
    await project.commit();
    const { config, notes } = await runInit(project, { write: true });
    expect(config.packages.api.exclude).toEqual(["!/generated/", "!/settings.local.json", "!/vendored/"]);
    expect(notes.filter((note) => note.includes("no code names"))).toEqual([expect.stringContaining('"dump.sql"')]);

    config.packages.api.exclude.push("/dump.sql");
    await project.configure(config).build();
    expect(await namesIn(project.zip("api"))).toEqual([
      "app.py",
      "generated/client.py",
      "settings.local.json",
      "vendored/__init__.py",
    ]);
  });
});

describe("a provisioner's environment", () => {
  test("reaches its script and what that script loads, and what is seen to be read goes under env", async () => {
    const build = provisioner("build", "cd api && node build.js", { environment: '{ MODE = "small" }' });
    const { project, packages } = await migrate({
      "main.tf":
        build + archive("api", { source_dir: '"api/dist"', depends_on: "[null_resource.build]" }) + lambda("api"),
      "api/region.js": 'module.exports = process.env.SHOP_REGION ?? "nowhere";',
      "api/build.js": `const fs = require("fs");
        const values = [process.env.API_URL ?? "localhost:3000", process.env.MODE, require("./region.js")];
        if (process.env.REGISTRY_TOKEN) console.log("signed in");
        fs.mkdirSync("dist", { recursive: true });
        fs.writeFileSync("dist/app.py", ${JSON.stringify(CODE)} + "# " + values);`,
    });
    expect(packages.api.build).toMatchObject({ env: ["API_URL"], passEnv: ["*"] });
    await project.json(["build"], { env: { API_URL: "https://shop.example", SHOP_REGION: "north" } });
    expect(project.read("api/dist/app.py")).toContain("# https://shop.example,small,north");
  });
});

describe("what others may use", () => {
  const upload = block('resource "aws_s3_object" "api"', {
    bucket: '"code"',
    key: '"api.zip"',
    source: "data.archive_file.api.output_path",
  });
  const fromS3 = lambda("api", {
    filename: undefined,
    s3_bucket: "aws_s3_object.api.bucket",
    s3_key: "aws_s3_object.api.key",
  });
  const files = (extra = "") => ({ "main.tf": extra + archive("api") + upload + fromS3, "api/app.py": CODE });

  test("an S3 object is forgotten, and not deleted", async () => {
    const { main, remaining } = await migrate(files(block("terraform", { required_version: '"~> 1.5"' })));
    expect(main).toContain(
      "removed {\n  from = aws_s3_object.api\n\n  lifecycle {\n    destroy = false\n  }\n}\n\nresource",
    );
    expect(remaining).toEqual([]);
  });

  test("a Terraform without removed blocks gets the command", async () => {
    const { main, fixes } = await migrate(files(block("terraform", { required_version: '"~> 1.5.0"' })));
    expect(main).not.toContain("removed");
    expect(fixes).toEqual([expect.stringContaining("terraform state rm aws_s3_object.api")]);
  });

  const layer = (settings = {}) =>
    archive("deps") +
    block('resource "aws_lambda_layer_version" "deps"', {
      layer_name: '"deps"',
      filename: "data.archive_file.deps.output_path",
      ...settings,
    });
  const arn = "aws_lambda_layer_version.deps.arn";

  test.each([
    [
      "aws_lambda_layer_version_permission.all",
      block('resource "aws_lambda_layer_version_permission" "all"', { layer_name: arn }),
    ],
    ["output.arn", block('output "arn"', { value: arn })],
    [
      "aws_ssm_parameter.arn",
      block("locals", { other: "1", arn }) + block('resource "aws_ssm_parameter" "arn"', { value: "local.arn" }),
    ],
  ])("a layer that %s offers is rewritten only once its versions are kept", async (publisher, offer) => {
    const { project, main, remaining, fixes } = await migrate({ "main.tf": layer() + offer, "deps/python/dep.py": "" });
    expect(main).toContain("data.archive_file.deps.output_path");
    expect(remaining).toEqual([expect.stringContaining(`${publisher} offers to others`)]);
    expect(fixes[0]).toContain("terraform state rm aws_lambda_layer_version.deps");

    project.write({ "main.tf": layer({ skip_destroy: "true" }) + offer });
    expect((await runInit(project, { write: true })).remaining).toEqual([]);
    expect(project.read("main.tf")).toContain("var.lambda_artifacts");
  });

  test("a module's output offers a layer only if it leaves the root module", async () => {
    const inner = { "layer/main.tf": layer() + block('output "arn"', { value: arn }), "layer/deps/python/dep.py": "" };
    const call = block('module "layer"', { source: '"./layer"' });
    const options = { terraform: ["."] };
    expect((await migrate({ ...inner, "main.tf": call }, options)).remaining).toEqual([]);
    const offered = await migrate(
      { ...inner, "main.tf": call + block('output "shared"', { value: "module.layer.arn" }) },
      options,
    );
    expect(offered.fixes).toEqual([expect.stringContaining("module.layer.aws_lambda_layer_version.deps")]);
  });
});
