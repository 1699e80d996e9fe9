// Errors that stop a deployment or a rollback, and how a user follows each one's fix. The rows are as in builds.ts, but
// their project is a Shop that has been deployed once, and its release is `first`.

import { functionArn } from "../../rig/cloud.ts";
import { says, ships } from "./support.ts";

const withId = (command) =>
  says(new RegExp(`lambda-ship (${command} ID[^;]*)`), (shop, line) => line.replace("ID", shop.first).split(" "));
const STACKS = { stacks: { sandbox: { dev: true, terraform: { workspace: "sandbox" } } } };

// biome-ignore format: a table
export const DEPLOYMENTS = [
  { code: "approval-required", prepare: (shop) => shop.edit({ api: 2 }), args: ["up"], follow: says(/pass (--\w+)/, (_, flag) => ["up", flag]) },
  { code: "terraform-missing", prepare: (shop) => shop.configure({ ...shop.config, terraform: { binary: "no-such-terraform" } }), args: ["up", "--yes"], follow: says(/set terraform.binary/, (shop) => void shop.configure(shop.config)) },
  { code: "not-a-dev-stack", args: ["dev", "--once"], follow: says(/set dev: true/, (shop) => void shop.configure({ ...shop.config, dev: true })) },
  { code: "no-functions", config: STACKS, args: ["dev", "--once", "--stack", "sandbox"], follow: ships(/run lambda-ship (.*) first/, "--yes") },
  { code: "release-unknown", args: ["pull", "ffff"], follow: says(/from lambda-ship (.*)/, async (shop, line) => ["pull", (await shop.json(line.split(" "))).releases[0].id]) },
  { code: "release-mixed", prepare: (shop) => shop.failUp({ api: 2, worker: 2 }, 1), args: ["pull"], follow: withId("pull") },
  { code: "foreign-code", prepare: async (shop) => { await shop.up({ api: 2 }); shop.cloud.functions.set(functionArn("default", "api"), "hotfix"); }, args: ["rollback"], follow: withId("rollback") },
  { code: "rollback-ambiguous", prepare: async (shop) => { for (const api of [2, 3]) await shop.buildAndApply({ api }); }, args: ["rollback"], follow: withId("rollback") },
  { code: "no-deployment", config: STACKS, prepare: async (shop) => { shop.first = await shop.justBuild({}, "--stack", "sandbox"); }, args: ["pull", "--stack", "sandbox"], follow: withId("pull") },
  { code: "stale-artifact", prepare: (shop) => shop.edit({ api: 2 }), args: ["check", "--guard"], input: (shop) => JSON.stringify({ artifacts: JSON.stringify(shop.tfvars()) }), follow: ships(/run lambda-ship (build)/) },
  { code: "old-code", prepare: async (shop) => { await shop.up({ api: 2 }); await shop.json(["rollback", "--apply", "--yes"]); }, follow: ships(/lambda-ship (allow [^;]*)/) },
];
