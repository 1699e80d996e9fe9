import { createHash } from "node:crypto";
import { CopyObjectCommand, PutBucketLifecycleConfigurationCommand } from "@aws-sdk/client-s3";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { credentialsFor, shippedPolicy } from "../../rig/policies.ts";
import { isZipDownload, startRelay } from "../../rig/relay.ts";
import { startMinio } from "../../rig/servers.ts";
import { code, createShop, TFVARS } from "../../rig/shop.ts";
import { base64Sha256 } from "../../rig/zip.ts";

let minio;
beforeAll(async () => {
  minio = await startMinio();
});
afterAll(() => minio.stop());

async function watch() {
  const relay = await startRelay(minio);
  onTestFinished(relay.stop);
  return relay;
}

test.each(["separate checkouts", "one checkout"])(
  "eight builds racing from %s leave one version per key, and one tfvars",
  async (where) => {
    const { bucket, project } = await createShop(minio);
    const racers = Array.from({ length: 8 }, () => (where === "one checkout" ? project : project.checkout()));
    const results = await Promise.all(racers.map((racer) => racer.build()));
    const keys = (await minio.versions(bucket)).map(({ Key }) => Key);
    expect(keys).toHaveLength(5);
    expect(new Set(keys).size).toBe(5);
    expect(new Set(racers.map((racer) => racer.read(TFVARS))).size).toBe(1);
    for (const { packages } of results) expect(packages.api.artifact).toEqual(racers[0].tfvars().api);
  },
);

test("writes go manifest, zip, release; each is conditional and checksummed; the digest is the manifest's SHA-256", async () => {
  const relay = await watch();
  const { bucket, project } = await createShop(minio, { env: relay.env, packages: { api: { source: "api" } } });
  const { digest, artifact } = (await project.build()).packages.api;
  const writes = relay.calls.filter(({ method }) => method === "PUT");
  expect(writes.map(({ url }) => /manifests|\.zip|releases/.exec(url)[0])).toEqual(["manifests", ".zip", "releases"]);
  expect(writes[1].headers).toMatchObject({ "if-none-match": "*", "x-amz-checksum-sha256": artifact.source_code_hash });
  expect(artifact.s3_key).toBe(`shop/api/${digest}.zip`);
  const manifest = await minio.download({ s3_bucket: bucket, s3_key: `shop/_meta/v1/manifests/api/${digest}.json` });
  expect(createHash("sha256").update(manifest).digest("hex")).toBe(digest);
});

test("an unchanged build on a fresh runner writes nothing, downloads no zip, and asks twice per package", async () => {
  const requestsFor = async (count) => {
    const packages = Object.fromEntries(Array.from({ length: count }, (_, index) => [`p${index}`, { source: "api" }]));
    const { project } = await createShop(minio, { packages });
    await project.build();
    const relay = await watch();
    expect((await project.checkout().json(["build"], { env: relay.env })).baseline).toBe("release");
    expect(relay.calls.filter((call) => call.method === "PUT" || isZipDownload(call))).toEqual([]);
    return relay.calls.length;
  };
  expect((await requestsFor(12)) - (await requestsFor(2))).toBe(20);
});

test("with the read-only policy, a build of stored code works, and a pull request can preview new code", async () => {
  const { bucket, project } = await createShop(minio);
  project.env = { ...project.env, ...(await credentialsFor(minio, shippedPolicy("publish", bucket, "shop"))) };
  await project.build();
  await project.write({ "api/app.py": code(2), "worker/app.py": code(2) }).build();
  const stored = await minio.versions(bucket);

  const relay = await watch();
  const reader = project.checkout();
  reader.env = { ...relay.env, ...(await credentialsFor(minio, shippedPolicy("read-only", bucket, "shop"))) };
  expect((await reader.build()).stderr).toBe("");
  expect(reader.read(TFVARS)).toBe(project.read(TFVARS));

  // Both zips exist, but not as one release.
  expect((await reader.write({ "api/app.py": code("api 1") }).build()).stderr).toContain(
    "warning: could not record the release",
  );

  reader.write({ "api/app.py": code(3) });
  const before = reader.read(TFVARS);
  expect(await reader.failure()).toMatchObject({
    code: "access-denied",
    message: expect.stringContaining("s3:PutObject"),
  });
  expect(reader.read(TFVARS)).toBe(before);

  const { packages } = await reader.remove(TFVARS, ".lambda-ship").json(["preview", "--var-file", "plan.tfvars.json"]);
  expect(packages.api.changes.modified).toEqual(["app.py"]);
  expect(relay.calls.filter(isZipDownload)).toEqual([]);
  expect(await minio.versions(bucket)).toEqual(stored);
  await project.write({ "api/app.py": code(3) }).build();
  const real = project.tfvars();
  expect(reader.tfvars("plan.tfvars.json")).toEqual({
    ...real,
    api: { ...real.api, s3_object_version: "lambda-ship-planning-only" },
  });
});

test("credentials that can only get objects still build what is stored", async () => {
  const { bucket, project } = await createShop(minio);
  await project.build();
  const Statement = [
    { Effect: "Allow", Action: ["s3:GetObject", "s3:GetObjectVersion"], Resource: `arn:aws:s3:::${bucket}/*` },
  ];
  const reader = project.checkout();
  expect((await reader.json(["build"], { env: await credentialsFor(minio, Statement) })).stderr).toContain(
    "s3:ListBucketVersions",
  );
  expect(reader.read(TFVARS)).toBe(project.read(TFVARS));
});

test.each([
  ["overwrites our key", ({ s3_bucket, s3_key }) => minio.put(s3_bucket, s3_key, "foreign")],
  ["hides it behind a delete marker", ({ s3_bucket, s3_key }) => minio.delete(s3_bucket, s3_key)],
  [
    "copies it over itself, metadata and all",
    ({ s3_bucket: Bucket, s3_key: Key, s3_object_version }) =>
      minio.s3.send(
        new CopyObjectCommand({ Bucket, Key, CopySource: `${Bucket}/${Key}?versionId=${s3_object_version}` }),
      ),
  ],
])("when someone %s, tfvars keeps the original version, with a warning", async (_name, tamper) => {
  const { project } = await createShop(minio);
  await project.build();
  await tamper(project.tfvars().api);
  const fresh = project.checkout();
  expect((await fresh.build()).stderr).toContain("overwritten or deleted");
  expect(fresh.read(TFVARS)).toBe(project.read(TFVARS));
});

test.each([false, true])(
  "a deleted version is uploaded again, with a warning (an impostor on its key: %s)",
  async (impostor) => {
    const { bucket, project } = await createShop(minio);
    const { digest, artifact: old } = (await project.build()).packages.api;
    const Metadata = { "lambda-ship-digest": digest, "lambda-ship-hash": old.source_code_hash };
    if (impostor) await minio.put(bucket, old.s3_key, "other bytes", { Metadata });
    await minio.delete(bucket, old.s3_key, old.s3_object_version);
    expect((await project.build()).stderr).toContain("Terraform will update the function");
    expect(project.tfvars().api.s3_object_version).not.toBe(old.s3_object_version);
    expect(base64Sha256(await minio.download(project.tfvars().api))).toBe(old.source_code_hash);
  },
);

test("--only does not keep an entry whose object is gone", async () => {
  const { bucket, project } = await createShop(minio);
  const { s3_key, s3_object_version } = (await project.build()).packages.worker.artifact;
  await minio.delete(bucket, s3_key, s3_object_version);
  await project.build("--only", "api");
  expect(base64Sha256(await minio.download(project.tfvars().worker))).toBe(project.tfvars().worker.source_code_hash);
});

test("a lifecycle rule that would delete artifacts stops each build until it is allowed, and never pull", async () => {
  const { bucket, project } = await createShop(minio);
  const Rules = [{ ID: "old", Status: "Enabled", Filter: { Prefix: "" }, Expiration: { Days: 30 } }];
  await minio.s3.send(
    new PutBucketLifecycleConfigurationCommand({ Bucket: bucket, LifecycleConfiguration: { Rules } }),
  );
  for (const _run of [1, 2]) expect((await project.failure()).code).toBe("lifecycle-rule");
  const config = { store: { bucket, prefix: "shop" }, packages: { api: { source: "api" } } };
  const { release } = await project.configure({ ...config, defaults: { allow: ["lifecycle-rule"] } }).build();
  await project.configure(config).json(["pull", release]);
});
