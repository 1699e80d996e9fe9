import { describe, expect, test } from "vitest";
import { archive, block, CODE, lambda, migrate, provisioner, variables } from "./helpers.ts";

const PYTHON = { runtime: "python3.12", handler: "app.handler" };
const API = { "api/app.py": CODE };
const NO_DIR = { source_dir: undefined };

describe("an archive's arguments", () => {
  test("a folder, with the settings of its function", async () => {
    const { packages } = await migrate({
      ...API,
      "main.tf": archive("api") + lambda("api", { architectures: '["arm64"]' }),
    });
    expect(packages).toEqual({ api: { source: "api", architecture: "arm64", ...PYTHON } });
  });

  test("excludes keep their meaning: anchored, and with braces spelled out", async () => {
    const excludes = '["*.md", "**/*.pyc", "tests/**", "a.{x,y}", "docs/", "./b", "!c"]';
    const { packages, notes } = await migrate({ ...API, "main.tf": archive("api", { excludes }) + lambda("api") });
    expect(packages.api.exclude).toEqual(["/*.md", "**/*.pyc", "/tests/**", "/a.x", "/a.y", "/!c"]);
    expect(notes).toEqual([expect.stringContaining('"docs/" matches nothing'), expect.stringContaining('"./b"')]);
  });

  test("a zip inside its own source is excluded, and the default exclusions are listed", async () => {
    const main = archive("api", { output_path: '"api/out[1].zip"' }) + lambda("api");
    const { packages, notes } = await migrate({ ...API, "api/.env": "", "api/x/__pycache__/a": "", "main.tf": main });
    expect(packages.api.exclude).toEqual(["/out\\[1\\].zip"]);
    expect(notes).toContain('main.tf:3: the package leaves out ".env", "x/__pycache__"');
  });

  test.each([
    ['"0755"', 0o644, ["*"]],
    ['"0666"', 0o755, ["!*"]],
    ['"0666"', 0o644, undefined],
    [undefined, 0o755, undefined],
  ])("output_file_mode %s, with a file of mode %d", async (output_file_mode, mode, executable) => {
    const main = archive("api", { output_file_mode }) + lambda("api");
    const { packages } = await migrate({ "api/app.py": { content: CODE, mode }, "main.tf": main });
    expect(packages.api.executable).toEqual(executable);
  });

  test("exclude_symlink_directories names today's links", async () => {
    const main = archive("api", { exclude_symlink_directories: true }) + lambda("api");
    const { packages } = await migrate({ ...API, "lib/a.py": "", "api/lib": { link: "../lib" }, "main.tf": main });
    expect(packages.api.exclude).toEqual(["/lib"]);
  });

  test("source blocks name their files, and hold only literal text", async () => {
    const sources =
      block("source", { content: 'file("${path.module}/api/app.py")', filename: '"app.py"' }) +
      block("source", { content: '"a: $${b}\\n"', filename: '"conf/a.yaml"' });
    const { packages } = await migrate({ ...API, "main.tf": archive("api", NO_DIR, sources) + lambda("api") });
    expect(packages.api.source).toEqual([
      { from: "api/app.py", to: "app.py" },
      { content: "a: ${b}\n", to: "conf/a.yaml" },
    ]);
  });

  test("a variable's value is never copied into the config", async () => {
    const inline = { ...NO_DIR, source_content: "local.code", source_content_filename: '"app.py"' };
    const { project, remaining } = await migrate({
      "main.tf":
        archive("api", inline) + lambda("api") + variables("key") + block("locals", { code: '"k=${var.key}"' }),
      "terraform.tfvars": 'key = "hunter2"\n',
    });
    expect(remaining).toEqual(["main.tf:4: source_content is made from var.key"]);
    expect(project.read("lambda-ship.yaml")).not.toContain("hunter2");
  });

  test("a layer keeps its paths", async () => {
    const layer = { filename: "data.archive_file.deps.output_path", compatible_runtimes: '["python3.12"]' };
    const main = archive("deps") + block('resource "aws_lambda_layer_version" "deps"', layer);
    const { packages, notes } = await migrate({ "deps/python/lib.py": "", "main.tf": main });
    expect(packages).toEqual({ deps: { source: "deps", runtime: "python3.12" } });
    expect(notes).toEqual([expect.stringContaining("publishes a new version of this layer")]);
  });

  test("a handler that matches no file is reported, and not imported", async () => {
    const { packages, notes } = await migrate({
      ...API,
      "main.tf": archive("api") + lambda("api", { handler: '"x.run"' }),
    });
    expect(packages.api).toEqual({ source: "api", runtime: "python3.12" });
    expect(notes).toEqual([expect.stringMatching(/^main.tf:11: the handler "x.run" matches no file/)]);
  });
});

describe("resolving", () => {
  const fromVariable = archive("api", { source_dir: "var.dir" }) + lambda("api");
  const withDefault = fromVariable + block('variable "dir"', { default: '"api"' });

  test("tfvars that Terraform loads win over a default", async () => {
    const files = { ...API, "v2/app.py": CODE, "main.tf": withDefault, "a.auto.tfvars.json": '{"dir": "v2"}' };
    const { packages, notes } = await migrate(files);
    expect(packages.api.source).toBe("v2");
    expect(notes).toEqual([expect.stringContaining('var.dir = "v2", so a new validation')]);
  });

  test.each([
    [{ "main.tf": fromVariable + variables("dir") }, /^main.tf:3: .*var.dir has no default/],
    [{ "main.tf": withDefault, "envs/prod.tfvars": 'dir = "v2"' }, /prod.tfvars sets var.dir/],
    [{ "main.tf": withDefault, "override.tf": 'variable "dir" { default = "v2" }' }, /override.tf/],
    [
      { "main.tf": archive("api", { source_dir: "local.a" }) + lambda("api") + block("locals", { a: "local.a" }) },
      /itself/,
    ],
    [
      {
        "main.tf":
          archive("api", { source_dir: '"dist"', count: 0 }) +
          lambda("api", { count: 0 }, { from: "data.archive_file.api[0]" }),
      },
      /turned off, and .*dist" does not exist/,
    ],
    [{ "main.tf": archive("api", { type: '"tar.gz"' }) + lambda("api") }, /^main.tf:2: Lambda takes only a zip/],
  ])("what cannot be resolved stays, with its place and reason: %#", async (files, reason) => {
    const { packages, remaining, main } = await migrate({ ...API, ...files });
    expect(remaining).toEqual([expect.stringMatching(reason)]);
    expect(packages).toEqual({});
    expect(main).toBe(files["main.tf"]);
  });

  test("a variable without a default has the value that all other tfvars files agree on", async () => {
    const files = { ...API, "main.tf": fromVariable + variables("dir"), "env/a.tfvars": 'dir = "api"' };
    expect((await migrate({ ...files, "env/b.tfvars": 'dir = "api"' })).packages.api.source).toBe("api");
    expect((await migrate({ ...files, "env/b.tfvars": 'dir = "v2"' })).packages).toEqual({});
  });

  test("optional attributes take the defaults of their type", async () => {
    const type = 'map(object({ dir = optional(string, "api") }))';
    const { packages } = await migrate({
      ...API,
      "main.tf":
        block('variable "fns"', { type, default: "{ one = {} }" }) +
        archive("api", { source_dir: 'try(var.fns.one.dir, "wrong")' }) +
        lambda("api"),
    });
    expect(packages.api.source).toBe("api");
  });

  test("functions that share a source share a package, which keeps what they agree on", async () => {
    const main =
      archive("api") +
      archive("copy", { source_dir: '"./api/"' }) +
      lambda("api") +
      lambda("copy", { handler: '"b.run"' });
    const { packages } = await migrate({ ...API, "api/b.py": "", "main.tf": main });
    expect(packages).toEqual({ api: { source: "api", runtime: "python3.12" } });
  });
});

describe("what Terraform puts into a source", () => {
  const withProvisioner = (command) => archive("api") + lambda("api") + provisioner("deps", command);

  test("a command that names the source, and is neither waited for nor a build, is left to the user", async () => {
    const { packages, remaining, fixes } = await migrate({ ...API, "main.tf": withProvisioner("./lint.sh api") });
    expect(packages).toEqual({});
    expect(remaining).toEqual([expect.stringMatching(/null_resource.deps \(.*main.tf:\d+\).*may change its code/)]);
    expect(fixes[0]).toContain("build: { use: command");
  });

  test("a stray requirements.txt and a provisioner that works elsewhere bring no builder", async () => {
    const main = withProvisioner("pip install -t tools black");
    const { packages } = await migrate({ ...API, "api/requirements.txt": "requests", "main.tf": main });
    expect(packages).toEqual({ api: { source: "api", ...PYTHON } });
  });

  test("another archive's zip in the source stops the import, if it is waited for", async () => {
    const inner = archive("lib", { output_path: '"api/lib.zip"' });
    const main = archive("api", { depends_on: "[data.archive_file.lib]" }) + lambda("api") + inner;
    const { remaining } = await migrate({ ...API, "main.tf": main });
    expect(remaining).toEqual([expect.stringMatching(/data.archive_file.lib .* writes a file into its source/)]);
  });

  test("a local_file in the source stops the import", async () => {
    const generated = block('resource "local_file" "settings"', { filename: '"api/settings.json"', content: '"{}"' });
    const { remaining } = await migrate({ ...API, "main.tf": archive("api") + lambda("api") + generated });
    expect(remaining).toEqual([expect.stringMatching(/local_file.settings .* writes a file into its source/)]);
  });
});
