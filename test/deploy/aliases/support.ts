import { functionArn } from "../../rig/cloud.ts";
import { Shop } from "../../rig/releases.ts";

export const API = functionArn("default", "api");
export const LIVE = `${API}:live`;
export const BACK = ["rollback", "--apply", "--yes"];

/** A shop whose `api` has been deployed twice, as `good` with the first declaration and then as `bad` with the second. */
export async function afterBadRelease(first, second = first, config = {}) {
  const shop = await Shop.open(config);
  const { cloud } = shop;
  await cloud.declare(shop, { api: first, worker: {} }).commit();
  const good = await shop.up({});
  const commit = (await shop.exec("git", ["rev-parse", "HEAD"])).slice(0, 12);
  const hash = cloud.functions.get(API);
  await cloud.declare(shop, { api: second, worker: {} }).edit({ api: "bad" }).commit();
  const bad = await shop.up({});
  return { shop, cloud, versions: cloud.versions, good, bad, commit, hash, badHash: cloud.functions.get(API) };
}

export async function running(shop) {
  const { status, releases } = (await shop.json(["history"])).running;
  return status === "release" ? releases[0] : status;
}

export function faultsOf({ functions }) {
  return functions.filter(({ status }) => status !== "live").map(({ address, status }) => `${address} ${status}`);
}

/** The arguments of the first of our commands that a fix names. */
export function commandIn(fix) {
  return /lambda-ship ([\w -]+?)(?:[;,]|$)/.exec(fix)[1].split(" ");
}
