import { parseZipPath } from "./artifact.ts";
import type { Inventory, ListedZip } from "./store.ts";

/** Sorts out what is ours among everything below a store's root, by each object's path from there. */
export function takeInventory(
  location: string,
  objects: readonly (Omit<ListedZip, "name" | "digest" | "location"> & { path: string })[],
): Inventory {
  const inventory: Omit<Inventory, "withRecords"> = { zips: [], formats: new Set() };
  for (const { path, version, size, modifiedMs } of objects) {
    const zip = parseZipPath(path);
    const format = /^_meta\/v(\d+)\//.exec(path)?.[1];
    if (zip) inventory.zips.push({ ...zip, location, version, size, modifiedMs });
    else if (format) inventory.formats.add(Number(format));
  }
  return { ...inventory, withRecords: new Set(inventory.formats.size > 0 ? [location] : []) };
}
