// Stacks that keep their records apart may still share a regional bucket. One stack's zips would then look unused to
// the other.

import { locationOf } from "../../store/open.ts";
import type { Inventory } from "../../store/store.ts";
import { quote } from "../../system/text.ts";
import type { S3StoreSettings, StoreSettings, Workspace } from "../../workspace/workspace.ts";
import { completeStoreOf, unreadable } from "./references.ts";

/** The stack's store, with the regional buckets of every stack that keeps its records there. */
export function storeToCollect(workspace: Workspace): StoreSettings {
  const own = workspace.storeSettings();
  if (own.kind === "local") return { ...own, packageRegions: undefined };
  const stores = allStacks(workspace).flatMap((stack) => {
    const store = completeStoreOf(stack);
    return store?.kind === "s3" ? store : [];
  });
  const isSharing = (store: S3StoreSettings): boolean => locationOf(store) === locationOf(own);
  const regions = stores.filter(isSharing).flatMap((store) => store.regions ?? []);
  const locations = [own, ...regions].map(locationOf);
  for (const other of stores.filter((store) => !isSharing(store))) {
    const shared = [other, ...(other.regions ?? [])].map(locationOf).find((one) => locations.includes(one));
    if (shared === undefined) continue;
    throw unreadable(
      `${shared} also holds zips of ${describeStack(other.stack ?? null)}, whose records are in another bucket`,
      "give each stack its own bucket or prefix under store.regions",
    );
  }
  return { ...own, regions, packageRegions: undefined };
}

/** The locations of `store` that may hold zips whose records gc cannot read, each with the reason and its fix. */
export function findDoubtfulLocations(
  workspace: Workspace,
  store: StoreSettings,
  { withRecords }: Inventory,
): Map<string, string> {
  const doubts = new Map<string, string>();
  if (store.kind === "local") return doubts;
  const apart = allStacks(workspace).filter((stack) => {
    const theirs = completeStoreOf(stack);
    // A top level without a bucket only holds what the stacks share.
    if (theirs === undefined) return stack.stack !== null || workspace.config.store?.bucket !== undefined;
    return theirs.kind === "s3" && locationOf(theirs) !== locationOf(store);
  });
  for (const own of [store, ...(store.regions ?? [])]) {
    const location = locationOf(own);
    const sharer = apart.find((stack) =>
      stack.regionalBuckets().some(({ region, bucket, prefix = own.prefix }) => {
        const mayBeSame = bucket === undefined ? region === (own.region ?? region) : bucket === own.bucket;
        return mayBeSame && prefix === own.prefix;
      }),
    );
    if (sharer) {
      const fix = "give that stack its own bucket or prefix under store.regions, and set the variables of its store";
      doubts.set(location, `${describeStack(sharer.stack)} may keep zips there too\n  fix: ${fix}`);
    } else if (location !== locationOf(store) && withRecords.has(location)) {
      doubts.set(location, "another store has its records there\n  fix: give it another prefix under store.regions");
    }
  }
  return doubts;
}

function allStacks(workspace: Workspace): Workspace[] {
  return [null, ...workspace.stackNames].map((stack) => workspace.withStack(stack));
}

export function describeStack(stack: string | null): string {
  return stack === null ? "the config's top level" : `the stack ${quote(stack)}`;
}
