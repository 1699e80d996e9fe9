import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { Inspector } from "../../../src/archive/manifest/inspector.ts";
import { inlineFile } from "../../../src/archive/package-file.ts";
import { WorkerPool } from "../../../src/archive/workers/pool.ts";
import { Zipper } from "../../../src/archive/zip/zipper.ts";
import { openStore } from "../../../src/store/open.ts";
import { deploymentLog } from "../../../src/store/records/deployments.ts";
import { Cache } from "../../../src/system/files/cache.ts";
import { temporaryFolder } from "../../rig/project.ts";
import { startMinio } from "../../rig/servers.ts";
import { base64Sha256 } from "../../rig/zip.ts";

const host = { notify: () => {} };
let minio;
beforeAll(async () => {
  minio = await startMinio();
  vi.stubEnv("AWS_ENDPOINT_URL", minio.url);
});
afterAll(() => minio.stop());

async function zipped() {
  const [cache, pool] = [new Cache(temporaryFolder()), new WorkerPool()];
  const manifest = await new Inspector(cache, pool).manifestOf([inlineFile("f", "content")]);
  return { manifest, zip: await new Zipper(cache, pool).zip("api", manifest) };
}

describe.each([
  ["local", async () => openStore({ kind: "local", folder: temporaryFolder() }, host)],
  ["S3", async () => openStore({ kind: "s3", bucket: await minio.createBucket(), prefix: "a b/é+${x}|" }, host)],
])("the %s store", (_name, open) => {
  test("finds, lists and returns what was put, until it is deleted", async () => {
    const [store, { manifest, zip }] = [await open(), await zipped()];
    expect(await store.findArtifact("api", manifest.digest)).toBeUndefined();
    const artifact = await store.putArtifact("api", manifest, zip);
    expect(await store.findArtifact("api", manifest.digest)).toMatchObject(artifact);
    expect(base64Sha256(await store.readArtifact(artifact))).toBe(artifact.hash);
    const [listed] = (await store.inventory()).zips;
    expect(await store.hashIfOurs(listed)).toBe(artifact.hash);
    await store.deleteZips([listed]);
    expect(await store.findArtifact("api", manifest.digest)).toBeUndefined();
  });

  test("a runner that loses the race adopts the winner's version and hash", async () => {
    const [store, { manifest, zip }] = [await open(), await zipped()];
    const winner = await store.putArtifact("api", manifest, zip);
    // The same entries in other bytes, as another compressor would give: here, with a comment.
    const other = Buffer.concat([(await store.readArtifact(winner)).subarray(0, -2), Buffer.from([1, 0, 33])]);
    const path = join(temporaryFolder(), "other.zip");
    writeFileSync(path, other);
    expect(
      await store.putArtifact("api", manifest, { path, size: other.length, hash: base64Sha256(other) }),
    ).toMatchObject(winner);
  });

  test("a record is created once, and replaced only by who read it last", async () => {
    const store = await open();
    const write = (text, tag) => store.writeRecord("things/a.json", Buffer.from(text), tag);
    expect([await write("1"), await write("2")]).toEqual([true, false]);
    const { tag } = await store.readRecord("things/a.json");
    expect([await write("3", tag), await write("4", tag)]).toEqual([true, false]);
    expect((await store.readRecord("things/a.json")).bytes.toString()).toBe("3");
    expect((await store.listRecords("things")).map(({ path }) => path)).toEqual(["a.json"]);
    await store.deleteRecords(["things/a.json"]);
    expect([await store.readRecord("things/a.json"), await store.listRecords("things")]).toEqual([undefined, []]);
  });

  test("concurrent appends to a log lose no entry", async () => {
    const log = deploymentLog(await open(), { stack: null, terraformWorkspace: "../a b" });
    const releases = [..."012345"].map((digit) => digit.repeat(12));
    await Promise.all(releases.map((release) => log.append({ release, time: "" }, () => false)));
    expect((await log.latest()).map(({ release }) => release).sort()).toEqual(releases);
  });
});
