// The workspace that the faults are aimed at, and the audit that follows each, without any of the product's code.
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import JSZip from "jszip";
import { expect } from "vitest";
import { Project } from "../../rig/project.ts";
import { base64Sha256 } from "../../rig/zip.ts";

/** The folder whose files each package's zip must hold. */
const FOLDERS = { api: "api", worker: "worker", report: "report/in" };

const PACKAGES = {
  api: { source: "api" },
  worker: { source: "worker" },
  report: { source: "report", build: { use: "command", run: "cp -R in/. out", output: "out", inputs: ["in"] } },
};

/** `api` changes for every build, `report` has a builder, and `worker` has enough files for every cache to hold it. */
export async function createWorld(minio, store, random) {
  const bucket = store === "s3" ? await minio.createBucket() : undefined;
  const project = new Project({ "report/in/0.bin": random.bytes(1_000) }, { env: minio.env });
  for (let index = 0; index < 10; index++)
    project.write({ [`api/${index}.bin`]: random.bytes(20_000).toString("hex") });
  for (let index = 0; index < 510; index++)
    project.write({ [`worker/${index}.txt`]: random.bytes(40).toString("hex") });
  project.configure({ ...(bucket && { store: { bucket, prefix: "shop" } }), packages: PACKAGES });
  return { project, minio, bucket, random, buildMs: 0 };
}

export function editSources({ project, random }) {
  project.write({ [`api/${random.below(12)}.bin`]: random.bytes(30_000) });
  if (random.below(3) === 0) project.write({ "report/in/0.bin": random.bytes(1_000) });
  if (random.below(6) === 0) project.write({ [`worker/${random.below(510)}.txt`]: random.bytes(80) });
}

/** The digest as docs/reference/store-format.md defines it. */
function digestOf(files) {
  const sha256 = (data) => createHash("sha256").update(data).digest("hex");
  const entries = files
    .toSorted(([a], [b]) => (a < b ? -1 : 1))
    .map(([path, bytes]) => ({ executable: false, kind: "file", path, sha256: sha256(bytes), size: bytes.length }));
  return sha256(JSON.stringify({ entries, format: 1 }));
}

export function sourceDigests({ project }) {
  const filesIn = (folder) =>
    fs.readdirSync(project.path(folder)).map((file) => [file, fs.readFileSync(project.path(folder, file))]);
  return Object.fromEntries(Object.entries(FOLDERS).map(([name, folder]) => [name, digestOf(filesIn(folder))]));
}

/** Requires that each artifact has its hash, and the contents that its key promises. Returns the digests. */
export async function auditTfvars({ project, minio, bucket }) {
  const digests = {};
  for (const [name, entry] of Object.entries(project.tfvars())) {
    const bytes = bucket ? await minio.download(entry) : fs.readFileSync(project.path(entry.filename));
    expect(base64Sha256(bytes)).toBe(entry.source_code_hash);
    const { files } = await JSZip.loadAsync(bytes, { checkCRC32: true });
    digests[name] = digestOf(
      await Promise.all(Object.entries(files).map(async ([path, file]) => [path, await file.async("nodebuffer")])),
    );
    expect(entry.s3_key ?? entry.filename).toBe(
      `${bucket ? "shop" : ".lambda-ship/store"}/${name}/${digests[name]}.zip`,
    );
  }
  return digests;
}
