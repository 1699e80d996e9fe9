import { BatchDeleteImageCommand, CreateRepositoryCommand, ECRClient, PutImageCommand } from "@aws-sdk/client-ecr";
import { afterAll, beforeAll, expect, test } from "vitest";
import { shapeOf } from "../../rig/json-shape.ts";
import { startMoto } from "../../rig/servers.ts";
import { code, createShop } from "../../rig/shop.ts";
import { expectLive, functionPerPackage, liveFunction, Terraform } from "../../rig/terraform.ts";

const TFVARS = "lambda-ship.auto.tfvars.json";
let moto;
beforeAll(async () => {
  moto = await startMoto();
});
afterAll(() => moto.stop());

async function twoRegions(packages) {
  const stacks = {
    staging: { terraform: { dir: "staging" } },
    prod: {
      terraform: { dir: "prod" },
      store: { bucket: await moto.createBucket({ region: "eu-west-1" }), region: "eu-west-1" },
    },
  };
  const { project } = await createShop(moto, { stacks, packages });
  return project.write({
    "staging/main.tf": functionPerPackage("shop"),
    "prod/main.tf": functionPerPackage("shop").replace("us-east-1", "eu-west-1"),
  });
}

test("production runs the bytes that staging tested, and a rollback restores the earlier hash", async () => {
  const project = await twoRegions({ api: { source: "api" } });
  const staging = new Terraform(project, { dir: "staging" });
  const hashIn = async (region) => (await liveFunction(moto, "shop-api", region)).Configuration.CodeSha256;
  const applyToStaging = async () => {
    await staging.apply();
    await project.json(["verify", "--stack", "staging"]);
  };
  await staging.init();
  await project.build("--stack", "staging");
  await applyToStaging();
  const tested = await hashIn("us-east-1");

  await project.write({ "api/app.py": code("untested") }).build("--stack", "staging");
  const { release } = await project.json(["promote", "--from", "staging", "--to", "prod"]);
  const deployed = await project.json(["up", "--stack", "prod", "--release", release, "--yes"]);
  const verified = await project.json(["verify", "--stack", "prod"]);
  const checked = await project
    .write({ "api/app.py": code("unbuilt") })
    .json(["check", "--stack", "staging"], { code: 2 });
  const shapes = [...shapeOf(deployed, "up"), ...shapeOf(verified, "verify"), ...shapeOf(checked, "check")];
  await expect(`${shapes.join("\n")}\n`).toMatchFileSnapshot("../../cli/snapshots/json-shapes-with-terraform.txt");
  expect(await hashIn("eu-west-1")).toBe(tested);
  await expectLive(moto, "shop-api", project.tfvars(`prod/${TFVARS}`).api, "eu-west-1");

  await applyToStaging();
  expect(await hashIn("us-east-1")).not.toBe(tested);
  await project.json(["rollback", "--stack", "staging"]);
  await staging.apply();
  expect(await hashIn("us-east-1")).toBe(tested);
  await expectLive(moto, "shop-api", project.tfvars(`staging/${TFVARS}`).api);
});

test("promote refuses an image that is not in the target's region, uses its replica once it is, and misses it when it is deleted", async () => {
  const layer = {
    mediaType: "application/vnd.docker.image.rootfs.diff.tar.gzip",
    size: 1,
    digest: `sha256:${"a".repeat(64)}`,
  };
  const imageManifest = JSON.stringify({
    schemaVersion: 2,
    mediaType: "application/vnd.docker.distribution.manifest.v2+json",
    config: layer,
    layers: [layer],
  });
  const push = async (region) => {
    const ecr = new ECRClient({ ...moto.clientConfig, region });
    const { repository } = await ecr.send(new CreateRepositoryCommand({ repositoryName: "model" }));
    const { image } = await ecr.send(new PutImageCommand({ repositoryName: "model", imageTag: "v1", imageManifest }));
    return {
      tag: `${repository.repositoryUri}:v1`,
      pinned: `${repository.repositoryUri}@${image.imageId.imageDigest}`,
    };
  };
  const project = await twoRegions({ model: { image: (await push("us-east-1")).tag } });
  const { release } = await project.build("--stack", "staging");
  const promote = ["promote", "--from", "staging", "--to", "prod", "--release", release];
  expect((await project.failure(promote)).code).toBe("image-unusable");

  const replica = await push("eu-west-1");
  await project.json(promote);
  expect(project.tfvars(`prod/${TFVARS}`).model.image_uri).toBe(replica.pinned);

  await project.json(["pull", release, "--stack", "prod"]);
  const imageIds = [{ imageDigest: replica.pinned.split("@")[1] }];
  const ecr = new ECRClient({ ...moto.clientConfig, region: "eu-west-1" });
  await ecr.send(new BatchDeleteImageCommand({ repositoryName: "model", imageIds }));
  for (const command of ["pull", "rollback"]) {
    expect(await project.failure([command, release, "--stack", "prod"])).toMatchObject({
      code: "artifact-missing",
      message: expect.stringContaining('ECR lacks the image of "model"'),
    });
  }
});
