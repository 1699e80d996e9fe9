import { readFileSync } from "node:fs";
import { LambdaClient, UpdateFunctionCodeCommand } from "@aws-sdk/client-lambda";
import { afterAll, beforeAll, expect, test } from "vitest";
import { isMarked, parsePlan } from "../../../src/terraform/plan/plan.ts";
import { readRoutinePlan } from "../../../src/terraform/plan/routine-plan.ts";
import { Project } from "../../rig/project.ts";
import { startMoto } from "../../rig/servers.ts";
import { codeFrom, expectLive, liveFunction, Terraform } from "../../rig/terraform.ts";
import { COMMON, createProject, FUNCTION_MODULE, HANDLER, lambda } from "./scenario.ts";

let moto;
let project;
let first;

const MAIN = `${COMMON}
variable "description" {}
${lambda("plain", "description = var.description\nlayers = [aws_lambda_layer_version.deps.arn]")}
${lambda("watched", 'code_sha256 = var.lambda_artifacts["api"].source_code_hash')}
${lambda("published", "publish = true")}
resource "aws_lambda_alias" "live" {
  name             = "live"
  function_name    = aws_lambda_function.published.function_name
  function_version = aws_lambda_function.published.version
}
resource "aws_lambda_layer_version" "deps" {
  layer_name = "deps"
${codeFrom('var.lambda_artifacts["deps"]')}
}
module "community" {
  source  = "./function"
  name    = "community"
  role    = aws_iam_role.lambda.arn
  package = var.lambda_artifacts["api"]
}
`;

// Not the selected workspace, a tfvars file that Terraform does not load by itself, and a variable from a file.
const CONFIG = {
  terraform: { dir: "infra", workspace: "blue", varFiles: ["blue.tfvars"] },
  output: "artifacts.json",
  packages: { api: { source: "api" }, deps: { source: "deps" }, spare: { source: "deps" } },
};

beforeAll(async () => {
  moto = await startMoto();
  const files = {
    "deps/python/six.py": "",
    "infra/main.tf": MAIN,
    "infra/function/main.tf": FUNCTION_MODULE,
    "blue.tfvars": 'description = "blue"\n',
  };
  project = await createProject(moto, files, CONFIG);
});
afterAll(() => moto.stop());

const api = () => project.tfvars("artifacts.json").api;
const inBlue = () =>
  new Terraform(new Project({}, { dir: project.dir, env: { ...project.env, TF_WORKSPACE: "blue" } }), { dir: "infra" });
const statuses = ({ functions }) => Object.fromEntries(functions.map(({ address, status }) => [address, status]));

async function replaceCode(FunctionName, Publish = false) {
  const other = new Project({ "app.py": "hotfix" }).configure({ packages: { app: { source: "app.py" } } });
  await other.build();
  const ZipFile = readFileSync(other.zip("app"));
  await new LambdaClient(moto.clientConfig).send(new UpdateFunctionCodeCommand({ FunctionName, ZipFile, Publish }));
}

test("verify fails, rather than passes, before anything is deployed", async () => {
  expect((await project.failure(["verify"])).code).toBe("tfvars-missing");
  await project.build();
  expect((await project.failure(["verify"])).code).toBe("no-functions");
});

test("up initializes, deploys and verifies a fresh checkout, in the configured workspace", async () => {
  first = await project.json(["up", "--yes", "--strict"]);
  expect(first).toMatchObject({
    status: "live",
    findings: [],
    verification: { release: first.release, unused: ["spare"] },
  });
  expect(first.verification.functions.map(({ kind }) => kind).sort()).toEqual([
    "alias",
    ...Array(4).fill("function"),
    "layer",
  ]);
  await expectLive(moto, "community", api());
  expect((await liveFunction(moto, "plain")).Configuration.Description).toBe("blue");
  expect(project.exists("infra/terraform.tfstate.d/blue/terraform.tfstate")).toBe(true);
  expect((await new Terraform(project, { dir: "infra" }).exec("workspace", "show")).trim()).toBe("default");
  const deployments = await moto.versions(project.config.store.bucket, "shop/_meta/v1/deployments/");
  expect(new Set(deployments.map(({ Key }) => Key.split("/").slice(-3, -1).join("/")))).toEqual(
    new Set(["blue/attempts", "blue/deployed"]),
  );
});

test("verify says so when a build has not been applied", async () => {
  await project.write({ "api/app.py": `${HANDLER}# new\n` }).build();
  const verification = await project.json(["verify"], { code: 2 });
  expect(verification.release).toBeNull();
  expect(statuses(verification)).toMatchObject({
    "aws_lambda_function.plain": "not-applied",
    "aws_lambda_layer_version.deps": "live",
  });

  // What up makes of a plan that changes only code, without `show`, is what `show` says.
  const file = project.path("tfplan");
  const variables = ["-var-file=../blue.tfvars", "-var-file=../artifacts.json"];
  const text = await inBlue().exec("plan", "-no-color", `-out=${file}`, ...variables);
  const shown = parsePlan(await inBlue().exec("show", "-json", file), "the plan");
  const summary = ({ resources }) =>
    Object.fromEntries(
      resources.map(({ address, action, before, values, unknown }) => {
        const unknowns = Object.keys(before).filter((name) => isMarked(unknown, name));
        return [address, { action, before, values, unknowns: unknowns.sort() }];
      }),
    );
  expect(summary(await readRoutinePlan(file, text))).toEqual(summary(shown));
  await project.write({ "api/app.py": HANDLER }).build();
});

test("code that was replaced by hand leaves the plan empty; verify names it, and up puts it back", async () => {
  await replaceCode("plain");
  await replaceCode("community");
  await inBlue().expectEmptyPlan("-var-file=../blue.tfvars", "-var-file=../artifacts.json");

  await replaceCode("watched");
  await replaceCode("published", true);
  const { code, stdout } = await project.ship(["verify"]);
  expect(code).toBe(2);
  expect(stdout.match(/^drifted: .*/gm)).toHaveLength(4);
  expect(stdout).toContain("drifted: module.community.aws_lambda_function.this[0]");
  expect(stdout).toContain("fix: run lambda-ship up");

  // A release is deployed as it was, whatever the sources say now.
  project.write({ "api/app.py": "unfinished" });
  const { stages, repaired, release } = await project.json(["up", "--yes", "--release", first.release]);
  expect(release).toBe(first.release);
  expect(stages[0].changes["aws_lambda_function.watched"]).toBe("update");
  expect(new Set(stages.flatMap(({ changes }) => Object.values(changes)))).toEqual(new Set(["update"]));
  expect(repaired.sort()).toEqual([
    "aws_lambda_function.plain",
    "aws_lambda_function.published",
    "module.community.aws_lambda_function.this[0]",
  ]);
  for (const name of ["plain", "watched", "community", "published", "published:live"])
    await expectLive(moto, name, api());
});
