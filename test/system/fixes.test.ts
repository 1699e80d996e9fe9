import { expect, test } from "vitest";
import { Project, temporaryFolder } from "../rig/project.ts";
import { Shop } from "../rig/releases.ts";
import { BUILDS } from "./fixes/builds.ts";
import { DEPLOYMENTS } from "./fixes/deployments.ts";

const OFFLINE = {
  npm_config_offline: "true",
  npm_config_audit: "false",
  UV_OFFLINE: "1",
  PIP_CONFIG_FILE: "/dev/null",
};

async function expectFixToWork(project, { code, prepare, args = ["build"], cwd, input, follow }) {
  await prepare?.(project);
  const error = await project.failure(args, { cwd, input: input?.(project) });
  expect(error.code, error.message).toBe(code);
  const next = await follow(project, error);
  const { code: status, stderr } = await project.ship(Array.isArray(next) ? next : args, {
    cwd,
    input: input?.(project),
  });
  expect(status, `after "${error.fix}":\n${stderr}`).toBe(0);
}

test.each(BUILDS)("the fix of $code leads to a build (row %#)", async (row) => {
  const {
    files,
    env,
    pkg = {},
    config = { packages: { api: { source: pkg.archive ? undefined : "api", ...pkg } } },
  } = row;
  const project = new Project(files, { env: { ...OFFLINE, npm_config_cache: temporaryFolder(), ...env } });
  if (config) project.configure(config);
  if (row.git) await project.commit();
  await expectFixToWork(project, row);
});

test.each(DEPLOYMENTS)("the fix of $code lets the command pass", async (row) => {
  const shop = await Shop.open(row.config);
  shop.first = await shop.up({});
  await expectFixToWork(shop, row);
});
