import { afterAll, beforeAll, expect, test } from "vitest";
import { archive, block, lambda, migrate, provisioner, snapshot } from "../../migrate/helpers.ts";
import { ACCOUNT, registryOf, startEcr } from "../../rig/ecr.ts";
import { longTest } from "../../rig/long.ts";
import { succeed } from "../../rig/process.ts";
import { Project } from "../../rig/project.ts";
import { startMoto } from "../../rig/servers.ts";
import { changesOf, liveFunction, PROVIDER, ROLE, Terraform } from "../../rig/terraform.ts";
import { unzip } from "../../rig/zip.ts";
import { sources } from "./repositories.ts";

let moto;
let ecr;
beforeAll(async () => {
  moto = await startMoto();
  ecr = await startEcr(moto);
});
afterAll(async () => {
  await ecr.stop();
  await moto.stop();
});

const role = "aws_iam_role.lambda.arn";
const whenZip = (value) => `var.kind == "Zip" ? ${value} : null`;

const IMAGE = `${registryOf(ACCOUNT)}/model:latest`;

const FILES = {
  ...sources("src/app.py", "report/app.py", "model/app.py", "web/dev/app.py", "web/prod/app.py"),
  ".gitignore": ".terraform\ndist\nstaged\n",
  "stage.sh": "mkdir -p staged && cp src/app.py staged && echo 1 > staged/VERSION\n",
  "model/Dockerfile": "FROM scratch\nCOPY app.py /\n",
  "base.tf": PROVIDER + ROLE,
  "main.tf":
    block('variable "env"', { default: '"dev"' }) +
    block('variable "kind"', { default: '"Zip"' }) +
    provisioner("stage", "sh stage.sh").replace("null_resource", "terraform_data") +
    archive("job", { source_dir: '"staged"', depends_on: "[terraform_data.stage]" }) +
    lambda("job", { role }) +
    lambda("report", { role, filename: '"dist/report.zip"', source_code_hash: 'filebase64sha256("dist/report.zip")' }) +
    provisioner("image", `docker build -t ${IMAGE} model && docker push ${IMAGE}`).replace(
      "null_resource",
      "terraform_data",
    ) +
    block(
      'resource "aws_lambda_function" "model"',
      {
        function_name: '"model"',
        role,
        package_type: '"Image"',
        image_uri: `"${IMAGE}"`,
        depends_on: "[terraform_data.image]",
      },
      // moto answers with an image_config that was never set.
      block("lifecycle", { ignore_changes: "[image_config]" }),
    ) +
    archive("web", { source_dir: '"web/${var.env}"', count: 'var.kind == "Zip" ? 1 : 0' }) +
    lambda("web", {
      role,
      package_type: "var.kind",
      filename: whenZip("data.archive_file.web[0].output_path"),
      source_code_hash: whenZip("data.archive_file.web[0].output_base64sha256"),
    }) +
    block(
      'data "aws_iam_policy_document" "call"',
      {},
      block("statement", { actions: '["lambda:InvokeFunction"]', resources: "[aws_lambda_function.web.arn]" }),
    ) +
    block('resource "aws_iam_policy" "call"', { policy: "data.aws_iam_policy_document.call.json" }),
};

longTest(
  "a repository that builds with scripts goes from init --write to a verified apply, and its plans stay true",
  async () => {
    const project = new Project(FILES, { env: ecr.env });
    await ecr.createRepository("model");
    await project.exec("sh", ["-c", "terraform fmt && mkdir dist && zip -j dist/report.zip report/app.py"]);
    await project.commit();
    const { functions } = await project.json(["init", "--write", "--bucket", await moto.createBucket()]);
    expect(functions.map(({ status, package: name }) => `${name} ${status}`)).toEqual([
      "job migrated",
      "report migrated",
      "model migrated",
      "web migrated",
    ]);
    await project.exec("terraform", ["fmt", "-check", "-diff"]);

    const terraform = new Terraform(project);
    await project.build();
    await terraform.init();
    await terraform.apply();
    await project.json(["verify"]);
    const deployed = async (name) => snapshot({ dir: await unzip(await moto.download(project.tfvars()[name])) });
    expect(await deployed("job")).toEqual({ "app.py": FILES["src/app.py"], VERSION: "1\n" });
    expect(await deployed("report")).toEqual({ "app.py": FILES["report/app.py"] });
    const { ImageUri } = (await liveFunction(moto, "model")).Code;
    expect(await succeed("tar", ["tz"], { input: (await ecr.download(ImageUri)).layers.at(-1) })).toBe("app.py\n");

    project.write({ "web/dev/app.py": "def handler(event, context): return 2\n" });
    const { code, stderr } = await terraform.run("plan", "-input=false", "-no-color", "-refresh=false");
    expect([code, stderr.replace(/\s+/g, " ")]).toEqual([
      1,
      expect.stringMatching(/postcondition failed.*web.*lambda-ship build/),
    ]);

    await project.build();
    expect(changesOf(await terraform.plan("-refresh=false"))).toEqual({ "aws_lambda_function.web": "update" });
  },
);

test("a plan fails for a value of a root variable that has no package, and for no other change", async () => {
  const source = { for_each: "var.functions", source_dir: '"${each.value.dir}/${var.env}"', excludes: "var.skip" };
  const { project } = await migrate({
    ...sources("web/dev/app.py"),
    "main.tf":
      archive("web", source) +
      lambda("web", { for_each: "var.functions" }, { from: "data.archive_file.web[each.key]" }),
    "variables.tf":
      block('variable "env"', { default: '"dev"' }) +
      block('variable "skip"', { type: "list(string)", default: '["*.md"]' }) +
      block('variable "functions"', { type: "any", default: '{ web = { dir = "web", memory = 128 } }' }),
  });
  // The variables alone need no provider, which saves its start.
  const terraform = new Terraform(new Project({ "variables.tf": project.read("variables.tf") }));
  const refusals = async (...values) => {
    const { stdout } = await terraform.run("plan", "-json", ...values.map((value) => `-var=${value}`));
    return [...stdout.matchAll(/is that for (var[\w.]+)/g)].map(([, name]) => name).sort();
  };
  expect(await refusals('functions={ web = { dir = "web", memory = 256 } }')).toEqual([]);
  expect(await refusals("env=prod", "skip=[]", 'functions={ web = { dir = "api" } }')).toEqual([
    "var.env",
    "var.functions.web.dir",
    "var.skip",
  ]);
});
