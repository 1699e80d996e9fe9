import { functionArn } from "../../rig/cloud.ts";
import { toAttributes } from "../../rig/declared.ts";
import { Shop } from "../../rig/releases.ts";
import { Traffic } from "../../rig/traffic.ts";

export const DEPLOY = ["deploy", "--yes"];
export const ROLLBACK = ["rollback", "--apply", "--yes"];
export const STOPPED = { code: 2 };

/** The application's repository: `api` and `worker` list their functions, which start with a placeholder. */
export async function openApp({ packages = {}, ...config } = {}, { stacks = ["default"] } = {}) {
  const app = await Shop.open();
  const listing = (name) => ({ source: name, functions: [`${config.stacks ? "{stack}" : "default"}-${name}`] });
  app.config = { packages: { ...packages }, ...config };
  for (const name of ["api", "worker"]) {
    app.config.packages[name] = { ...listing(name), ...packages[name] };
    for (const stack of stacks) app.cloud.functions.set(functionArn(stack, name), "placeholder");
  }
  return app.remove("main.tf").configure(app.config);
}

/** A shop whose aliases Terraform has made, and which has since been handed to `deploy`. */
export async function openShiftedApp(traffic = {}) {
  const world = await Traffic.open(traffic);
  const { shop } = world;
  const { terraform: _, ...config } = shop.config;
  for (const name of world.names) config.packages[name].functions = [`default-${name}`];
  shop.config = config;
  await shop.remove("main.tf", "lambda-ship.auto.tfvars.json").configure(config).json(DEPLOY);
  world.cloud.terraformCalls.length = 0;
  return world;
}

/** As an apply in the infrastructure's repository would. */
export function changeSettings({ cloud }, name, settings) {
  cloud.applied.set(functionArn("default", name), { settings: toAttributes(settings) });
}

export function hashesIn({ cloud }, stack = "default") {
  return ["api", "worker"].map((name) => cloud.functions.get(functionArn(stack, name)));
}

export function pointerOf(app, stack = "_default") {
  return JSON.parse(app.read(`.lambda-ship/store/_meta/v1/current/${stack}.json`)).lambda_artifacts;
}

export function hashesInPointer(app, stack = undefined) {
  return Object.values(pointerOf(app, stack)).map((entry) => entry.source_code_hash);
}

export const summaryOf = ({ findings }) => findings.map(({ rule, address }) => `${rule} ${address}`);
