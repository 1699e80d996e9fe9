import { readdirSync } from "node:fs";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { mapConcurrently } from "../../../src/system/concurrency.ts";
import { credentialsFor, shippedPolicy } from "../../rig/policies.ts";
import { Project } from "../../rig/project.ts";
import { startRelay } from "../../rig/relay.ts";
import { markDeployed } from "../../rig/releases.ts";
import { startMinio } from "../../rig/servers.ts";
import { code, createShop, TFVARS } from "../../rig/shop.ts";
import { base64Sha256 } from "../../rig/zip.ts";

const EAGER = ["gc", "--yes", "--keep", "1", "--older-than", "0s", "--grace", "0s", "--no-live-check"];
let minio;
beforeAll(async () => {
  minio = await startMinio();
});
afterAll(() => minio.stop());

const isDelete = ({ method, url }) => method === "POST" && url.includes("?delete");

async function buildApi(project, version, ...args) {
  return (await project.write({ "api/app.py": code(version) }).build(...args)).packages.api;
}

async function actionsOf(project, args = EAGER, options = {}) {
  return (await project.json(args, options)).unreferenced.map(({ action }) => action);
}

async function isStored({ artifact }) {
  return (await minio.versions(artifact.s3_bucket, artifact.s3_key)).some(
    ({ VersionId }) => VersionId === artifact.s3_object_version,
  );
}

/** A shop in which only `old` is unreferenced. */
async function withOldArtifact(config = {}) {
  const { bucket, project } = await createShop(minio, config);
  const old = await buildApi(project, "old");
  await buildApi(project, "new");
  return { bucket, project, old };
}

test("gc reports, then marks, waits out the grace, and deletes the zip with its records, under the gc policy", async () => {
  const { bucket, project, old } = await withOldArtifact();
  project.env = { ...project.env, ...(await credentialsFor(minio, shippedPolicy("gc", bucket, "shop"))) };
  const before = await minio.versions(bucket);
  expect(await actionsOf(project, ["gc", "--yes", "--keep", "1", "--no-live-check"])).toEqual([]);
  expect(await actionsOf(project, ["gc", "--yes", "--older-than", "0s", "--no-live-check"])).toEqual([]);
  expect(
    await actionsOf(
      project,
      EAGER.filter((word) => word !== "--yes"),
    ),
  ).toEqual(["mark"]);
  expect(await minio.versions(bucket)).toEqual(before);

  expect(await actionsOf(project)).toEqual(["mark"]);
  expect(await actionsOf(project, [...EAGER, "--grace", "24h"])).toEqual(["wait"]);
  expect(await isStored(old)).toBe(true);
  expect(await actionsOf(project)).toEqual(["delete"]);
  const left = await minio.versions(bucket);
  expect(left.filter(({ Key, isMarker }) => isMarker || Key.includes(old.digest))).toEqual([]);
  expect(left).toHaveLength(before.length - 3);
  expect((await project.json(["history"])).releases).toHaveLength(1);
  await project.build("--check");
});

test("a build in another checkout that returns to old code between gc's runs keeps its artifact", async () => {
  const { project, old } = await withOldArtifact();
  await project.json(EAGER);
  expect((await buildApi(project.checkout(), "old")).artifact).toEqual(old.artifact);
  expect(await actionsOf(project)).not.toContain("delete");
  expect(await isStored(old)).toBe(true);
});

test("so does one that comes after gc has read its references, just before it deletes", async () => {
  const { project, old } = await withOldArtifact();
  await project.json(EAGER);
  const relay = await startRelay(minio, async (call, forward) => {
    if (call.method === "PUT") await buildApi(project.checkout(), "old");
    return forward(call);
  });
  onTestFinished(relay.stop);
  expect(await actionsOf(project, EAGER, { env: relay.env })).toEqual(["keep"]);
  expect(await isStored(old)).toBe(true);
});

test("a build that comes while gc deletes its zip names no dead version, and succeeds afterwards", async () => {
  const { project } = await withOldArtifact();
  await project.json(EAGER);
  const other = project.checkout().write({ "api/app.py": code("old") });
  let refusal;
  const relay = await startRelay(minio, async (call, forward) => {
    if (isDelete(call)) refusal ??= await other.failure();
    return forward(call);
  });
  onTestFinished(relay.stop);
  await project.json(EAGER, { env: relay.env });
  expect([refusal.code, other.exists(TFVARS)]).toEqual(["artifact-collected", false]);
  const { artifact } = await buildApi(other, "old");
  expect(base64Sha256(await minio.download(artifact))).toBe(artifact.source_code_hash);
});

test("a zip that is uploaded again right after gc deleted it keeps its new records", async () => {
  const { bucket, project, old } = await withOldArtifact();
  await project.json(EAGER);
  const other = project.checkout();
  const relay = await startRelay(minio, async (call, forward) => {
    const reply = await forward(call);
    if (isDelete(call) && call.body.includes(".zip")) await buildApi(other, "old");
    return reply;
  });
  onTestFinished(relay.stop);
  await project.json(EAGER, { env: relay.env });
  await markDeployed(other);
  expect((await other.json(["pull"])).packages.api.digest).toBe(old.digest);
  expect(await minio.versions(bucket, `shop/_meta/v1/manifests/api/${old.digest}`)).toHaveLength(1);
  expect(await actionsOf(other)).toEqual(["mark"]);
});

test("gc keeps what any stack on the prefix has in tfvars, has deployed, or released last", async () => {
  const { project } = await createShop(minio, { stacks: { dev: null, prod: null } });
  const elsewhere = project.checkout();
  const deployed = await buildApi(elsewhere, "deployed", "--stack", "prod");
  await markDeployed(elsewhere, "prod");
  const inTfvars = await buildApi(project, "in tfvars", "--stack", "prod");
  const garbage = await buildApi(elsewhere, "garbage", "--stack", "prod");
  const last = await buildApi(elsewhere, "last", "--stack", "prod");
  await buildApi(project, "dev", "--stack", "dev");
  for (const _run of [1, 2]) await project.json([...EAGER, "--stack", "dev"]);
  expect(await Promise.all([deployed, inTfvars, last, garbage].map(isStored))).toEqual([true, true, true, false]);
});

test("foreign objects and neighbouring prefixes are untouched, across more than 1,000 versions", async () => {
  const { bucket, project, old } = await withOldArtifact();
  for (const prefix of ["shop-eu", "shop/eu"])
    await (await createShop(minio, { store: { bucket, prefix } })).project.build();
  const foreign = [
    "shop/notes.txt",
    "shop/api/backup.zip",
    `shop/api/${"0".repeat(64)}.zip`,
    old.artifact.s3_key,
    "shop/_meta/v1/marks/notes",
  ];
  // These sort before our keys, which puts ours on the second page.
  const filler = Array.from({ length: 1_010 }, (_, index) => `shop/A/${index % 101}`);
  await mapConcurrently([...foreign, ...filler], 8, (key) => minio.put(bucket, key, "foreign"));
  const before = await minio.versions(bucket);
  for (const _run of [1, 2]) await project.json(EAGER);
  const left = new Set((await minio.versions(bucket)).map(({ VersionId }) => VersionId));
  expect(before.filter(({ VersionId }) => !left.has(VersionId)).map(({ Key }) => Key)).toEqual([
    `shop/_meta/v1/manifests/api/${old.digest}.json`,
    expect.stringMatching(/^shop\/_meta\/v1\/releases\//),
    old.artifact.s3_key,
  ]);
  expect(await isStored(old)).toBe(false);
});

test.each([
  [
    "a damaged release",
    (bucket) => minio.put(bucket, `shop/_meta/v1/releases/gone/${"a".repeat(12)}.json`, "{"),
    EAGER,
    "record-damaged",
  ],
  ["a newer layout", (bucket) => minio.put(bucket, "shop/_meta/v2/releases/a.json", "{}"), EAGER, "format-too-new"],
  ["a damaged tfvars", (_bucket, project) => project.write({ [TFVARS]: "<<<<<<<" }), EAGER, "reference-unreadable"],
  ["no Lambda to ask", () => {}, EAGER.slice(0, -1), "reference-unreadable"],
])("with %s, gc deletes nothing", async (_name, spoil, args, expected) => {
  const { bucket, project, old } = await withOldArtifact();
  await project.json(EAGER);
  await spoil(bucket, project);
  expect((await project.failure(args)).code).toBe(expected);
  expect(await isStored(old)).toBe(true);
});

test("gc collects the local store, and bounds the cache", async () => {
  const project = new Project().configure({ packages: { api: { source: "api" } } });
  await buildApi(project, "old");
  await buildApi(project, "new, and large enough to be cached".repeat(1_000));
  const { cache } = await project.json(["gc", "--yes", "--no-live-check", "--cache-size", "0"]);
  expect([cache.kept, cache.dropped > 0]).toEqual([0, true]);
  expect(readdirSync(project.path(".lambda-ship/cache/zips"))).toEqual([]);
  for (const _run of [1, 2]) await project.json(EAGER);
  expect(readdirSync(project.path(".lambda-ship/store/api")).filter((name) => name.endsWith(".zip"))).toHaveLength(1);
  await project.build("--check");
});
