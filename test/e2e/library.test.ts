import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { baseEnv } from "../rig/environment.ts";
import { open } from "../rig/library.ts";
import { startRelay } from "../rig/relay.ts";
import { startMoto } from "../rig/servers.ts";
import { createShop } from "../rig/shop.ts";

let moto;
beforeAll(async () => {
  moto = await startMoto();
});
afterAll(() => moto.stop());

test("engines that run side by side each use the keys, profile and endpoint of their own env", async () => {
  const relays = await Promise.all([1, 2, 3].map(() => startRelay(moto)));
  onTestFinished(() => relays.forEach((relay) => void relay.stop()));
  const { project } = await createShop(moto);
  const profile = (name, relay) =>
    `[profile ${name}]\nregion = us-east-1\nendpoint_url = ${relay.url}\naws_access_key_id = key-${name}\naws_secret_access_key = secret\n`;
  project.write({ "aws-config": profile("two", relays[1]) + profile("three", relays[2]) });
  const withProfile = (AWS_PROFILE) => ({
    AWS_PROFILE,
    AWS_CONFIG_FILE: project.path("aws-config"),
    AWS_ACCESS_KEY_ID: undefined,
    AWS_SECRET_ACCESS_KEY: undefined,
    AWS_ENDPOINT_URL: undefined,
  });
  const envs = [{ AWS_ACCESS_KEY_ID: "key-one", ...relays[0].env }, withProfile("two"), withProfile("three")];
  const engines = await Promise.all(
    envs.map((env) => open({ cwd: project.checkout().dir, env: { ...baseEnv, ...env } })),
  );
  for (const _round of [1, 2]) {
    const releases = await Promise.all(engines.map(async (ship) => (await ship.build()).release));
    expect(new Set(releases).size).toBe(1);
  }
  await Promise.all(engines.map((ship) => ship.close()));
  const keysAt = ({ calls }) => [
    ...new Set(calls.map(({ headers }) => /Credential=([^/]+)/.exec(headers.authorization)[1])),
  ];
  expect(relays.map(keysAt)).toEqual([["key-one"], ["key-two"], ["key-three"]]);
});
