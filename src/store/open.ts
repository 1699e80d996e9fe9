import { ShipError } from "../system/errors.ts";
import type { Host } from "../system/progress.ts";
import { quote } from "../system/text.ts";
import type { BucketSettings, S3StoreSettings, StoreSettings } from "../workspace/workspace.ts";
import { LocalStore } from "./local-store.ts";
import { RegionalStore } from "./regional-store.ts";
import type { Store } from "./store.ts";

/** Fails here, before any work, if the store cannot be used. See `Store.mayWrite`. */
export async function openStore(
  settings: StoreSettings & Pick<Store, "isDev">,
  host: Host,
  { mayWrite = false } = {},
): Promise<Store> {
  return Object.assign(await openPlaces(settings, host, mayWrite), { isDev: settings.isDev });
}

async function openPlaces(settings: StoreSettings, host: Host, mayWrite: boolean): Promise<Store> {
  const { home, byRegion, others } =
    settings.kind === "local"
      ? { home: new LocalStore(settings.folder, mayWrite), byRegion: undefined, others: [] }
      : await openBuckets(settings, host, mayWrite);
  const placed = Object.entries(settings.packageRegions ?? {});
  if (placed.length === 0 && others.length === 0) return home;
  const placements = placed.map(([name, regions]) => {
    const storeIn = (region: string): Store =>
      byRegion ? (byRegion.get(region) ?? noBucket(name, region, settings)) : home;
    const stores = new Map(
      [regions]
        .flat()
        .sort()
        .map((region) => [region, storeIn(region)]),
    );
    return [name, { stores, isList: typeof regions !== "string" }] as const;
  });
  return new RegionalStore(home, others, new Map(placements));
}

export function locationOf({ bucket, prefix }: BucketSettings): string {
  return `s3://${bucket}/${prefix}`;
}

async function openBuckets(
  settings: S3StoreSettings,
  host: Host,
  mayWrite: boolean,
): Promise<{ home: Store; others: Store[]; byRegion: Map<string, Store> }> {
  const { openS3Store } = await import("./s3/s3-store.ts");
  const all = [settings, ...(settings.regions ?? [])];
  const distinct = all.filter((one) => one === all.find((other) => locationOf(other) === locationOf(one)));
  const stores = await Promise.all(distinct.map((one) => openS3Store(one, host, mayWrite)));
  const [home, ...others] = stores as [(typeof stores)[number], ...Store[]];
  const byRegion = new Map<string, Store>([[home.region, home]]);
  for (const one of settings.regions ?? []) {
    const store = stores.find(({ location }) => location === locationOf(one)) as (typeof stores)[number];
    if (store.region === one.region) byRegion.set(one.region, store);
  }
  return { home, others, byRegion };
}

function noBucket(name: string, region: string, settings: StoreSettings): never {
  const stack = settings.kind === "s3" ? settings.stack : undefined;
  throw new ShipError({
    code: "region-without-bucket",
    message: `the package ${quote(name)} is for ${region}, where the store has no bucket of its own`,
    detail: "Lambda reads code only from a bucket in the function's region.",
    fix: `set store.regions.${region}.bucket, under the stack if that has a bucket of its own; if the stack does not run there, list the regions where it does in stacks.${stack ?? "NAME"}.regions`,
  });
}
