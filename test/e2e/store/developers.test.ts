import { afterAll, beforeAll, expect, test } from "vitest";
import { credentialsFor, shippedPolicy } from "../../rig/policies.ts";
import { startMinio } from "../../rig/servers.ts";
import { code, createShop } from "../../rig/shop.ts";

let minio;
beforeAll(async () => {
  minio = await startMinio();
});
afterAll(() => minio.stop());

test("a developer's role writes to the dev stack's prefix, and to nothing that production builds from", async () => {
  const stacks = { sandbox: { dev: true, store: { prefix: "shop-sandbox" } }, prod: {} };
  const { project, bucket } = await createShop(minio, { stacks });
  await project.build("--stack", "prod");
  const before = await minio.versions(bucket, "shop/");
  const laptop = project.checkout().write({ "api/app.py": code("from a laptop") });
  const env = await credentialsFor(minio, shippedPolicy("dev", bucket, "shop-sandbox"));
  const { release } = await laptop.json(["build", "--stack", "sandbox"], { env });
  for (const args of [
    ["build", "--stack", "prod"],
    ["promote", "--from", "sandbox", "--to", "prod", "--release", release],
  ])
    expect((await laptop.failure(args, { env })).code).toBe("access-denied");
  expect(await minio.versions(bucket, "shop/")).toEqual(before);

  const devOutput = async () => (await laptop.ship(["dev", "--once", "--stack", "sandbox"])).stderr;
  expect(await devOutput()).not.toContain("[dev-prefix-shared]");
  laptop.write({ "lambda-ship.yaml": laptop.read("lambda-ship.yaml").replace("shop-sandbox", "shop") });
  expect(await devOutput()).toContain("[dev-prefix-shared]");
});
