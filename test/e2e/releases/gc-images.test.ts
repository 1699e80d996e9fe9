import { afterAll, beforeAll, expect, test } from "vitest";
import { startEcr } from "../../rig/ecr.ts";
import { Project } from "../../rig/project.ts";
import { markDeployed } from "../../rig/releases.ts";
import { startMoto } from "../../rig/servers.ts";

const EAGER = ["gc", "--images", "--stack", "dev", "--yes", "--keep", "1", "--older-than", "0", "--grace", "0"];
let moto;
let ecr;
beforeAll(async () => {
  moto = await startMoto();
  ecr = await startEcr(moto);
});
afterAll(async () => {
  await ecr.stop();
  await moto.stop();
});

test("gc --images deletes only an image that nobody else has taken, and that nothing runs", async () => {
  await ecr.createRepository("shop");
  const bucket = await moto.createBucket();
  const configure = (project, prefix) =>
    project.configure({
      store: { bucket, prefix },
      packages: { app: { image: { repository: "shop", context: "app" } } },
      stacks: { dev: {}, prod: { store: { prefix: "prod" } } },
    });
  const project = configure(
    new Project({ "app/Dockerfile": "FROM scratch\nCOPY . /\n" }, { env: { ...ecr.env } }),
    "dev",
  );
  const build = (where, version) => where.write({ "app/app.py": version }).build("--stack", "dev");
  const uris = {};
  for (const version of ["promoted", "shared", "runs", "adopted", "garbage", "current"]) {
    const { release, packages } = await build(project, version);
    uris[version] = packages.app.artifact.image_uri;
    if (version === "promoted") await project.json(["promote", "--from", "dev", "--to", "prod", "--release", release]);
    if (version === "shared") await build(configure(project.checkout(), "other"), version);
  }
  const cloud = await markDeployed(project, "dev");
  cloud.functions.set("arn:aws:lambda:us-east-1:123456789012:function:by-hand", uris.runs.slice(-64));
  const actionsOf = async (args) =>
    (await project.json(args)).images.map(({ uri, action }) => `${action} ${uri}`).sort();

  expect(await actionsOf(EAGER)).toEqual([`mark ${uris.adopted}`, `mark ${uris.garbage}`].sort());
  // A run without --images leaves those marks alone.
  expect(await actionsOf(EAGER.filter((word) => word !== "--images"))).toEqual([]);
  await build(project.checkout(), "adopted");
  expect(await actionsOf(EAGER)).toEqual([`delete ${uris.garbage}`, `mark ${uris.adopted}`]);
  const left = await Promise.all(Object.values(uris).map(ecr.hasImage));
  expect(Object.keys(uris).filter((_, index) => !left[index])).toEqual(["garbage"]);

  // What a dev stack pushed is found neither by its record nor by its tag.
  const laptop = project.checkout().write({ "app/app.py": "laptop" });
  laptop.write({ "lambda-ship.yaml": laptop.read("lambda-ship.yaml").replace("dev: {}", "dev: { dev: true }") });
  await laptop.build("--stack", "dev");
  const pendingIn = async (...args) => (await laptop.json(["preview", ...args])).packages.app.pending;
  expect([await pendingIn("--stack", "dev"), await pendingIn()]).toEqual([null, "image to build"]);

  ecr.settings.failureCode = "KmsError";
  const writes = ecr.writes();
  const { code, fix } = await project.failure(["build", "--stack", "dev"]);
  expect([code, fix, ecr.writes()]).toEqual(["aws-request-failed", expect.stringContaining("KMS"), writes]);
  ecr.settings.failureCode = undefined;
  expect(await ecr.hasImage((await build(project, "garbage")).packages.app.artifact.image_uri)).toBe(true);
});
