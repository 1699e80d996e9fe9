// Ordinary projects that `init` must get right without help.

import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { Project } from "../rig/project.ts";
import { unzip } from "../rig/zip.ts";
import { archive, block, CODE, lambda, migrate, provisioner, runInit, snapshot, variables } from "./helpers.ts";

const NODE = { runtime: '"nodejs22.x"', handler: '"index.handler"' };
const JS = "exports.handler = async () => 1;\n";
const UNLINKED = { filename: undefined, source_code_hash: undefined };
const COMMUNITY = '"terraform-aws-modules/lambda/aws"';
const sources = (...dirs) => Object.fromEntries(dirs.map((dir) => [`${dir}/app.py`, `${CODE}# ${dir}\n`]));
const fromZip = (path, more = {}) => lambda("job", { filename: path, source_code_hash: undefined, ...more });
const zipping = (source, more = {}) => archive("job", { source_dir: `"${source}"`, ...more });
const afterScript = (command, source, values, settings) =>
  provisioner("make", command, settings) +
  zipping(source, { depends_on: "[null_resource.make]" }) +
  lambda("job", values);
const filesOf = async (project, name = "job") => {
  const { packages } = await project.build();
  const dir = parse(project.read("lambda-ship.yaml")).terraform?.dir ?? ".";
  return snapshot({ dir: await unzip(project.path(dir, packages[name].artifact.filename)) });
};
const nextStep = async (project) => /^Next: (.*)/m.exec((await project.ship(["init", "--write"])).stdout)[1];

describe("names", () => {
  const within = (...names) =>
    variables("src") +
    names.map((name) => archive(name, { source_dir: `"\${var.src}/${name}"` }) + lambda(name)).join("");
  const call = (name, src) => block(`module "${name}"`, { source: '"./app"', src: `"${src}"` });

  test("archives in one module have their own, and the module gets the variable as it is", async () => {
    const files = { ...sources("src/common", "src/orders", "src/api"), "src/x/y": "" };
    const { packages, main } = await migrate({
      ...files,
      "app/main.tf": within("common", "orders", "api"),
      "main.tf": call("app", "src"),
    });
    expect(Object.keys(packages)).toEqual(["api", "common", "orders"]);
    expect(main).toContain("lambda_artifacts = var.lambda_artifacts\n");
  });

  test("two calls of such a module get both words", async () => {
    const files = { ...sources("x/a", "x/b", "y/a", "y/b"), "app/main.tf": within("a", "b") };
    const { packages } = await migrate({ ...files, "main.tf": call("shop", "x") + call("blog", "y") });
    expect(Object.keys(packages)).toEqual(["blog-a", "blog-b", "shop-a", "shop-b"]);
  });

  test("the same label in two root modules is told apart by their folders", async () => {
    const root = archive("api") + lambda("api");
    const { packages } = await migrate({
      ...sources("dev/api", "prod/api"),
      "dev/main.tf": root,
      "prod/main.tf": root,
    });
    expect(Object.keys(packages)).toEqual(["api-dev", "api-prod"]);
  });

  test("the name in a fix still counts once its rivals are migrated", async () => {
    const module = within("a") + variables("other") + archive("b", { source_dir: "var.other" }) + lambda("b");
    const main = variables("unset") + call("app", "src").replace("}", "  other = var.unset\n}");
    const { project, fixes } = await migrate({ ...sources("src/a", "src/b"), "app/main.tf": module, "main.tf": main });
    const entry = fixes[0].replace(/.*run init again: /, "").replace("<path>", "src/b");
    project.write({ "lambda-ship.yaml": `${project.read("lambda-ship.yaml")}  ${entry}\n` });
    expect((await runInit(project, { write: true })).remaining).toEqual([]);
  });
});

test.each([
  ["before the first commit", (project) => project.exec("git", ["init", "-q"])],
  [
    "for a folder that is not committed yet",
    (project) => project.exec("sh", ["-c", "git init -q && git commit -q --allow-empty -m x"]),
  ],
  ["after a commit", (project) => project.commit()],
])("pip install -t into the function's folder gives the python builder %s", async (_, prepare) => {
  const main = afterScript("pip install -r fn/requirements.txt -t fn", "fn");
  const project = new Project({ ...sources("fn"), "fn/requirements.txt": "six==1.16.0\n", "main.tf": main });
  await prepare(project);
  const { source, handler, build } = (await runInit(project)).config.packages.job;
  expect([source, handler, build.use ?? build]).toEqual(["fn", "app.handler", "python"]);
});

describe("paths and commands", () => {
  const community = (commands, more) =>
    block('module "job"', { source: COMMUNITY, ...more, source_path: `[{ commands = ${JSON.stringify(commands)} }]` });

  test("the community module's :zip follows a cd", async () => {
    const { project } = await migrate({
      ...sources("fn"),
      "main.tf": community(["cd fn", "mkdir -p out", "cp app.py out", ":zip out"]),
    });
    expect(Object.keys(await filesOf(project))).toEqual(["app.py"]);
  });

  test.each([
    [":zip fn/out", "fn/out"],
    [":zip", undefined],
  ])("in an old version, which did not, %s takes %s", async (zip, output) => {
    const { packages } = await migrate({
      ...sources("fn"),
      "main.tf": community(["cd fn", "make", zip], { version: '"~> 2.0"' }),
    });
    expect(packages.job?.build.output).toBe(output);
  });

  test("regex() in a zip's path", async () => {
    const { packages } = await migrate({ "main.tf": fromZip('"dist/${regex("[^/]+$", "fn/api")}.zip"') });
    expect(packages.job.archive).toBe("dist/api.zip");
  });

  test.each([
    ["bare", "mkdir -p PATH/out && cat PATH/../fn/app.py > PATH/out/app.py"],
    ["in double quotes", 'mkdir -p "PATH/out" && cat "SOURCE/app.py" > "PATH/out/app.py"'],
    ["in single quotes, after a comment", "# it's staged\nmkdir -p 'PATH/out' && cat 'SOURCE/app.py' > out/app.py"],
  ])("an absolute path in a command, %s, works in another checkout", async (_, template) => {
    const command = template.replaceAll("PATH", "${abspath(path.module)}").replace("SOURCE", "${abspath(local.fn)}");
    const main = block("locals", { fn: '"../fn"' }) + afterScript(command, "out");
    const { project } = await migrate({ ...sources("fn"), "infra/main.tf": main });
    expect(project.read("lambda-ship.yaml")).not.toContain(project.dir);
    const elsewhere = project.checkout(project.path("../with space")).write({ "fn/app.py": "handler = 2\n" });
    expect(await filesOf(elsewhere)).toEqual({ "app.py": "handler = 2\n" });
  });

  test.each([
    [["package"], "package"],
    [["infra/package"], "infra/package"],
    [["package", "infra/package"], undefined],
    [[], undefined],
  ])("path.cwd, where %j exist, is %s", async (dirs, source) => {
    const { packages, remaining } = await migrate({
      ...sources(...dirs),
      "infra/main.tf": zipping("${path.cwd}/package") + lambda("job"),
    });
    expect([packages.job?.source, remaining]).toEqual([
      source,
      source ? [] : [expect.stringContaining("path.cwd is the folder")],
    ]);
  });

  test("path.cwd is where the Makefile starts Terraform, if the code is not there yet", async () => {
    const files = {
      Makefile: "plan:\n\tterraform -chdir=./infra plan\n",
      "infra/main.tf": zipping("${path.cwd}/package") + lambda("job"),
    };
    expect((await migrate(files)).packages.job.source).toBe("package");
  });

  test.each([
    ["Makefile", "cp -r src out/job", "out/job"],
    ["infra/build.sh", "cp -r ../src ./out/job", "infra/out/job"],
    ["Makefile", "cd infra && cp -r ../src out/job", undefined],
    ["Makefile", "cp -r src out/other", undefined],
  ])("path.cwd is where %s makes the code with `%s`", async (script, line, source) => {
    const files = { [script]: `${line}\n`, "infra/main.tf": zipping("${path.cwd}/out/job") + lambda("job") };
    expect((await migrate(files)).packages.job?.source).toBe(source);
  });

  test.each([
    [{ runtime: "var.unset" }, "--python-version 3.11", { runtime: "python3.11" }],
    [{ runtime: '""' }, "--python-version=313", { runtime: "python3.13" }],
    [{}, "--python-version 3.11 --platform manylinux2014_aarch64", { runtime: "python3.12" }],
    [
      { architectures: "var.unset" },
      "--platform manylinux2014_aarch64",
      { runtime: "python3.12", architecture: "arm64" },
    ],
    [{ runtime: "var.unset" }, "", {}],
  ])("what a function with %j does not show comes from pip's `%s`", async (values, flags, expected) => {
    const { packages } = await migrate({
      ...sources("fn"),
      "fn/requirements.txt": "",
      "main.tf": variables("unset") + afterScript(`pip install ${flags} -r fn/requirements.txt -t fn`, "fn", values),
    });
    const { runtime, architecture, build } = packages.job;
    expect({ runtime, architecture, use: build.use ?? build }).toEqual({ use: "python", ...expected });
  });

  test("a fallback for a zip that is not built yet is not taken for the code", async () => {
    const choice = block("locals", {
      zip: 'fileexists("dist/job.zip") ? "dist/job.zip" : data.archive_file.job.output_path',
    });
    const { packages } = await migrate({
      ...sources("first"),
      "main.tf": choice + zipping("first") + fromZip("local.zip"),
    });
    expect(packages).toMatchObject({ job: { archive: "dist/job.zip" } });
    const { main } = await migrate({ "main.tf": fromZip('fileexists("job.zip") ? "job.zip" : "first.zip"') });
    expect(main).not.toContain("fileexists");
  });

  test("a module's test of whether it was given a zip goes with the archive", async () => {
    const module = block('variable "zip"', { default: null }) + fromZip("var.zip != null ? var.zip : null");
    const call = block('module "job"', { source: '"./fn"', zip: "data.archive_file.job.output_path" });
    const { remaining, main, project } = await migrate({
      ...sources("src"),
      "fn/main.tf": module,
      "main.tf": zipping("src") + call,
    });
    expect([remaining, /archive_file|var\.zip/.test(main + project.read("fn/main.tf"))]).toEqual([[], false]);
  });

  test.each([
    [CODE, [{ from: "app.py", to: "app.py" }]],
    ['table = "${table}"', []],
  ])("a template_file is its file, unless it has something to fill in: %#", async (text, expected) => {
    const inline = block("source", { content: "data.template_file.app.rendered", filename: '"app.py"' });
    const main =
      block('data "template_file" "app"', { template: 'file("app.py")' }) +
      archive("job", { source_dir: undefined }, inline) +
      lambda("job");
    expect(
      Object.values((await migrate({ "app.py": text, "main.tf": main })).packages).map(({ source }) => source),
    ).toEqual(expected);
  });

  test("a reference with the resource. prefix is followed", async () => {
    const upload = block('resource "aws_s3_object" "o"', {
      bucket: '"b"',
      key: '"k"',
      source: "data.archive_file.job.output_path",
    });
    const job = lambda("job", {
      ...UNLINKED,
      s3_key: "resource.aws_s3_object.o.key",
      depends_on: "[resource.aws_s3_object.o]",
    });
    const loop = block('output "keys"', { value: "[for resource in [{ a = { b = 1 } }] : resource.a.b]" });
    const { main, packages } = await migrate({ ...sources("src"), "main.tf": zipping("src") + upload + job + loop });
    expect([packages.job.source, /archive_file|resource\.aws/.test(main)]).toEqual(["src", false]);
  });

  test("a path that only an example file gives is taken, with a validation", async () => {
    const files = {
      "terraform.tfvars.example": 'zip_path = "../job.zip"',
      "main.tf": variables("zip_path") + fromZip("var.zip_path"),
    };
    const { packages, main } = await migrate(files);
    expect([packages.job.archive, main]).toEqual([
      "../job.zip",
      expect.stringContaining('var.zip_path == "../job.zip"'),
    ]);
  });
});

describe("code that the project's own script makes", () => {
  const copy = "mkdir -p dist && cp src/index.js dist";
  const APP = { "app/src/index.js": JS, "app/package.json": JSON.stringify({ scripts: { build: copy } }) };
  const offersIn = async (project) => (await project.json(["init", "--write"])).notes[0].fix;
  const runUpToBuild = (project, step) => project.exec("sh", ["-c", step.replace(/ && lambda-ship build.*/, "")]);

  test.each([
    ["a package.json", APP, "(cd app && npm run build)"],
    [
      "a Makefile",
      { "app/src/index.js": JS, "app/Makefile": `clean:\n\trm -r dist\nstage:\n\t${copy}\n` },
      "(cd app && make stage)",
    ],
    [
      "a shell script",
      { "app/src/index.js": JS, "scripts/stage.sh": "mkdir -p app/dist\ncp app/src/* app/dist\n" },
      "bash scripts/stage.sh",
    ],
  ])("the next step starts with %s, and works", async (_, files, command) => {
    const project = new Project({ ...files, "main.tf": zipping("app/dist") + lambda("job", NODE) });
    const step = await nextStep(project);
    expect(step).toBe(`${command} && lambda-ship build && terraform init && terraform plan`);
    await runUpToBuild(project, step);
    expect(await filesOf(project)).toEqual({ "index.js": JS });
    expect(await nextStep(project)).toMatch(/^lambda-ship build/);
  });

  test.each([
    [{ "deploy.sh": "zip job.zip app.py\nterraform apply\n" }, "see deploy.sh"],
    [{ Makefile: "up:\n\taws s3 ls\njob: up\n\tzip job.zip app.py\n" }, "see Makefile"],
    [{ ".github/workflows/ci.yml": "run: zip job.zip app.py\n" }, "see .github/workflows/ci.yml"],
    [{}, "as you did for Terraform"],
  ])("one that also deploys, or is a pipeline's, is only named: %#", async (files, hint) => {
    const project = new Project({ ...files, "main.tf": fromZip('"job.zip"') });
    await project.commit();
    expect(await nextStep(project)).toContain(`create job.zip (${hint}), then lambda-ship build`);
  });

  test.each([
    ["before", /give the package (before: .*?);/, "source: app/dist, runtime: nodejs22.x, "],
    ["the builder", /change the package to \{ (.*) \}/, "runtime: nodejs22.x, handler: index.handler, "],
  ])("the offer of %s builds in a fresh clone", async (_, offer, rest) => {
    const project = new Project({ ...APP, "main.tf": zipping("app/dist") + lambda("job", NODE) });
    const [, keys] = offer.exec(await offersIn(project));
    project.write({ "lambda-ship.yaml": `packages:\n  job: { ${rest}${keys} }\n` });
    expect(await nextStep(project)).toMatch(/^lambda-ship build/);
    expect(Object.keys(await filesOf(project))).toContain("index.js");
  });

  test.each([
    [{ "app/lambda/api/index.js": JS }, "{ source: app/lambda/api }"],
    [{ "app/functions/api/index.ts": JS }, "{ source: app/functions/api, build: node }"],
    [{ "app/lambda/other/index.js": JS }, "source: <path>"],
  ])("the offer is the folder with the handler and the zip's name, not another program's: %#", async (files, offer) => {
    const other = { "app/package.json": "{}", "app/index.js": JS };
    expect(
      await offersIn(new Project({ ...files, ...other, "main.tf": fromZip('"app/lambda/api.zip"', NODE) })),
    ).toContain(offer);
  });

  test("a handler that is compiled into the source is made before each build; without a script it remains", async () => {
    const main = zipping("app") + lambda("job", { ...NODE, handler: '"dist/index.handler"' });
    const project = new Project({ ...APP, ".gitignore": "dist\n", "main.tf": main });
    await project.commit();
    await project.json(["init", "--write"]);
    expect(await filesOf(project)).toHaveProperty(["dist/index.js"]);
    const { remaining } = await migrate({ ...APP, "app/package.json": "{}", "main.tf": main });
    expect(remaining).toEqual([expect.stringContaining("not there until it is compiled")]);
  });
});

describe("a key that is added to a migrated for_each", () => {
  const each = (source) =>
    archive("fn", { for_each: "local.all", source_dir: source }) +
    lambda("fn", { for_each: "local.all", handler: "each.value.handler" }, { from: "data.archive_file.fn[each.key]" });
  const generic = variables("dir") + archive("this", { source_dir: "var.dir" }) + lambda("this");
  const all = (...keys) => ({
    "all.tf": block("locals", {
      all: `{ ${keys.map((key) => `"${key}" = { dir = "src/${key.at(-1)}", handler = "app.${key.at(-1)}" }`).join(", ")} }`,
    }),
  });
  const grow = async (files, keys, more = sources("src/c")) => {
    const { project } = await migrate({ ...sources("src/a", "src/b"), ...all(...keys.slice(0, 2)), ...files });
    return runInit(project.write({ ...all(...keys), ...more }), { write: true });
  };

  test.each([
    ["by its key", { "main.tf": each('"src/${each.key}"') }, ["a", "b", "c"], "c", "app.c"],
    ["by its value", { "main.tf": each("each.value.dir") }, ["x_a", "y_b", "z_c"], "z_c", "app.c"],
    ["through a table", { "main.tf": each("each.value.dir") }, ["GET /a", "GET /b", "GET /c"], "GET-c", "app.c"],
    [
      "in a module",
      {
        "fn/main.tf": generic,
        "main.tf": block('module "fn"', { source: '"./fn"', for_each: "local.all", dir: '"src/${each.key}"' }),
      },
      ["a", "b", "c"],
      "c",
      "app.handler",
    ],
  ])("gets a package like the others: %s", async (_, files, keys, name, handler) => {
    const { config, remaining, project } = await grow(files, keys);
    expect([remaining, config.packages[name]]).toEqual([[], { source: "src/c", runtime: "python3.12", handler }]);
    const again = await project.json(["init", "--write"]);
    expect([again.files, again.functions[0].reason]).toEqual([[], expect.stringContaining(name)]);
  });

  test("remains if its code is not where the others' is, until the package in the fix is added", async () => {
    const { remaining, fixes, project } = await grow(
      { "main.tf": each('"src/${each.key}"') },
      ["a", "b", "c"],
      sources("new"),
    );
    expect(remaining).toEqual([expect.stringContaining('no package for the key "c"')]);
    const entry = fixes[0].replace(/.*run init again: /, "").replace("<path>", "new");
    project.write({ "lambda-ship.yaml": `${project.read("lambda-ship.yaml")}  ${entry}\n` });
    expect((await runInit(project)).remaining).toEqual([]);
  });
});

describe("dependencies that a pipeline installs into the folder", () => {
  const MS = '{ "dependencies": { "ms": "2" } }';
  const LAYER =
    zipping("src") +
    block('resource "aws_lambda_layer_version" "job"', {
      filename: "data.archive_file.job.output_path",
      compatible_runtimes: '["nodejs22.x"]',
    });
  const job = (values) => zipping("src") + lambda("job", values);
  const UNBUNDLED = { use: "node", bundle: false };
  const USES_MS = { "src/package.json": MS, "src/index.js": 'require("ms");' };
  const USES_YAML = { "src/requirements.txt": "PyYAML==6.0\n", "src/app.py": `import yaml\n${CODE}` };

  test.each([
    [
      "a layer's package.json",
      LAYER,
      { "src/nodejs/package.json": MS, "src/nodejs/package-lock.json": "{}" },
      { source: "src/nodejs", build: UNBUNDLED, layer: true },
    ],
    [
      "one without a lockfile",
      LAYER,
      { "src/nodejs/package.json": MS },
      { source: "src/nodejs", build: { use: "command", output: ".." } },
    ],
    [
      "a layer's requirements",
      LAYER.replace("nodejs22.x", "python3.12"),
      { "src/python/requirements.txt": "idna\n" },
      { source: "src/python/requirements.txt", layer: true },
    ],
    ["a function's package.json", job(NODE), { ...USES_MS, "src/yarn.lock": "" }, { source: "src", build: UNBUNDLED }],
    ["a function's requirements", job(), USES_YAML, { source: "src", build: expect.anything() }],
    [
      "a Gemfile",
      job({ runtime: '"ruby3.3"' }),
      { "src/app.rb": "", "src/Gemfile": 'gem "rack"\n' },
      { build: { run: expect.stringContaining("bundle install") } },
    ],
  ])("%s gets a builder", async (_, main, files, entry) => {
    expect((await migrate({ ...files, "main.tf": main })).packages.job).toMatchObject(entry);
  });

  test.each([
    ["that the runtime has", job(), { "src/requirements.txt": "boto3\n", "src/app.py": `import boto3\n${CODE}` }],
    ["that only tests import", job(), { ...USES_YAML, "src/app.py": CODE, "src/tests/test_app.py": "import yaml\n" }],
    ["that a layer may bring", job({ layers: '["arn"]' }), USES_YAML],
    ["that are committed", job(NODE), { ...USES_MS, "src/node_modules/ms/index.js": "" }],
    ["of which the source has a copy", job(), { ...USES_YAML, "src/yaml/__init__.py": "" }],
  ])("those %s get none", async (_, main, files) => {
    const { source, build } = (await migrate({ ...files, "main.tf": main })).packages.job;
    expect([source, build]).toEqual(["src", undefined]);
  });

  test("a layer that no builder can fill remains", async () => {
    const { remaining } = await migrate({ "src/Gemfile": 'gem "rack"\n', "main.tf": LAYER });
    expect(remaining).toEqual([expect.stringContaining("lists rack, which nothing in Terraform installs")]);
  });
});

test("a variable that decides the code and other things too remains, until a file sets it", async () => {
  const main =
    block('variable "env"', { default: '"local"' }) +
    zipping("src/${var.env}") +
    lambda("job", { function_name: '"job-${var.env}"' });
  const { project, remaining, fixes } = await migrate({ ...sources("src/local"), "main.tf": main });
  expect([project.read("main.tf"), remaining, fixes]).toEqual([
    main,
    [expect.stringContaining("var.env, which also decides the function_name of aws_lambda_function.job")],
    [expect.stringContaining("set env in terraform.tfvars")],
  ]);
  await runInit(project.write({ "terraform.tfvars": 'env = "local"' }), { write: true });
  expect(Object.keys(await filesOf(project))).toEqual(["app.py"]);
});

test("beside a pipeline that updates the code itself, a committed zip remains, and a source gets a note", async () => {
  const project = new Project({
    ...sources("api"),
    ".github/workflows/deploy.yml": "run: aws lambda update-function-code\n",
    "job.zip": "",
    "main.tf": fromZip('"job.zip"') + archive("api") + lambda("api"),
  });
  await project.commit();
  const { remaining, notes, config } = await runInit(project);
  expect([Object.keys(config.packages), remaining, notes]).toEqual([
    ["api"],
    [expect.stringContaining("would put this committed zip over that")],
    [expect.stringMatching(/^.github\/workflows\/deploy.yml:1: it updates functions' code/)],
  ]);
});

test.each([
  ["no default", variables("zip_path"), '-var="zip_path=dist/job.zip"', "dist/job.zip"],
  ["no default", variables("zip_path"), "TF_VAR_zip_path: $OUT/job.zip", undefined],
  [
    "another default",
    block('variable "zip_path"', { default: '"job.zip"' }),
    "-var 'zip_path=dist/job.zip'",
    undefined,
  ],
])("a zip's path with %s, that a pipeline sets: %#", async (_, variable, line, expected) => {
  const { packages, remaining } = await migrate({
    ".gitlab-ci.yml": line,
    "main.tf": variable + fromZip("var.zip_path"),
  });
  expect([packages.job?.archive, remaining]).toEqual([
    expected,
    expected ? [] : [expect.stringContaining(".gitlab-ci.yml sets var.zip_path")],
  ]);
});

test("a variable that names the function and its file is no environment", async () => {
  const main =
    block('variable "function_name"', { default: '"job"' }) +
    zipping("${var.function_name}") +
    lambda("job", { function_name: "var.function_name" });
  expect((await migrate({ ...sources("job"), "main.tf": main })).main).toContain('var.function_name == "job"');
});

test("so does a committed zip beside a script that deploys the real code, until its package is added", async () => {
  const files = { ...sources("job"), "job/Justfile": "deploy:\n\tcargo lambda deploy\n", "first.zip": "" };
  const project = new Project({ ...files, "main.tf": fromZip('"first.zip"') });
  await project.commit();
  const { remaining, fixes } = await runInit(project);
  expect(remaining).toEqual([expect.stringContaining("Justfile updates functions' code itself")]);
  const entry = fixes[0].replace(/.*run init again: /, "").replace("<path>", "job");
  expect(
    (await runInit(project.write({ "lambda-ship.yaml": `packages:\n  ${entry}\n` }), { write: true })).remaining,
  ).toEqual([]);
  expect(await filesOf(project)).toHaveProperty(["app.py"]);
});

describe("a script that deploys the same source", () => {
  const UPDATE = "aws lambda update-function-code --function-name job --zip-file fileb://job.zip\n";
  const beside = (files) => migrate({ ...sources("fn"), ...files, "main.tf": zipping("fn") + lambda("job") });

  test.each([
    ["deploy.sh", "cp -r fn/. shared out\n"],
    ["ops/Makefile", "deploy:\n\t@sed 's/a/b/' ../fn/app.py > out/app.py\n"],
    ["fn/push.sh", "pip3 install six -t .\n"],
    [".github/workflows/deploy.yml", "- run: cp -r shared fn\n"],
  ])("is not overwritten if %s packs more", async (path, steps) => {
    const { packages, remaining, main } = await beside({ [path]: steps + UPDATE });
    expect([packages, remaining]).toEqual([{}, [expect.stringContaining("without the files that it adds or edits")]]);
    expect(main).toContain("archive_file");
  });

  test("nor where the package would install its dependencies", async () => {
    const { packages, remaining } = await migrate({
      "fn/index.js": `require("ulid");\n${JS}`,
      "fn/package.json": '{ "dependencies": { "ulid": "2" } }',
      "deploy.sh": `cp -r fn/. shared out\n${UPDATE}`,
      "main.tf": zipping("fn") + lambda("job", NODE),
    });
    expect([packages, remaining]).toEqual([{}, [expect.stringContaining("without the files that it adds or edits")]]);
  });

  test.each([
    `cd fn && zip -r ../job.zip .\n${UPDATE}cp job.zip backup\n`,
    `pip install pytest\naws s3 cp fn s3://backup\n${UPDATE}`,
    `cp -r other out\n${UPDATE}`,
  ])("gets a note if it does not: %#", async (script) => {
    const { remaining, notes } = await beside({ "deploy.sh": script });
    expect([remaining, notes]).toEqual([[], [expect.stringMatching(/^deploy.sh:1: it updates functions' code/)]]);
  });
});

test.each(["fn/app.py", "fn"])("%s is no zip, and the printed package builds", async (path) => {
  const { project, remaining, fixes } = await migrate({ ...sources("fn"), "main.tf": fromZip(`"${path}"`) });
  expect(remaining).toEqual([expect.stringContaining("is not a zip")]);
  project.write({ "lambda-ship.yaml": `packages:\n  ${fixes[0].replace(/.*run init again: /, "")}\n` });
  expect((await runInit(project, { write: true })).remaining).toEqual([]);
  expect(await filesOf(project)).toHaveProperty(["app.py"]);
});

test("a null_data_source that only passes the zip's path on goes with the archive", async () => {
  const relay = block('data "null_data_source" "zip"', { inputs: '{ path = "job.zip" }' });
  const job = lambda("job", { filename: "data.null_data_source.zip.outputs.path" });
  const { main, remaining } = await migrate({ ...sources("fn"), "main.tf": zipping("fn") + relay + job });
  expect(remaining).toEqual([]);
  expect(main).toMatch(/^resource "aws_lambda_function"/);
});

test("a command that only reads a list in the source does not build that source", async () => {
  const install = provisioner(
    "layer",
    "pip install --requirement fn/requirements.txt --target layer/python --implementation cp",
  );
  const files = { ...sources("fn"), "fn/requirements.txt": "", "main.tf": install + zipping("fn") + lambda("job") };
  const { packages, main } = await migrate(files);
  expect(packages.job).toEqual({ source: "fn", runtime: "python3.12", handler: "app.handler" });
  expect(main).toContain(install);
});

test("the next step is not a build that would stop for want of a runtime", async () => {
  const main =
    variables("runtime") + afterScript("pip install -r fn/requirements.txt -t fn", "fn", { runtime: "var.runtime" });
  const project = new Project({ ...sources("fn"), "fn/requirements.txt": "six\n", "main.tf": main });
  expect(await nextStep(project)).toMatch(
    /^follow the fix in the note on aws_lambda_function.job, then lambda-ship build/,
  );
});

describe("a program that is compiled before Terraform runs", () => {
  const GO = { "go.mod": "module job\n", "cmd/main.go": "package main\n" };
  const [OLD, PROVIDED] = [{ runtime: '"go1.x"', handler: '"main"' }, { runtime: '"provided.al2023"' }];
  const justIt = archive("job", { source_dir: undefined, source_file: '"cmd/bootstrap"' });

  test.each([
    ["into the zipped folder", zipping("cmd") + lambda("job", OLD), {}, { use: "go", output: "main" }],
    ["beside its source", justIt + lambda("job", PROVIDED), { "cmd/page.html": "" }, "go"],
    ["among other files", zipping("cmd") + lambda("job", PROVIDED), { "cmd/page.html": "" }, undefined],
  ])("%s gets the go builder, or remains", async (_, main, more, build) => {
    const { packages, remaining } = await migrate({ ...GO, ...more, "main.tf": main });
    expect([packages.job?.build, remaining]).toEqual([
      build,
      build ? [] : [expect.stringContaining("until that is compiled")],
    ]);
  });

  test("a zip that a pipeline packs in Maven's folder is not taken for Maven's", async () => {
    const files = { "pom.xml": "", ".gitlab-ci.yml": "(cd target/app && zip -qr ../job.zip .)" };
    const project = new Project({ ...files, "main.tf": fromZip('"target/job.zip"', { runtime: '"java21"' }) });
    await project.commit();
    expect((await runInit(project)).config.packages.job.archive).toBe("target/job.zip");
  });
});

describe("no false alarm", () => {
  test.each(["ingress_with_source_security_group_id", "event_source", "source_account", "code_owners"])(
    "for a remote module with lambda in its name and the argument %s",
    async (argument) => {
      const other = block('module "lambda_sg"', {
        source: '"terraform-aws-modules/security-group/aws"',
        [argument]: '"x"',
      });
      expect(
        (await migrate({ ...sources("job"), "main.tf": archive("job") + lambda("job") + other })).remaining,
      ).toEqual([]);
    },
  );

  test("for a script that a module waits for, and that makes no zip", async () => {
    const call = block('module "fn"', { source: '"./fn"', depends_on: "[null_resource.seed]" });
    const files = { "fn/main.tf": fromZip('"job.zip"'), "main.tf": provisioner("seed", "node seed.js") + call };
    expect((await migrate(files)).remaining).toEqual([]);
  });

  test("for a zip that the community module makes for another service", async () => {
    const call = block('module "agent"', { source: COMMUNITY, create_function: false, source_path: '"agent"' });
    const main = call + block('resource "aws_glue_job" "agent"', { script: "module.agent.local_filename" });
    expect(await migrate({ ...sources("agent"), "main.tf": main })).toMatchObject({ remaining: [], main });
  });

  test("for a real handler in dummy.js", async () => {
    const main =
      archive("job", { source_dir: undefined, source_file: '"dummy.js"' }) +
      lambda("job", { ...NODE, handler: '"dummy.handler"' });
    expect(await filesOf((await migrate({ "dummy.js": JS, "main.tf": main })).project)).toEqual({ "dummy.js": JS });
  });

  test("but a placeholder that is written out remains, whatever its name", async () => {
    const inline = block("source", { content: '"# placeholder"', filename: '"app.py"' });
    const { remaining } = await migrate({
      "main.tf": archive("job", { source_dir: undefined }, inline) + lambda("job"),
    });
    expect(remaining).toEqual([expect.stringContaining("looks like a placeholder")]);
  });

  test.each([
    [{ "fn/package-lock.json": "{}" }, "node"],
    [{}, "command"],
  ])("for the community module beside npm install: %#", async (lock, use) => {
    const call = block('module "job"', {
      source: COMMUNITY,
      ...NODE,
      source_path: '"fn"',
      depends_on: "[null_resource.deps]",
    });
    const files = { "fn/index.js": JS, "fn/package.json": '{ "dependencies": { "ms": "2" } }', ...lock };
    const { packages, remaining, main } = await migrate({
      ...files,
      "main.tf": provisioner("deps", "cd fn && npm install") + call,
    });
    expect([remaining, packages.job.build.use, main.includes("null_resource")]).toEqual([[], use, false]);
  });

  test("for what a layer from elsewhere has", async () => {
    const main = archive("job") + lambda("job", { layers: '["arn"]' });
    const { project, packages } = await migrate({ "job/app.py": `import numpy\n${CODE}`, "main.tf": main });
    expect([packages.job.layers, (await project.build()).stderr.includes("warning")]).toEqual([["external"], false]);
  });
});

test("a function that a package lists under functions is left to deploy, and so is that package", async () => {
  const config = 'packages:\n  job: { source: job, functions: ["job-{stack}"] }\n';
  const owned = archive("job") + lambda("job", { function_name: '"job-dev"' });
  const files = {
    ...sources("job"),
    "lambda-ship.yaml": config,
    "main.tf": owned + lambda("other", {}, { from: "data.archive_file.job" }),
  };
  const { main, remaining, packages } = await migrate(files);
  expect([main.startsWith(owned), remaining, Object.keys(packages)]).toEqual([true, [], ["job", "job-2"]]);
});
