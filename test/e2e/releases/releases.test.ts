import { PutBucketVersioningCommand } from "@aws-sdk/client-s3";
import { afterAll, beforeAll, expect, test } from "vitest";
import { credentialsFor, shippedPolicy } from "../../rig/policies.ts";
import { markDeployed } from "../../rig/releases.ts";
import { startMinio } from "../../rig/servers.ts";
import { code, createShop, TFVARS } from "../../rig/shop.ts";
import { base64Sha256 } from "../../rig/zip.ts";

let minio;
beforeAll(async () => {
  minio = await startMinio();
});
afterAll(() => minio.stop());

/** Builds these versions of the packages, and records the release as deployed. */
async function deploy(project, api, worker = "1", stack = undefined) {
  project.write({ "api/app.py": code(`api ${api}`), "worker/app.py": code(`worker ${worker}`) });
  const { release, packages } = await project.build(...(stack ? ["--stack", stack] : []));
  await markDeployed(project, stack);
  return { id: release, api: packages.api.artifact, worker: packages.worker.artifact };
}

test("history lists releases newest first, with commit, changes and deployment", async () => {
  const { project } = await createShop(minio);
  const commit = await project.commit();
  const first = await deploy(project, 1);
  const { release: branch } = await project.write({ "api/app.py": code("branch") }).build();
  expect((await project.json(["history"])).releases).toMatchObject([
    { id: branch, deployed: false, changes: { created: [], updated: ["api"], removed: [] } },
    { id: first.id, commit, deployed: true, changes: { created: ["api", "worker"] } },
  ]);
  expect((await project.ship(["history"])).stdout).toMatch(
    new RegExp(`${first.id} .* ${commit.slice(0, 7)} .* current +\\+api, \\+worker`),
  );
  expect((await project.json(["history"], { env: { TF_WORKSPACE: "other" } })).deployments).toEqual([]);
  expect((await project.checkout().json(["preview"])).baseline).toBe("deployment");
});

test("concurrent builds lose no release", async () => {
  const { project } = await createShop(minio);
  const results = await Promise.all(
    [1, 2, 3, 4, 5].map((n) =>
      project
        .checkout()
        .write({ "api/app.py": code(n) })
        .build(),
    ),
  );
  expect((await project.json(["history"])).releases.map(({ id }) => id).sort()).toEqual(
    results.map(({ release }) => release).sort(),
  );
});

test("pull writes the deployed release with read-only credentials and no sources", async () => {
  const { bucket, project } = await createShop(minio);
  await project.build();
  expect((await project.failure(["pull"])).code).toBe("no-deployment");
  const { api, worker } = await deploy(project, 1);
  await project.write({ "api/app.py": code("branch") }).build();
  const bare = project.checkout().remove("api", "worker");
  await bare.json(["pull"], { env: await credentialsFor(minio, shippedPolicy("verify", bucket, "shop")) });
  expect(bare.tfvars()).toEqual({ api, worker });
  expect((await bare.failure(["pull", "ffff"])).code).toBe("release-unknown");
});

test("rollback skips releases that were rolled back from, and a build that returns to one stops", async () => {
  const { project } = await createShop(minio);
  await project.build();
  expect((await project.failure(["rollback"])).fix).toContain("give its id");
  const one = await deploy(project, 1);
  const two = await deploy(project, 2);
  const three = await deploy(project, 3);
  await project.write({ "api/app.py": code("branch") }).build();

  expect((await project.json(["rollback"])).release).toBe(two.id);
  await markDeployed(project);
  expect((await project.json(["rollback"])).release).toBe(one.id);
  expect(project.tfvars().api).toEqual(one.api);
  await markDeployed(project);
  expect((await project.failure(["rollback"])).code).toBe("no-earlier-deployment");

  const { message } = await project.write({ "api/app.py": code("api 3") }).failure();
  expect(message).toContain(`brings back "api" as in release ${three.id}`);
  await project.json(["allow", "api"]);
  await deploy(project, 3);
  expect((await project.build()).stderr).not.toContain("brings back");
  expect(JSON.parse(project.read(TFVARS))["//"].pinned).toBeUndefined();
});

test("rollback --only takes one package back to its previous code", async () => {
  const { project } = await createShop(minio);
  const one = await deploy(project, 1, 1);
  await deploy(project, 2, 1);
  const three = await deploy(project, 2, 2);
  await project.json(["rollback", "--only", "api"]);
  expect(project.tfvars()).toEqual({ api: one.api, worker: three.worker });
  expect(JSON.parse(project.read(TFVARS))["//"].pinned).toEqual(["api"]);
});

test("rollback leaves tfvars alone when an object is gone", async () => {
  const { bucket, project } = await createShop(minio);
  const { api } = await deploy(project, 1);
  await deploy(project, 2);
  const before = project.read(TFVARS);
  await minio.delete(bucket, api.s3_key, api.s3_object_version);
  expect((await project.failure(["rollback"])).code).toBe("artifact-missing");
  expect(project.read(TFVARS)).toBe(before);
});

test("a record from a newer format is refused clearly", async () => {
  const { bucket, project } = await createShop(minio);
  const { id } = await deploy(project, 1);
  await minio.put(bucket, `shop/_meta/v1/releases/_default/${id}.json`, '{ "format": 2 }');
  for (const command of [["history"], ["pull"], ["build"], ["gc", "--no-live-check"]]) {
    expect(await project.failure(command)).toMatchObject({ code: "format-too-new", fix: "upgrade lambda-ship" });
  }
});

test("after a promotion, a build of a package that is not reproducible keeps the promoted bytes", async () => {
  const stamped = {
    source: "api",
    build: { use: "command", run: "mkdir -p dist && date +%s%N > dist/stamp", output: "dist", inputs: ["app.py"] },
  };
  const stacks = { staging: null, prod: { store: { bucket: await minio.createBucket() } } };
  const { project } = await createShop(minio, { stacks, packages: { api: stamped, worker: { source: "worker" } } });
  const staging = await deploy(project, 1, 1, "staging");
  expect((await project.build("--stack", "prod")).release).not.toBe(staging.id);

  const bare = project.checkout().remove("api", "worker");
  expect((await bare.json(["promote", "--from", "staging", "--to", "prod"])).release).toBe(staging.id);
  const promoted = bare.tfvars("lambda-ship.prod.tfvars.json");
  expect(promoted.api.s3_bucket).toBe(stacks.prod.store.bucket);
  expect(base64Sha256(await minio.download(promoted.api))).toBe(staging.api.source_code_hash);
  expect((await project.checkout().build("--stack", "prod")).packages.api.artifact).toEqual(promoted.api);
});

test("promote refuses a target that holds other bytes under the same digest", async () => {
  const prod = await minio.createBucket();
  const { project } = await createShop(minio, { stacks: { staging: null, prod: { store: { bucket: prod } } } });
  const { api } = await deploy(project, 1, 1, "staging");
  const Metadata = { "lambda-ship-digest": api.s3_key.slice(-68, -4), "lambda-ship-hash": base64Sha256("other") };
  await minio.put(prod, api.s3_key, "other", { Metadata });
  expect((await project.failure(["promote", "--from", "staging", "--to", "prod"])).code).toBe("hash-mismatch");
  expect(project.exists("lambda-ship.prod.tfvars.json")).toBe(false);
});

test("with versioning suspended the store can be read and rolled back from, and nothing is written", async () => {
  const { bucket, project } = await createShop(minio);
  const one = await deploy(project, 1);
  const two = await deploy(project, 2);
  await minio.s3.send(
    new PutBucketVersioningCommand({ Bucket: bucket, VersioningConfiguration: { Status: "Suspended" } }),
  );
  const stored = await minio.versions(bucket);
  expect((await project.json(["history"])).running.releases).toEqual([two.id]);
  expect((await project.json(["pull"])).release).toBe(two.id);
  expect((await project.json(["rollback"])).release).toBe(one.id);
  expect((await project.write({ "api/app.py": code(3) }).failure()).code).toBe("bucket-not-versioned");
  expect(await minio.versions(bucket)).toEqual(stored);
});

test("promote reads a lost manifest back from the zip", async () => {
  const prod = await minio.createBucket();
  const { bucket, project } = await createShop(minio, { stacks: { staging: null, prod: { store: { bucket: prod } } } });
  project.write({ "api/bin/tool": { content: "#!/bin/sh", mode: 0o755 }, "api/日本語 #1.txt": "" });
  const { api } = await deploy(project, 1, 1, "staging");
  const s3_key = `shop/_meta/v1/manifests/api/${api.s3_key.slice(-68, -4)}.json`;
  const manifest = await minio.download({ s3_bucket: bucket, s3_key });
  await minio.delete(bucket, s3_key);
  await project.json(["promote", "--from", "staging", "--to", "prod"]);
  expect(await minio.download({ s3_bucket: prod, s3_key })).toEqual(manifest);
});
