import * as z from "zod/mini";
import type { Store } from "../store.ts";
import { readRecord, writeRecord } from "./record.ts";

const packageSchema = z.object({
  name: z.string(),
  version: z.nullable(z.string()),
  license: z.nullable(z.string()),
  /** Unzipped bytes. */
  size: z.number(),
  /** Its folder in the zip. Null if it is in a bundle. */
  path: z.nullable(z.string()),
  /** The files and packages that lead to it, from the handler's. */
  via: z.array(z.string()),
});
const schema = z.object({ packages: z.array(packageSchema) });

/** A dependency that is in a zip. */
export type ContainedPackage = z.infer<typeof packageSchema>;

export function contentsPath(name: string, digest: string): string {
  return `contents/${name}/${digest}.json`;
}

/** Undefined if the zip's builder named no dependencies, or the record is damaged. */
export async function readContents(
  store: Store,
  name: string,
  digest: string,
): Promise<ContainedPackage[] | undefined> {
  return (await readRecord(store, contentsPath(name, digest), schema))?.value?.packages;
}

/** The first record stays, as the first zip does. */
export async function writeContents(
  store: Store,
  name: string,
  digest: string,
  packages: readonly ContainedPackage[] = [],
): Promise<void> {
  if (packages.length > 0) await writeRecord(store, contentsPath(name, digest), { packages });
}
