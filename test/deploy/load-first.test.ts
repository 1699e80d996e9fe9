import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { Shop } from "../rig/releases.ts";

const PYTHON = { runtime: "python3.12", handler: "app.handler" };
const UP = ["up", "--yes"];
const BROKEN = "1 / 0\ndef handler(event, context): pass\n";

async function openShop(packages = {}) {
  const shop = await Shop.open();
  const testEnv = { LOADS: shop.path("loads") };
  shop.config.packages = { api: { source: "api", ...PYTHON, testEnv }, worker: { source: "worker" }, ...packages };
  return shop.configure(shop.config).write({ loads: "" });
}

test("a handler that does not load stops up before any change, and leaves tfvars as it was", async () => {
  const shop = await openShop();
  await shop.up({});
  const before = [shop.tfvars(), shop.cloud.serial];
  const { status, findings } = await shop.write({ "api/app.py": BROKEN }).json(UP, { code: 2 });
  expect([status, findings]).toMatchObject(["stopped", [{ rule: "load-failed", address: "aws_lambda_function.api" }]]);
  expect(findings[0].message).toContain("ZeroDivisionError");
  expect([shop.tfvars(), shop.cloud.serial]).toEqual(before);

  // A release that is chosen by its id is loaded from the store, whatever the sources hold.
  const { release } = await shop.build();
  expect((await shop.edit({ api: 2 }).ship([...UP, "--release", release])).stdout).toContain("or pass --no-test");
  expect((await shop.json([...UP, "--release", release, "--no-test"])).status).toBe("live");
  expect((await shop.json(["history", "--log"])).log[0].overrides).toEqual(["--no-test"]);
  // It is not loaded again while nothing changes it.
  expect((await shop.json([...UP, "--release", release])).status).toBe("live");
});

test("a handler that needs a variable is loaded with the plan's value, which is not shown", async () => {
  const shop = await openShop();
  await shop.up({});
  shop.cloud.declare(shop, { api: { variables: { TABLE: "orders-live" } } });
  const reading = (rest) => ({
    "api/app.py": `import os\ntable = os.environ["TABLE"]\n${rest}def handler(e, c): pass\n`,
  });
  const { code, stdout, stderr } = await shop.write(reading('raise RuntimeError("broken " + table)\n')).ship(UP);
  expect([code, stdout + stderr]).toEqual([2, expect.stringContaining("RuntimeError: broken ***")]);
  expect(stdout + stderr).not.toContain("orders-live");
  const healthy = await shop.write(reading('assert table == "orders-live"\n')).ship(UP);
  expect([healthy.code, healthy.stderr.includes("Not loaded first")]).toEqual([0, false]);
});

test("a layer that raises as it is imported stops up, unless its function has test: false", async () => {
  const api = { source: "api", ...PYTHON, layers: ["base"] };
  const shop = await openShop({ api, base: { source: "base", runtime: "python3.12", layer: true } });
  shop.write({ "api/app.py": "import util\ndef handler(event, context): pass\n", "base/util.py": "" });
  await shop.cloud.declare(shop, { api: { layers: ["arn:aws:lambda:us-east-1:123456789012:layer:base:1"] } }).build();
  shop.apply();
  const serial = shop.cloud.serial;
  const { findings } = await shop.write({ "base/util.py": "raise KeyError('broken')\n" }).json(UP, { code: 2 });
  expect([findings[0].address, findings[0].message, shop.cloud.serial]).toEqual([
    "aws_lambda_function.api",
    expect.stringContaining("broken"),
    serial,
  ]);
  shop.config.packages.api.test = false;
  await shop.configure(shop.config).ship(UP);
  expect(shop.cloud.serial).toBe(serial + 1);
});

test("a pass is kept for its digest, a skip is named, and a bootstrap is not started", async () => {
  const shop = await openShop({ custom: { source: "custom", runtime: "provided.al2023" } });
  const counting = (mark) => `import os\nopen(os.environ["LOADS"], "a").write("${mark}")\ndef handler(e, c): pass\n`;
  shop.write({
    "api/app.py": counting("a"),
    "custom/bootstrap": { content: `#!/bin/sh\necho started >> ${shop.path("loads")}\n`, mode: 0o755 },
  });
  shop.cloud.fault = { after: 0 };
  const { stderr } = await shop.ship([...UP, "--strict"]);
  expect(stderr).toContain("Not loaded first: custom (a bootstrap");
  expect(stderr).toContain("Not loaded first: worker (the config gives no runtime)");
  await shop.up({});
  await shop.write({ "api/app.py": counting("b") }).up({});
  expect(readFileSync(shop.path("loads"), "utf8")).toBe("ab");
});

test.each([["check"], ["up", "--yes"]])(
  "%s gives the dates of a deprecated runtime, also if strict",
  async (...args) => {
    const shop = await Shop.open();
    await shop.cloud.declare(shop, { api: { runtime: "python3.8" }, worker: { runtime: "python3.13" } }).build();
    const { code, stderr } = await shop.ship([...args, "--strict"]);
    expect([code, stderr.match(/^note: .*/gm)]).toEqual([
      0,
      [expect.stringMatching(/python3\.8.*2027-02-01.*2027-03-03/)],
    ]);
  },
);
