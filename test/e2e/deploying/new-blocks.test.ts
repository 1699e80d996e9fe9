import { CreateRepositoryCommand, ECRClient, PutImageCommand } from "@aws-sdk/client-ecr";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startMoto } from "../../rig/servers.ts";
import { liveFunction, Terraform } from "../../rig/terraform.ts";
import {
  COMMON,
  createProject,
  environment,
  FUNCTION_MODULE,
  lambda,
  network,
  planFoldersOf,
  summarize,
  vpcConfig,
} from "./scenario.ts";

let moto;
let project;
let terraform;

const IMAGE_REGION = "eu-west-1";

/** Resolves to the image's name. */
async function pushImage() {
  const ecr = new ECRClient({ ...moto.clientConfig, region: IMAGE_REGION });
  const { repository } = await ecr.send(new CreateRepositoryCommand({ repositoryName: "model" }));
  const mediaType = "application/vnd.docker.distribution.manifest.v2+json";
  const layer = { mediaType, size: 1, digest: `sha256:${"a".repeat(64)}` };
  const imageManifest = JSON.stringify({ schemaVersion: 2, mediaType, config: layer, layers: [layer] });
  await ecr.send(new PutImageCommand({ repositoryName: "model", imageTag: "1", imageManifest }));
  return `${repository.repositoryUri}:1`;
}

/** Functions named `<set>_…`. With `gains`, each has a new block; a loud one has another change too. */
function functions(set, gains) {
  const when = (text) => (gains ? text : "");
  const token = environment(`{ MODE = "constant", TOKEN = aws_kms_ciphertext.${set}.ciphertext_blob }`);
  const maybeVpc = `dynamic "vpc_config" {
    for_each = startswith(aws_subnet.${set}.id, "subnet") ? [1] : []
    ${vpcConfig(set).replace("vpc_config", "content")}
  }`;
  return `
${when(network(set))}
${when(`resource "aws_kms_ciphertext" "${set}" {
  key_id    = aws_kms_key.main.key_id
  plaintext = "example"
}`)}
${lambda(`${set}_vpc_loud`, when(`timeout = 9\n${vpcConfig(set)}`))}
${lambda(`${set}_vpc_silent`, when(vpcConfig(set)))}
${lambda(`${set}_env`, when(token))}
${lambda(`${set}_maybe`, when(maybeVpc))}

resource "aws_lambda_function" "${set}_image" {
  function_name = "${set}_image"
  role          = aws_iam_role.lambda.arn
  package_type  = "Image"
  image_uri     = var.lambda_artifacts["model"].image_uri
  region        = "${IMAGE_REGION}"
  ${when(token)}
  # moto reports one that was never set.
  lifecycle { ignore_changes = [image_config] }
}

module "${set}" {
  source   = "./function"
  for_each = toset(["loud", "silent", "outside"])
  name     = "${set}_module_\${each.key}"
  role     = aws_iam_role.lambda.arn
  package  = var.lambda_artifacts["api"]
  ${when(`timeout = each.key == "loud" ? 9 : 3
  subnet_ids         = each.key == "outside" ? null : [aws_subnet.${set}.id]
  security_group_ids = [aws_security_group.${set}.id]`)}
}
`;
}

const stamped = (call) => lambda("stamped", call && environment(`{ DEPLOYED_AT = ${call} }`));

/** Which of a set's functions have a VPC or an environment in Lambda. */
async function withBlocks(set) {
  const names = ["vpc_loud", "vpc_silent", "env", "maybe", "image", "module_loud", "module_silent", "module_outside"];
  const found = [];
  for (const name of names) {
    const { VpcConfig, Environment } = (
      await liveFunction(moto, `${set}_${name}`, name === "image" ? IMAGE_REGION : undefined)
    ).Configuration;
    if (VpcConfig?.SubnetIds?.length > 0 || Environment?.Variables?.TOKEN) found.push(name);
  }
  return found;
}

const deployedAt = async () => (await liveFunction(moto, "stamped")).Configuration.Environment?.Variables?.DEPLOYED_AT;

beforeAll(async () => {
  moto = await startMoto();
  project = await createProject(
    moto,
    {
      "main.tf": `${COMMON}\nresource "aws_kms_key" "main" {}\n`,
      "function/main.tf": FUNCTION_MODULE,
      "plain.tf": functions("plain", false),
      "ours.tf": functions("ours", false),
      "stamped.tf": stamped(),
    },
    { packages: { api: { source: "api" }, model: { image: await pushImage() } } },
  );
  await project.build();
  terraform = new Terraform(project);
  await terraform.init();
  await terraform.apply("-parallelism=20");
});
afterAll(() => moto.stop());

test("check foretells what plain Terraform does: it fails on some new blocks, and drops the others", async () => {
  project.write({ "plain.tf": functions("plain", true), "stamped.tf": stamped("timestamp()") });
  await terraform.exec("plan", "-input=false", "-out=tfplan");
  const { findings } = await project.json(["check", "tfplan"], { code: 2 });
  const loud = ["aws_lambda_function.plain_vpc_loud", 'module.plain["loud"].aws_lambda_function.this[0]'];
  const silent = [
    ...["plain_env", "plain_image", "plain_maybe", "plain_vpc_silent", "stamped"].map(
      (name) => `aws_lambda_function.${name}`,
    ),
    'module.plain["silent"].aws_lambda_function.this[0]',
  ];
  expect(summarize(findings)).toEqual([...loud, ...silent].map((address) => `unknown-block error ${address}`).sort());
  const foretold = findings.filter(({ message }) => message.includes("apply will fail"));
  expect(foretold.map(({ address }) => address)).toEqual(loud);

  const { code, stderr } = await terraform.run("apply", "-no-color", "-parallelism=20", "tfplan");
  expect(code).toBe(1);
  expect(stderr.replace(/\s+/g, " ").match(/block count changed from 0 to 1/g)).toHaveLength(loud.length);
  expect(await withBlocks("plain")).toEqual([]);
  expect(await deployedAt()).toBeUndefined();

  const { functions: verdicts } = await project.json(["verify"], { code: 2 });
  const lacking = verdicts.filter(({ message }) => message?.includes("that its configuration declares"));
  expect(lacking.map(({ address }) => address).sort()).toEqual([...loud, ...silent].sort());
});

test("up stops before any change at a value that no stage can make known", async () => {
  project.write({ "ours.tf": functions("ours", true) });
  const state = project.read("terraform.tfstate");
  const { status, findings, stages } = await project.json(["up", "--yes"], { code: 2 });
  expect({ status, stages }).toEqual({ status: "stopped", stages: [] });
  expect(summarize(findings)).toEqual(["unknown-block error aws_lambda_function.stamped"]);
  expect(findings[0].fix).toContain("plantimestamp()");
  expect(project.read("terraform.tfstate")).toBe(state);
  expect(planFoldersOf(project)).toEqual([]);
});

test("with that fix, one up adds every block, the values first, and leaves nothing to plan", async () => {
  project.write({ "stamped.tf": stamped("plantimestamp()") });
  const { status, stages, findings, verification, stderr } = await project.json([
    "up",
    "--yes",
    "--",
    "-parallelism",
    "20",
  ]);
  expect({ status, findings }).toEqual({ status: "live", findings: [] });
  expect(verification.unused).toEqual([]);
  expect(stages).toHaveLength(2);
  expect(stages[0].changes).toEqual({
    "aws_kms_ciphertext.ours": "create",
    "aws_security_group.ours": "create",
    "aws_subnet.ours": "create",
    "aws_vpc.ours": "create",
  });
  for (const address of stages.flatMap(({ changes }) => Object.keys(changes))) {
    expect(stderr).toContain(`# ${address} will be`);
    expect(stderr).toMatch(new RegExp(`^${address.replace(/[.[\]]/g, "\\$&")}: (created|updated)$`, "m"));
  }
  expect(await withBlocks("ours")).toEqual([
    "vpc_loud",
    "vpc_silent",
    "env",
    "maybe",
    "image",
    "module_loud",
    "module_silent",
  ]);
  const time = await deployedAt();
  expect(time).toMatch(/^\d{4}-/);
  expect(planFoldersOf(project)).toEqual([]);

  project.write({ "stamped.tf": stamped(`"${time}"`) });
  await terraform.expectEmptyPlan();
});
