// What the first release stored. Every later one must read it whole, and give the same keys and hashes to what was built
// correctly. So the fixture is never regenerated: a new format gets a new fixture beside it.

import { cpSync, readdirSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { afterAll, beforeAll, expect, test } from "vitest";
import { checkout } from "../rig/environment.ts";
import { Project } from "../rig/project.ts";
import { startMinio } from "../rig/servers.ts";
import { TFVARS } from "../rig/shop.ts";

const fixture = join(checkout, "test/fixtures/format-1");
const golden = JSON.parse(readFileSync(join(fixture, "golden.json"), "utf8"));
let minio;
beforeAll(async () => {
  minio = await startMinio();
});
afterAll(() => minio.stop());

function workspace(env = {}) {
  const project = new Project({}, { env });
  cpSync(join(fixture, "workspace"), project.dir, { recursive: true, verbatimSymlinks: true });
  // Git ignores both under their real names.
  renameSync(project.path("state"), project.path(".lambda-ship"));
  renameSync(project.path("tfvars.json"), project.path(TFVARS));
  return project;
}

function identities({ packages }) {
  return Object.fromEntries(
    Object.entries(packages).map(([name, { digest, artifact }]) => [name, { digest, hash: artifact.source_code_hash }]),
  );
}

/** The first release got these wrong: a bundle's defaults, and a folder of wheels that was shipped. */
const CORRECTED = ["node", "python"];

/** The command writes the time, so it keeps its zip only if its old record still answers for it. */
function expectOnlyCorrectedToChange(result) {
  const changed = Object.entries(identities(result)).filter(
    ([name, now]) => !isDeepStrictEqual(now, golden.packages[name]),
  );
  expect(changed.map(([name]) => name)).toEqual(CORRECTED);
}

async function expectRecordsWhole(project, stack) {
  const { releases, deployments } = await project.json(["history", ...stack]);
  expect(releases.map(({ id, rolledBack }) => ({ id, rolledBack }))).toEqual(golden.releases);
  expect(deployments.map(({ release }) => release)).toEqual(golden.deployments);
  const oldest = golden.releases.at(-1).id;
  const { packages } = await project.json(["preview", "--against", oldest, ...stack]);
  expect([packages.files.changes.modified, packages.python.changes.removed]).toEqual([
    ["app.py"],
    ["wheels/tiny-1.0-py3-none-any.whl"],
  ]);
  const { unreferenced } = await project.json([
    "gc",
    "--keep",
    "0",
    "--older-than",
    "0",
    "--grace",
    "0",
    "--no-live-check",
    ...stack,
  ]);
  expect(unreferenced.map(({ name }) => name)).toEqual(["files", "files"]);
  expect((await project.json(["pull", oldest, ...stack])).release).toBe(oldest);
}

test("with its local store, cache and tfvars, every record reads, and a build changes only what was wrong", async () => {
  const project = workspace();
  const before = project.tfvars();
  const kept = await project.build("--only", "files,command");
  expect([identities(kept), kept.tfvars, project.tfvars()]).toEqual([golden.packages, "current", before]);
  await expectRecordsWhole(project, []);
  expectOnlyCorrectedToChange(await project.build());
});

test.each([
  ["its cache", [".lambda-ship/store"]],
  ["nothing", [".lambda-ship"]],
])("from %s, files are zipped to the same digest and hash", async (_name, removed) => {
  const project = workspace().remove(...removed, TFVARS);
  project.write({
    "lambda-ship.yaml": project.read("lambda-ship.yaml").replace(/^ {2}(?!files|s3)\w+: \{ source.*\n/gm, ""),
  });
  expect(identities(await project.build())).toEqual({ files: golden.packages.files });
});

test("from its bucket, every record reads, and a build uploads only what was wrong", async () => {
  const bucket = await minio.createBucket();
  const root = join(fixture, "bucket");
  const metadata = JSON.parse(readFileSync(join(fixture, "bucket-metadata.json"), "utf8"));
  for (const key of readdirSync(root, { recursive: true }).filter((name) => /\.(json|zip)$/.test(name))) {
    await minio.put(bucket, key, readFileSync(join(root, key)), {
      Metadata: metadata[key],
      ChecksumAlgorithm: "SHA256",
    });
  }
  const stored = await minio.versions(bucket);
  const project = workspace({ ...minio.env, BUCKET: bucket });
  await expectRecordsWhole(project, ["--stack", "s3"]);
  expect(await minio.versions(bucket)).toEqual(stored);
  expectOnlyCorrectedToChange(await project.build("--stack", "s3"));
  const zips = (await minio.versions(bucket)).filter(({ Key }) => Key.endsWith(".zip"));
  const added = zips.filter(({ VersionId }) => !stored.some((old) => old.VersionId === VersionId));
  expect(added.map(({ Key }) => Key.split("/")[1])).toEqual(CORRECTED);
});
