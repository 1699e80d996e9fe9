import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { LambdaClient, UpdateFunctionCodeCommand } from "@aws-sdk/client-lambda";
import { CreateBucketCommand } from "@aws-sdk/client-s3";
import { afterAll, beforeAll, expect, test } from "vitest";
import { archive, block, lambda, variables } from "../../migrate/helpers.ts";
import { casesOf } from "../../rig/long.ts";
import { Project } from "../../rig/project.ts";
import { startMoto } from "../../rig/servers.ts";
import { changesOf, expectLive, PROVIDER, ROLE, Terraform } from "../../rig/terraform.ts";
import { unzip } from "../../rig/zip.ts";
import { REPOSITORIES, STACK, STACK_FUNCTIONS, sources } from "./repositories.ts";

let moto;
beforeAll(async () => {
  moto = await startMoto();
});
afterAll(() => moto.stop());

/** What a function would find: each file's text and executable bit. */
async function contentsOf(zip) {
  const folder = await unzip(zip);
  const paths = readdirSync(folder, { recursive: true }).filter((path) => statSync(join(folder, path)).isFile());
  const read = (path) => ({ text: readFileSync(path, "utf8"), executable: (statSync(path).mode & 0o100) !== 0 });
  return Object.fromEntries(paths.map((path) => [path, read(join(folder, path))]));
}

/** As a user does it. The third run must find nothing left to do. */
async function adopt(project, ...args) {
  await project.exec("terraform", ["fmt", "-recursive"]);
  await project.write({ ".gitignore": ".terraform\n" }).commit();
  await project.json(["init", ...args]);
  const result = await project.json(["init", "--write"]);
  expect((await project.json(["init", "--write"])).files).toEqual([]);
  await project.exec("terraform", ["fmt", "-recursive", "-check", "-diff"]);
  await project.build();
  return result;
}

const repositories = Object.entries(REPOSITORIES);

test.each(casesOf(repositories.slice(0, 1), repositories.slice(1)))(
  "%s",
  async (_, { files, zips, root = ".", leftOut = [] }) => {
    const project = new Project(files, { env: moto.env });
    const terraform = new Terraform(project, { dir: root });
    await terraform.init();
    await terraform.exec("plan", "-input=false");

    const { notes } = await adopt(project, "--terraform", root);
    await terraform.init();
    await terraform.exec("validate", "-no-color");
    const artifacts = project.tfvars(join(root, "lambda-ship.auto.tfvars.json"));
    expect(Object.keys(artifacts).sort()).toEqual(Object.keys(zips).sort());
    for (const [name, zip] of Object.entries(zips)) {
      const before = Object.entries(await contentsOf(project.path(zip)));
      const expected = before.filter(([path]) => !leftOut.some((out) => `${path}/`.startsWith(`${out}/`)));
      expect(await contentsOf(project.path(root, artifacts[name].filename))).toEqual(Object.fromEntries(expected));
    }
    for (const path of leftOut) expect(notes.map(({ reason }) => reason).join()).toContain(`"${path}"`);
  },
);

test("on a deployed stack, the plan replaces no function, each keeps its code, and later plans see only code that was replaced by hand", async () => {
  await moto.s3.send(new CreateBucketCommand({ Bucket: "old-code" }));
  const project = new Project({ ...STACK, "base.tf": PROVIDER + ROLE }, { env: moto.env });
  const terraform = new Terraform(project);
  await terraform.init();
  await terraform.apply("-parallelism=20");

  const oldBytes = new Map(Object.values(STACK_FUNCTIONS).map((zip) => [zip, readFileSync(project.path(zip))]));
  const oldCode = new Map();
  for (const zip of Object.values(STACK_FUNCTIONS)) oldCode.set(zip, await contentsOf(project.path(zip)));

  await adopt(project, "--bucket", "adopted-artifacts", "--create-bucket");
  await terraform.init();
  await terraform.exec("validate", "-no-color");
  const plan = await terraform.plan();
  const changes = Object.entries(changesOf(plan));
  const isFunction = ([address]) => address.includes("aws_lambda_function");
  expect(changes.filter(isFunction).map(([, action]) => action)).toEqual(
    Object.keys(STACK_FUNCTIONS).map(() => "update"),
  );
  const others = changes.filter((change) => !isFunction(change));
  expect(new Set(others.map(([address, action]) => `${action} ${address.split(".").at(-2)}`))).toEqual(
    new Set(["delete archive_file", "forget aws_s3_object", "delete+create aws_lambda_layer_version"]),
  );

  await terraform.apply("-parallelism=20", "tfplan");
  for (const [name, oldZip] of Object.entries(STACK_FUNCTIONS)) {
    const { after } = plan.resource_changes.find(({ change }) => change.after?.function_name === name).change;
    await expectLive(moto, name, after);
    expect(await contentsOf(await moto.download(after))).toEqual(oldCode.get(oldZip));
  }
  await terraform.expectEmptyPlan();

  const [[FunctionName, oldZip]] = Object.entries(STACK_FUNCTIONS);
  const ZipFile = oldBytes.get(oldZip);
  await new LambdaClient(moto.clientConfig).send(new UpdateFunctionCodeCommand({ FunctionName, ZipFile }));
  const repairs = (await terraform.plan()).resource_changes.filter(({ change }) => change.actions[0] !== "no-op");
  const { after } = repairs.find(({ change }) => change.after.function_name === FunctionName).change;
  expect(after.code_sha256).toBe(after.source_code_hash);
});

test("in each of two stacks that share a root module, Terraform gives every function its own artifact", async () => {
  const stack = (name) => ({ terraform: { varFiles: [`${name}.tfvars`] } });
  const routes = (...names) =>
    block("locals", { routes: `{ ${names.map((name) => `"GET /${name}" = "src/${name}"`).join(", ")} }` });
  const inModule = (name) => archive(name, { source_dir: `"\${var.src}/${name}"` }) + lambda(name);
  const project = new Project(
    {
      ...sources(...["dev", "prod", "orders", "mail", "a", "b", "c"].map((name) => `src/${name}/app.py`)),
      "dev.tfvars": 'env = "dev"\n',
      "prod.tfvars": 'env = "prod"\n',
      "routes.tf": routes("a", "b"),
      "app/main.tf": variables("src") + inModule("orders") + inModule("mail"),
      "main.tf":
        PROVIDER +
        variables("env") +
        block('module "app"', { source: '"./app"', src: '"src"' }) +
        archive("api", { source_dir: '"src/${var.env}"' }) +
        lambda("api", { function_name: "var.env" }) +
        block('data "aws_arn" "api"', { arn: "resource.aws_lambda_function.api.arn" }) +
        archive("route", { for_each: "local.routes", source_dir: "each.value" }) +
        lambda(
          "route",
          { for_each: "local.routes", function_name: "basename(each.value)" },
          { from: "data.archive_file.route[each.key]" },
        ),
    },
    { env: moto.env },
  ).configure({ packages: {}, stacks: { dev: stack("dev"), prod: stack("prod") } });
  await adopt(project);
  await project.write({ "routes.tf": `${routes("a", "b", "c").trimEnd()}\n` }).commit();
  await project.json(["init", "--write"]);
  await project.exec("terraform", ["fmt", "-recursive", "-check", "-diff"]);
  await project.remove("lambda-ship.auto.tfvars.json").build("--stack", "prod");

  const terraform = new Terraform(project);
  await terraform.init();
  const plan = await terraform.plan("-var-file=prod.tfvars", "-var-file=lambda-ship.prod.tfvars.json");
  const functions = plan.resource_changes
    .filter(({ type }) => type === "aws_lambda_function")
    .map(({ change }) => change.after);
  expect(functions.map(({ function_name }) => function_name).sort()).toEqual(["a", "b", "c", "mail", "orders", "prod"]);
  for (const { function_name: name, filename } of functions)
    expect((await contentsOf(project.path(filename)))["app.py"].text).toContain(`# src/${name}/app.py`);
});

test("a rewritten call of the community module gives it the artifact of either store", async () => {
  const REGISTRY = '"terraform-aws-modules/lambda/aws"';
  const project = new Project(
    {
      ...sources("api/app.py"),
      "main.tf":
        block('module "api"', { source: REGISTRY, source_path: '"api"' }) +
        block('output "code"', { value: "module.api.code" }),
      // The tests reach no registry. This stand-in has the module's inputs, and reads them as it does.
      "stand-in/main.tf":
        variables("create_package", "local_existing_package") +
        block('variable "s3_existing_package"', { type: "map(string)" }) +
        block('output "code"', {
          value:
            '[var.local_existing_package, [for key in ["bucket", "key", "version_id"] : var.s3_existing_package[key]]]',
        }),
    },
    { env: moto.env },
  );
  await adopt(project);
  project.write({ "main.tf": project.read("main.tf").replace(REGISTRY, '"./stand-in"') });
  const terraform = new Terraform(project);
  await terraform.init();
  const planned = async () => (await terraform.plan()).planned_values.outputs.code.value;
  expect(await planned()).toEqual([project.tfvars().api.filename, [null, null, null]]);

  await project.json(["init", "--bucket", await moto.createBucket()]);
  const { s3_bucket, s3_key, s3_object_version } = (await project.build()).packages.api.artifact;
  expect(await planned()).toEqual([null, [s3_bucket, s3_key, s3_object_version]]);
});
