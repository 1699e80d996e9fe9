import { locationOf } from "../../store/open.ts";
import { codeOf } from "../../system/errors.ts";
import { quote } from "../../system/text.ts";
import type { S3StoreSettings, StoreSettings, Workspace } from "../../workspace/workspace.ts";
import { unreadable } from "./references.ts";

/** The stack's store, with the regional buckets of every stack that keeps its records there. */
export function storeToCollect(workspace: Workspace): StoreSettings {
  const own = workspace.storeSettings();
  if (own.kind === "local") return { ...own, packageRegions: undefined };
  const stores = [null, ...workspace.stackNames].flatMap((stack) => bucketOf(workspace.withStack(stack)));
  const isSharing = (store: S3StoreSettings): boolean => locationOf(store) === locationOf(own);
  const regions = stores.filter(isSharing).flatMap((store) => store.regions ?? []);
  const locations = [own, ...regions].map(locationOf);
  // Another stack's zips would look unused, since its releases are recorded elsewhere.
  for (const other of stores.filter((store) => !isSharing(store))) {
    const shared = [other, ...(other.regions ?? [])].map(locationOf).find((one) => locations.includes(one));
    if (shared === undefined) continue;
    throw unreadable(
      `${shared} also holds zips of ${other.stack === undefined ? "the config's top level" : `the stack ${quote(other.stack)}`}, whose records are in another bucket`,
      "give each stack its own bucket or prefix under store.regions",
    );
  }
  return { ...own, regions, packageRegions: undefined };
}

/** None for a stack whose settings are incomplete here. */
function bucketOf(workspace: Workspace): S3StoreSettings[] {
  try {
    const store = workspace.storeSettings();
    return store.kind === "s3" ? [store] : [];
  } catch (error) {
    if (codeOf(error) === "variable-unset" || codeOf(error) === "config-invalid") return [];
    throw error;
  }
}
