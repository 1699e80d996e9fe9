import { createHash } from "node:crypto";
import { CreateRepositoryCommand, ECRClient, PutImageCommand } from "@aws-sdk/client-ecr";
import { afterAll, beforeAll, expect, test } from "vitest";
import { longTest } from "../../rig/long.ts";
import { Project } from "../../rig/project.ts";
import { startMoto } from "../../rig/servers.ts";
import { changesOf, liveFunction, PROVIDER, ROLE, Terraform, VARIABLE } from "../../rig/terraform.ts";
import { namesIn } from "../../rig/zip.ts";
import { machine, wheel } from "./support.ts";

const REPOSITORY = "123456789012.dkr.ecr.us-east-1.amazonaws.com/team/model";
let moto;
let ecr;
const digests = {};

async function push(imageTag, manifest) {
  const request = {
    repositoryName: "team/model",
    imageTag,
    imageManifest: JSON.stringify({ schemaVersion: 2, ...manifest }),
  };
  return (await ecr.send(new PutImageCommand(request))).image.imageId.imageDigest;
}

function pushImage(tag, content) {
  const layer = { digest: `sha256:${createHash("sha256").update(content).digest("hex")}`, size: 1 };
  return push(tag, { mediaType: "application/vnd.oci.image.manifest.v1+json", config: layer, layers: [layer] });
}

function pushIndex(tag, architectures) {
  const manifests = architectures.map((architecture) => ({
    digest: digests[architecture],
    size: 1,
    platform: { os: architecture === "unknown" ? "unknown" : "linux", architecture },
  }));
  return push(tag, { mediaType: "application/vnd.oci.image.index.v1+json", manifests });
}

beforeAll(async () => {
  moto = await startMoto();
  ecr = new ECRClient(moto.clientConfig);
  await ecr.send(new CreateRepositoryCommand({ repositoryName: "team/model" }));
  for (const name of ["unknown", "amd64", "arm64"]) digests[name] = await pushImage(name, name);
  digests.index = await pushIndex("multi", ["unknown", "amd64", "arm64"]);
  await pushIndex("arm-only", ["arm64", "unknown"]);
});
afterAll(() => moto.stop());

function withImages(packages, env = moto.env) {
  return new Project({}, { env }).configure({ packages });
}

test("a tag becomes a digest, and an index its image for the architecture", async () => {
  const project = withImages({
    single: { image: `${REPOSITORY}:amd64` },
    intel: { image: `${REPOSITORY}:multi` },
    arm: { image: `${REPOSITORY}:multi`, architecture: "arm64" },
    pinned: { image: `${REPOSITORY}@${digests.index}`, architecture: "arm64" },
  });
  await project.build();
  const found = Object.entries(project.tfvars()).map(([name, { image_uri }]) => [name, image_uri]);
  const [amd64, arm64] = [`${REPOSITORY}@${digests.amd64}`, `${REPOSITORY}@${digests.arm64}`];
  expect(Object.fromEntries(found)).toEqual({ single: amd64, intel: amd64, arm: arm64, pinned: arm64 });
});

test.each([
  [`${REPOSITORY}:absent`, "image-missing"],
  [`${REPOSITORY}-absent:amd64`, "image-missing"],
  [`${REPOSITORY}:arm-only`, "image-architecture"],
  ["python:3.13", "image-invalid"],
])("%s is refused as %s", async (image, code) => {
  expect((await withImages({ model: { image } }).failure()).code).toBe(code);
});

test("an image that is missing, misnamed or for another CPU is taken once the fix is followed", async () => {
  const project = withImages({ model: { image: `${REPOSITORY.replace(".ecr.", ".ecr-fips.")}:later` } });
  const [, image] = /write it as (\S+),/.exec((await project.failure()).fix);
  expect((await project.configure({ packages: { model: { image } } }).failure()).fix).toContain("push the image");
  await pushIndex("later", ["arm64"]);
  expect((await project.failure()).fix).toContain("correct the package's architecture");
  await project.configure({ packages: { model: { image, architecture: "arm64" } } }).build();
  expect(project.tfvars().model.image_uri).toBe(`${REPOSITORY}@${digests.arm64}`);
});

test("an image under ECR's dual-stack name can be promoted", async () => {
  const repository = "123456789012.dkr-ecr.us-east-1.on.aws/team/model";
  const project = new Project({}, { env: moto.env }).configure({
    packages: { model: { image: `${repository}:amd64` } },
    stacks: { dev: {}, prod: {} },
  });
  const { release } = await project.build("--stack", "dev");
  const { packages } = await project.json(["promote", "--from", "dev", "--to", "prod", "--release", release]);
  expect(packages.model.artifact.image_uri).toBe(`${repository}@${digests.amd64}`);
});

test("without ECR, a digest is used with a warning and a tag is an error", async () => {
  const offline = { AWS_MAX_ATTEMPTS: "1" };
  const pinned = withImages({ model: { image: `${REPOSITORY}@${digests.amd64}` } }, offline);
  expect((await pinned.build()).stderr).toContain("used unchecked");
  expect(pinned.tfvars().model.image_uri).toBe(`${REPOSITORY}@${digests.amd64}`);
  const tagged = withImages({ model: { image: `${REPOSITORY}:amd64` } }, offline);
  expect((await tagged.failure()).code).toBe("endpoint-unreachable");
});

longTest("a layer and an image function deploy, and are in the next plan only when they change", async () => {
  const main = `${PROVIDER}${ROLE}${VARIABLE}
resource "aws_lambda_layer_version" "deps" {
  layer_name        = "deps"
  s3_bucket         = var.lambda_artifacts.deps.s3_bucket
  s3_key            = var.lambda_artifacts.deps.s3_key
  s3_object_version = var.lambda_artifacts.deps.s3_object_version
  source_code_hash  = var.lambda_artifacts.deps.source_code_hash
}
resource "aws_lambda_function" "model" {
  function_name = "model"
  role          = aws_iam_role.lambda.arn
  package_type  = "Image"
  image_uri     = var.lambda_artifacts.model.image_uri
  # moto answers with an image_config that was never set.
  lifecycle { ignore_changes = [image_config] }
}
`;
  const [[name, bytes]] = Object.entries(await wheel("greet", "1.0", { "greet.py": "" }));
  const files = { "main.tf": main, [name]: bytes, "deps/requirements.txt": `../${name}\n` };
  const project = new Project(files, machine({ ...moto.env, TAG: "multi" })).configure({
    store: { bucket: await moto.createBucket(), prefix: "shop" },
    packages: {
      deps: { source: "deps", runtime: "python3.13", build: "python", layer: true },
      model: { image: `${REPOSITORY}:\${TAG}` },
    },
  });
  await project.build();
  const terraform = new Terraform(project);
  await terraform.init();
  await terraform.apply();
  expect((await liveFunction(moto, "model")).Code.ImageUri).toBe(`${REPOSITORY}@${digests.amd64}`);
  expect(await namesIn(await moto.download(project.tfvars().deps))).toContain("python/greet.py");

  await project.remove(".lambda-ship").json(["build", "--refresh"], { env: { TAG: "amd64" } });
  await terraform.expectEmptyPlan();

  await pushImage("next", "new code");
  await project.write({ "deps/helper.py": "" }).json(["build"], { env: { TAG: "next" } });
  expect(changesOf(await terraform.plan("-refresh=false"))).toEqual({
    "aws_lambda_function.model": "update",
    "aws_lambda_layer_version.deps": "delete+create",
  });
});
