// The ways in which real repositories package their code, each through `init --write` as a user runs it.

import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { Project } from "../rig/project.ts";
import { unzip } from "../rig/zip.ts";
import { archive, block, CODE, lambda, provisioner, snapshot, variables } from "./helpers.ts";

const PYTHON = { runtime: "python3.12", handler: "app.handler" };
const NODE = { runtime: '"nodejs22.x"', handler: '"index.handler"' };
const UNLINKED = { filename: undefined, source_code_hash: undefined };
const IMAGE = { ...UNLINKED, runtime: undefined, handler: undefined, package_type: '"Image"' };
const ECR = "123456789012.dkr.ecr.us-east-1.amazonaws.com";
const SRC = { "src/app.py": CODE };
const WIRED = 'var.lambda_artifacts["job"]';
const fromZip = (path, more = {}) =>
  lambda("job", { filename: path, source_code_hash: `filebase64sha256(${path})`, ...more });
const zipping = (source, more = {}) => archive("job", { source_dir: `"${source}"`, ...more });

async function init(project, code = 0, ...args) {
  await project.commit();
  return initAgain(project, code, ...args);
}

async function initAgain(project, code, ...args) {
  const result = await project.json(["init", "--write", ...args], { code });
  const { packages, defaults } = parse(project.read("lambda-ship.yaml"));
  const statuses = Object.fromEntries(result.functions.map(({ address, status }) => [address, status]));
  return {
    ...result,
    project,
    packages,
    defaults,
    statuses,
    main: project.exists("main.tf") && project.read("main.tf"),
  };
}

/** Also requires that a second run finds the same functions, and nothing to change. */
async function adopt(files, code = 0, ...args) {
  const first = await init(new Project(files), code, ...args);
  const second = await initAgain(first.project, code, ...args);
  expect([second.files, second.statuses]).toEqual([[], first.statuses]);
  return first;
}

/** Pastes the package from the advice into the config, with its blanks filled in. */
function follow({ project, functions }, blanks = {}) {
  const entry = /: (\w+: \{.*\})$/.exec(functions[0].reason)[1].replace(/<(\w+)>/g, (_, name) => blanks[name]);
  return project.write({ "lambda-ship.yaml": `packages:\n  ${entry}\n` });
}

const advice = ({ notes }) => notes.map(({ reason, fix }) => `${reason}; ${fix}`).join("\n");

describe("zips that are made outside Terraform", () => {
  test("a prebuilt zip becomes an archive package", async () => {
    const { packages, functions, main } = await adopt({ "main.tf": fromZip('"dist/job.zip"') });
    expect(packages).toEqual({ job: { archive: "dist/job.zip", ...PYTHON } });
    expect(functions).toEqual([
      {
        address: "aws_lambda_function.job",
        file: "main.tf",
        line: 1,
        status: "migrated",
        package: "job",
        reason: null,
      },
    ]);
    expect(main).not.toContain("dist/job.zip");
  });

  test("one that Terraform uploads loses its S3 object", async () => {
    const upload = block('resource "aws_s3_object" "code"', { bucket: '"b"', key: '"k"', source: '"target/job.jar"' });
    const job = lambda("job", { ...UNLINKED, s3_bucket: '"b"', s3_key: "aws_s3_object.code.key" });
    const { packages, main } = await adopt({ "main.tf": upload + job });
    expect([packages.job.archive, main.includes('"aws_s3_object"')]).toEqual(["target/job.jar", false]);
  });

  test("one with an unknown path remains until its package is added", async () => {
    const first = await adopt({ "main.tf": variables("release") + fromZip('"dist/job-${var.release}.zip"') }, 2);
    expect(first.functions[0]).toMatchObject({ status: "remaining", reason: expect.stringContaining("var.release") });
    expect(first.project.exists("lambda-ship.tf")).toBe(false);
    expect((await init(follow(first, { path: "dist/job.zip" }))).main).toContain(`${WIRED}.s3_key`);
  });

  test("a placeholder is not deployed over the real code", async () => {
    const first = await adopt({ ...SRC, "main.tf": fromZip('"dummy.zip"') }, 2);
    expect([first.packages, first.functions[0].reason]).toEqual([{}, expect.stringContaining("placeholder")]);
    expect((await init(follow(first, { path: "src" }))).main).toContain(WIRED);
  });

  test("build output that a fresh clone lacks is migrated, and its builder is offered", async () => {
    const result = await adopt({
      "app/package.json": "{}",
      "app/src/index.ts": "",
      "main.tf": zipping("app/dist") + lambda("job", NODE),
    });
    expect(result.packages.job.source).toBe("app/dist");
    expect(advice(result)).toMatch(/"app\/dist" does not exist yet.*\{ source: app, build: node \}/);
  });

  test("dependencies that a pipeline installs stay its job, and the builder is offered", async () => {
    const files = { "src/index.js": "", "src/package.json": '{ "dependencies": { "ms": "2" } }' };
    const result = await adopt({ ...files, "main.tf": zipping("src") + lambda("job", NODE) });
    expect(result.packages.job.build).toBeUndefined();
    expect(advice(result)).toMatch(/run lambda-ship build after it.*use: node/);
  });

  test.each([
    ["a zip in S3", { ...UNLINKED, s3_bucket: '"builds"', s3_key: '"job.zip"' }, "s3_key"],
    ["an image", { ...IMAGE, image_uri: `"${ECR}/job:v1"` }, "image_uri"],
  ])("%s is external until a package takes it over", async (_, values, field) => {
    const source = lambda("job", values);
    const first = await adopt({ ...SRC, "main.tf": source });
    expect([first.functions[0].status, first.main, first.project.exists("lambda-ship.tf")]).toEqual([
      "external",
      source,
      false,
    ]);
    const second = await init(follow(first, { path: "src" }));
    expect([second.functions[0].status, second.project.exists("lambda-ship.tf")]).toEqual(["migrated", true]);
    expect(second.main).toContain(`${WIRED}.${field}`);
  });
});

describe("provisioners", () => {
  const built = (command, source, values = {}, settings = {}) =>
    provisioner("make", command, settings) +
    zipping(source, { depends_on: "[null_resource.make]" }) +
    lambda("job", values);
  const GO = { runtime: '"provided.al2023"' };
  const FILES = {
    ...SRC,
    "src/requirements.txt": "six==1.16.0\n",
    "web/index.js": "",
    "web/package.json": "{}",
    "web/yarn.lock": "",
    "go/go.mod": "module job\n",
    "go/main.go": "package main\n",
    "pyproject.toml": "",
  };
  const python = (options = {}) => ({ use: "python", ...options });

  test.each([
    ["pip install -r src/requirements.txt -t src", "src", {}, "src", python()],
    ["cd src && python3 -m pip install -U -r requirements.txt --target=.", "src", {}, "src", python()],
    ["rm -rf out; mkdir out\ncp -r src/* out/\npip install -r out/requirements.txt -t out", "out", {}, "src", python()],
    [
      "poetry export -o r.txt && pip install -r r.txt -t src",
      "src",
      {},
      "src",
      python({ requirements: "../pyproject.toml" }),
    ],
    ["npm ci --omit=dev --prefix web", "web", NODE, "web", { use: "node", bundle: false }],
    ["cd web && yarn --frozen-lockfile", "web", NODE, "web", { use: "node", bundle: false }],
    ["cd go && GOOS=linux go build -ldflags '-s -w' -o ../bin/bootstrap .", "bin", GO, "go", { use: "go" }],
    ["mkdir -p out && cp -r src/. out", "out", {}, "src", {}],
  ])("%j becomes a builder", async (command, zipped, values, source, build) => {
    const { packages, main } = await adopt({ ...FILES, "main.tf": built(command, zipped, values) });
    const { compile, ...options } =
      typeof packages.job.build === "string" ? { use: packages.job.build } : (packages.job.build ?? {});
    expect([packages.job.source, options]).toEqual([source, build]);
    expect(main).not.toMatch(/null_resource|archive_file/);
  });

  test.each([
    "pip install -r src/requirements.txt six -t src",
    "pip install -r src/requirements.txt -t src && rm -r src/boto3",
    "pip install -r src/requirements.txt -t src/vendor",
    "cd go && CGO_ENABLED=1 go build -o ../src/bootstrap",
  ])("%j is more than a builder does, so it is kept as a command", async (run) => {
    const { packages } = await adopt({ ...FILES, "main.tf": built(run, "src") });
    expect(packages.job).toMatchObject({ source: ".", build: { use: "command", run, output: "src" } });
  });

  test("a script becomes a command, which init does not run and build does", async () => {
    const script = { "tools/stage.sh": 'mkdir -p ../staged && cp ../src/app.py "../staged/$NAME.py"\n' };
    const settings = { working_dir: '"tools"', environment: '{ NAME = "app" }', interpreter: '["bash", "-c"]' };
    const { project, packages } = await adopt({
      ...SRC,
      ...script,
      "main.tf": built("sh stage.sh", "staged", {}, settings),
    });
    expect(packages.job.build).toEqual({
      use: "command",
      run: "bash -c 'sh stage.sh'",
      passEnv: ["*"],
      output: "../staged",
      env: { NAME: "app" },
    });
    expect(project.exists("staged")).toBe(false);
    await project.build();
    expect(snapshot({ dir: await unzip(project.zip("job")) })).toEqual({ "app.py": CODE });
  });

  test("two scripts run in their order, and an absolute path is worked out again", async () => {
    const first = provisioner("first", 'mkdir -p out && cp "$FROM/app.py" out', {
      environment: '{ FROM = abspath("src") }',
    });
    const second = provisioner("make", "mv app.py main.py", { working_dir: '"out"' }).replace(
      "{\n",
      "{\n  depends_on = [null_resource.first]\n",
    );
    const job = zipping("out", { depends_on: "[null_resource.make]" }) + lambda("job", { handler: '"main.handler"' });
    const { project } = await adopt({ ...SRC, "main.tf": second + first + job });
    const elsewhere = project.checkout();
    await elsewhere.write({ "src/app.py": "handler = 2\n" }).build();
    expect(snapshot({ dir: await unzip(elsewhere.zip("job")) })).toEqual({ "main.py": "handler = 2\n" });
  });

  test("a function that waits for an upload by a script is not taken for external", async () => {
    const job = lambda("job", { ...UNLINKED, s3_key: '"job.zip"', depends_on: "[null_resource.up]" });
    const { functions } = await adopt({ "main.tf": provisioner("up", "aws s3 cp job.zip s3://b") + job }, 2);
    expect(functions[0].reason).toContain("null_resource.up may put its zip into S3");
  });

  test("a layer's zip from make becomes a command, and the function lists the layer", async () => {
    const layer = block('resource "aws_lambda_layer_version" "deps"', {
      filename: '"deps.zip"',
      depends_on: "[null_resource.deps]",
    });
    const job = lambda("job", { layers: '[aws_lambda_layer_version.deps.arn, "arn:aws:lambda:::layer:x:1"]' });
    const { packages, main } = await adopt({
      ...SRC,
      "main.tf": provisioner("deps", "make deps.zip") + layer + zipping("src") + job,
    });
    expect(packages).toEqual({
      deps: {
        source: ".",
        build: { use: "command", run: "make deps.zip", passEnv: ["*"], output: "deps.zip" },
        layer: true,
      },
      job: { source: "src", ...PYTHON, layers: ["deps", "external"] },
    });
    expect(main).not.toContain("null_resource");
  });

  test("a layer that pip fills and zip packs gets the builder, and its functions' platform", async () => {
    const command = "pip install -r src/requirements.txt -t python/\nzip -r deps.zip python/";
    const layer = block('resource "aws_lambda_layer_version" "deps"', { filename: '"deps.zip"' });
    const job = lambda("job", { layers: "[aws_lambda_layer_version.deps.arn]", architectures: '["arm64"]' });
    const { packages } = await adopt({
      ...FILES,
      "main.tf": provisioner("deps", command) + layer + zipping("src") + job,
    });
    expect(packages.deps).toMatchObject({
      source: "src/requirements.txt",
      layer: true,
      runtime: "python3.12",
      architecture: "arm64",
    });
  });

  test("the community module's commands become a command", async () => {
    const source_path = '[{ path = "src", commands = ["npm ci", "npm run bundle", ":zip out"] }]';
    const call = block('module "job"', { source: '"terraform-aws-modules/lambda/aws"', ...NODE, source_path });
    const { packages } = await adopt({ ...SRC, "main.tf": call });
    expect(packages.job).toMatchObject({
      source: "src",
      build: { use: "command", run: "npm ci && npm run bundle", output: "out" },
    });
  });

  test("a value that may be a secret is not copied, and the advice finishes the job", async () => {
    const files = {
      ...SRC,
      "terraform.tfvars": 'pass = "hunter2"',
      "main.tf": variables("pass") + built("./make ${var.pass}", "src"),
    };
    const first = await adopt(files, 2);
    expect(JSON.stringify([first.functions, first.packages, first.main])).not.toContain("hunter2");
    expect((await init(follow(first, { command: "./make", path: "." }))).main).not.toMatch(
      /null_resource|archive_file/,
    );
  });

  test("one that also deploys something is never moved into a build", async () => {
    const source = built("make && aws s3 sync site s3://site", "src");
    const { functions, main } = await adopt({ ...SRC, "main.tf": source }, 2);
    expect([functions[0].reason, main]).toEqual([expect.stringContaining("does other work too"), source]);
  });

  test("one that something else waits for stays", async () => {
    const site = block('resource "aws_s3_object" "site"', {
      source: '"site.html"',
      depends_on: "[null_resource.make]",
    });
    const { remaining, main } = await adopt({ ...SRC, "main.tf": built("make all", "out") + site }, 2);
    expect([remaining[0].address, main]).toEqual(["aws_s3_object.site", expect.stringContaining(site)]);
  });
});

describe("remote modules", () => {
  const remote = (name, values) =>
    block(`module "${name}"`, { source: `"git::https://example.invalid/${name}.git"`, ...values });

  test("a zip from one remains until its package is added; then the call goes", async () => {
    const job = lambda("job", { filename: "module.zip.path", source_code_hash: "module.zip.hash" });
    const first = await adopt({ ...SRC, "main.tf": remote("zip", { source_dir: '"src"' }) + job }, 2);
    expect(first.statuses).toEqual({ "aws_lambda_function.job": "remaining" });
    const { packages, main } = await init(follow(first));
    expect([packages.job.source, main.includes("module")]).toEqual(["src", false]);
  });

  test("one that makes a function remains, with the inputs to pass once Terraform has fetched it", async () => {
    const call = (values) => remote("job", { handler: '"app.handler"', ...values });
    const first = await adopt({ ...SRC, ".gitignore": ".terraform\n", "main.tf": call({ code_dir: '"src"' }) }, 2);
    expect(first.functions[0]).toMatchObject({
      address: "module.job",
      reason: expect.stringContaining("job: { source: src"),
    });
    first.project.write({
      ".terraform/modules/modules.json": JSON.stringify({ Modules: [{ Key: "job", Dir: ".terraform/modules/job" }] }),
      ".terraform/modules/job/main.tf": lambda("this", {
        filename: "var.zip",
        source_code_hash: "var.zip_source_code_hash",
      }),
    });
    const second = await init(first.project, 2);
    expect(second.remaining[0].fix).toContain(
      `zip = ${WIRED}.filename, zip_source_code_hash = ${WIRED}.source_code_hash`,
    );
    const third = await init(follow(second).write({ "main.tf": call({ zip: `${WIRED}.filename` }) }));
    expect([third.statuses, third.project.exists("lambda-ship.tf")]).toEqual([{ "module.job": "migrated" }, true]);
  });
});

describe("conditions", () => {
  const kind = block('variable "kind"', { default: '"Zip"' });
  const when = (value) => `var.kind == "Zip" ? ${value} : null`;
  const SWITCH =
    zipping("src", { count: 'var.kind == "Zip" ? 1 : 0' }) +
    lambda("job", {
      package_type: "var.kind",
      runtime: when('"python3.12"'),
      image_uri: `var.kind == "Image" ? "${ECR}/job:v1" : null`,
      filename: when("data.archive_file.job[0].output_path"),
      source_code_hash: when("data.archive_file.job[0].output_base64sha256"),
    });

  test.each([kind, kind.replace("Zip", "Image"), variables("kind")])(
    "a zip-or-image switch stays on all five arguments: %#",
    async (variable) => {
      const { main, packages } = await adopt({ ...SRC, "main.tf": variable + SWITCH });
      expect(packages).toEqual({ job: { source: "src", ...PYTHON } });
      for (const field of ["filename", "s3_bucket", "s3_key", "s3_object_version", "source_code_hash"]) {
        expect(main).toContain(`= ${when(`${WIRED}.${field}`)}\n`);
      }
      expect(main).not.toMatch(/archive_file|validation/);
    },
  );

  test("a module with a switch serves a zip and an image", async () => {
    const call = (name, value) => block(`module "${name}"`, { source: '"./fn"', kind: `"${value}"` });
    const module =
      variables("kind", "uri") +
      SWITCH.replace(/"1234.*:v1"/, "var.uri").replace('"src"', "var.dir") +
      block('variable "dir"', { default: null });
    const main = call("a", "Zip").replace("}", '  dir = "src"\n}') + call("b", "Image");
    const { statuses } = await adopt({ ...SRC, "fn/main.tf": module, "main.tf": main });
    expect(statuses).toEqual({
      "module.a.aws_lambda_function.job": "migrated",
      "module.b.aws_lambda_function.job": "external",
    });
  });

  test("the other side of a condition, and the locals that it needs, stay", async () => {
    const source =
      block('variable "key"', { default: null }) +
      block("locals", { own: "var.key == null" }) +
      zipping("src") +
      lambda("job", { filename: "local.own ? data.archive_file.job.output_path : null", s3_key: "var.key" });
    const { main } = await adopt({ ...SRC, "main.tf": source });
    expect(main).toContain(`= local.own ? ${WIRED}.s3_key : var.key\n`);
    expect(main).toContain("own = var.key == null");
  });

  test.each([
    ['["filename"]', undefined],
    ["[tags, filename]", "[tags]"],
  ])("ignore_changes = %s beside a tracked hash loses filename", async (list, rest) => {
    const job = lambda("job", {}, { extra: `lifecycle {\n  ignore_changes = ${list}\n}` });
    const { main } = await adopt({ ...SRC, "main.tf": zipping("src") + job });
    expect(/ignore_changes = (.*)|lifecycle \{\s*\}/.exec(main)?.[1]).toBe(rest);
  });
});

describe("a root variable that decides the code", () => {
  const TREES = { "src/dev/app.py": CODE, "src/prod/app.py": CODE };
  const conditionsIn = (text) => [...text.matchAll(/condition += (.*)/g)].map(([, condition]) => condition);
  const each = (over, source) =>
    zipping(source, { for_each: over }) +
    lambda("job", { for_each: over }, { from: "data.archive_file.job[each.key]" });

  test.each([
    ['"dev"', zipping("src/${var.x}") + lambda("job"), ['var.x == "dev"']],
    ['"dev"', fromZip('"dist/${var.x}.zip"'), ['var.x == "dev"']],
    ["true", zipping('src/${var.x ? "dev" : "prod"}') + lambda("job"), ['tostring(var.x) == "true"']],
    [
      '{ a = { dir = "dev", memory = 1 } }',
      each("var.x", "src/${each.value.dir}"),
      ['try(var.x.a.dir == "dev", true)'],
    ],
    ['"dev"', each('var.x == "prod" ? { a = "prod" } : { a = "dev" }', "src/${each.value}"), ['var.x == "dev"']],
    ['"dev"', zipping("src/dev", { output_path: '"${var.x}.zip"' }) + lambda("job", { function_name: "var.x" }), []],
    ['["dev", "prod"]', each("toset(var.x)", "src/${each.key}"), []],
    ["true", each('toset(var.x ? ["dev"] : [])', "src/${each.key}"), []],
  ])(
    "with the default %s gets a validation only where another value means other code: %#",
    async (value, rest, expected) => {
      const { main } = await adopt({ ...TREES, "main.tf": `variable "x" { default = ${value} }\n\n${rest}` });
      expect(conditionsIn(main)).toEqual(expected);
    },
  );
});

describe("modules that others call", () => {
  const example = block('module "job"', { source: '"../.."' });
  const terraformFiles = (project) => Object.entries(snapshot(project)).filter(([path]) => path.endsWith(".tf"));

  test("are left as they are, until their callers are migrated too", async () => {
    const main = archive("job") + lambda("job");
    const files = { "job/app.py": CODE, "main.tf": main, "examples/a/main.tf": example, "examples/b/main.tf": example };
    const { project, remaining } = await adopt(files, 2, "--terraform", ".");
    expect(terraformFiles(project)).toEqual(terraformFiles(new Project(files)));
    const { statuses } = await init(project, 0, ...remaining[0].fix.split("--write ")[1].split(" "));
    expect(statuses).toEqual({ "module.job.aws_lambda_function.job": "migrated" });
    expect(project.read("examples/b/main.tf")).toContain("lambda_artifacts = var.lambda_artifacts");
    expect((await init(project)).files).toEqual([]);
  });

  test("get no variable when nothing is imported", async () => {
    const files = {
      "main.tf": variables("image") + lambda("job", { ...IMAGE, image_uri: "var.image" }),
      "examples/a/main.tf": example,
    };
    expect(terraformFiles((await adopt(files)).project)).toEqual(terraformFiles(new Project(files)));
  });

  test("a Terragrunt unit is no such module: it gets the binary and its inputs, and is told to use a bucket", async () => {
    const unit = 'locals {\n  env = "dev"\n}\ninputs = { env = local.env }\n';
    const result = await adopt({
      "dev/app.py": CODE,
      "terragrunt.hcl": unit,
      "main.tf": variables("env") + zipping("${var.env}") + lambda("job"),
    });
    expect(parse(result.project.read("lambda-ship.yaml"))).toMatchObject({
      terraform: { binary: "terragrunt" },
      packages: { job: { source: "dev" } },
    });
    expect(advice(result)).toMatch(/needs a bucket.*--bucket/);
  });
});

describe("images that Terraform builds", () => {
  const repository = block('resource "aws_ecr_repository" "job"', { name: '"team/job"' });
  const URL = "${aws_ecr_repository.job.repository_url}";
  const FILES = { "app/Dockerfile": "", "app/docker/Lambda": "" };
  const job = (image_uri, depends_on) => lambda("job", { ...IMAGE, image_uri, depends_on });
  const dockerBuild = (values) =>
    block('module "image"', {
      source: '"terraform-aws-modules/lambda/aws//modules/docker-build"',
      source_path: '"app"',
      ...values,
    });
  const script = `aws ecr get-login-password | docker login --password-stdin ${URL}\ncd app\ndocker build --platform linux/amd64 -f docker/Lambda --build-arg A=1 --target run -t ${URL}:latest .\ndocker push ${URL}:latest`;
  const lookUp = block('data "aws_ecr_image" "job"', {
    repository_name: "aws_ecr_repository.job.name",
    depends_on: "[null_resource.image]",
  });
  const build = block("build", {
    context: '"app"',
    dockerfile: '"docker/Lambda"',
    build_args: "{ A = 1 }",
    target: '"run"',
  });

  test.each([
    ["a provisioner", provisioner("image", script) + lookUp + job(`"${URL}@\${data.aws_ecr_image.job.id}"`)],
    [
      "a provisioner and a fixed tag",
      provisioner("image", script) +
        lookUp +
        lambda("job", { ...IMAGE, image_uri: `"${URL}:latest"`, source_code_hash: "data.aws_ecr_image.job.id" }),
    ],
    [
      "the docker provider",
      block('resource "docker_image" "job"', { name: `"${URL}:v1"` }, build) +
        block('resource "docker_registry_image" "job"', { name: "docker_image.job.name" }) +
        job("docker_registry_image.job.name"),
    ],
    [
      "the community module",
      dockerBuild({
        ecr_repo: "aws_ecr_repository.job.id",
        docker_file_path: '"docker/Lambda"',
        build_args: "{ A = 1 }",
        build_target: '"run"',
      }) + job("module.image.image_uri"),
    ],
  ])("with %s", async (_, source) => {
    const { packages, main } = await adopt({ ...FILES, "main.tf": repository + source });
    const image = {
      repository: "team/job",
      context: "app",
      dockerfile: "app/docker/Lambda",
      args: { A: "1" },
      target: "run",
    };
    expect(packages).toEqual({ job: { image } });
    expect(main.trimEnd()).toBe((repository + job(`${WIRED}.image_uri`)).trimEnd());
  });

  test("a provisioner that does more than build stays, and is named once the package is added", async () => {
    const source = repository + provisioner("image", `${script}\n./notify.sh`) + job(`"${URL}:latest"`);
    const second = await init(follow(await adopt({ ...FILES, "main.tf": source }, 2)));
    expect([second.main, advice(second)]).toEqual([
      expect.stringContaining("notify.sh"),
      expect.stringContaining("remove the build from it"),
    ]);
  });

  test("a repository that the community module made is moved, not destroyed", async () => {
    const source = block("locals", { name: '"job"' }) + dockerBuild({ create_ecr_repo: true, ecr_repo: "local.name" });
    const { main } = await adopt({ ...FILES, "main.tf": source + job("module.image.image_uri") });
    expect(main).toMatch(/name = "job".*resource "aws_ecr_repository" "image" \{\n {2}name += local.name/s);
    expect(main).toContain("from = module.image.aws_ecr_repository.this[0]\n  to   = aws_ecr_repository.image\n");
    expect(main).not.toContain('module "image"');
  });
});

test("a policy that names a migrated function reads it through a local", async () => {
  const statement = block("statement", {
    resources: '[aws_lambda_function.job.arn, "${aws_lambda_function.job.arn}:*"]',
  });
  const logs = block('data "aws_cloudwatch_log_group" "job"', { name: "aws_lambda_function.job.function_name" });
  const policy = block('data "aws_iam_policy_document" "call"', { depends_on: "[aws_lambda_function.job]" }, statement);
  const { main } = await adopt({ ...SRC, "main.tf": zipping("src") + lambda("job") + policy + logs });
  expect(main).toContain('"call" {\n  statement {\n    resources = [local.job_arn, "${local.job_arn}:*"]');
  expect(main).toContain("locals {\n  job_arn = aws_lambda_function.job.arn\n}");
  expect(main).toContain(logs);
});

describe("the config", () => {
  const NAMES = Array.from({ length: 12 }, (_, index) => `f${index}`);
  const files = Object.fromEntries(NAMES.map((name) => [`fn/${name}/app.py`, `${CODE}# ${name}\n`]));
  const main = NAMES.map(
    (name) =>
      archive(name, { source_dir: `"fn/${name}"` }) + lambda(name, name === "f0" ? { runtime: '"python3.13"' } : {}),
  ).join("");

  test("says once what twelve functions share", async () => {
    const { defaults, packages, project } = await adopt({ ...files, "main.tf": main });
    expect(defaults).toEqual(PYTHON);
    expect(packages).toEqual({ "{name}": { source: "fn/{name}" }, f0: { source: "fn/f0", runtime: "python3.13" } });
    expect(Object.keys((await project.build()).packages).sort()).toEqual(NAMES.toSorted());
  });

  test("is recognised by init --write after a plain init, with its builders", async () => {
    const script =
      provisioner("make", "make out") + zipping("out", { depends_on: "[null_resource.make]" }) + lambda("job");
    const project = new Project({ ...files, "main.tf": main + script });
    await project.json(["init"]);
    const config = project.read("lambda-ship.yaml");
    expect((await init(project)).main).not.toMatch(/archive_file|null_resource/);
    expect(project.read("lambda-ship.yaml")).toBe(config);
  });

  test("has no pattern that would match more than the functions", async () => {
    const { packages } = await adopt({ ...files, "fn/shared/util.py": "", "main.tf": main });
    expect(Object.keys(packages).sort()).toEqual(NAMES.toSorted());
  });
});

test("a function in a JSON file is listed", async () => {
  const resource = { aws_lambda_function: { job: { filename: "job.zip" } } };
  expect((await adopt({ "main.tf.json": JSON.stringify({ resource }) }, 2)).statuses).toEqual({
    "aws_lambda_function.job": "remaining",
  });
});
