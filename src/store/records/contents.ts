import * as z from "zod/mini";
import type { Store } from "../store.ts";
import { readRecord, writeRecord } from "./record.ts";

/** A dependency that is in a zip. Spelled out, since the library's declarations must not need zod. */
export interface ContainedPackage {
  /** The type of its package URL. */
  ecosystem: "npm" | "pypi" | "golang" | "maven" | "nuget" | "gem";
  name: string;
  version: string | null;
  /** As the package declares it, which need not be an SPDX expression. */
  license: string | null;
  /** Unzipped bytes. */
  size: number;
  /** Its files and folders in the zip; or, if it is embedded, the bundle or binary that has its code. */
  paths: string[];
  isEmbedded: boolean;
  /** The files and packages that lead to it, from the function's own. */
  via: string[];
}

const packageSchema: z.ZodMiniType<ContainedPackage> = z.object({
  ecosystem: z.enum(["npm", "pypi", "golang", "maven", "nuget", "gem"]),
  name: z.string(),
  version: z.nullable(z.string()),
  license: z.nullable(z.string()),
  size: z.number(),
  paths: z.array(z.string()),
  isEmbedded: z.boolean(),
  via: z.array(z.string()),
});
const importSchema = z.object({ name: z.string(), importer: z.string() });
const schema = z.object({ packages: z.array(packageSchema), layerImports: z.array(importSchema) });

/** A module that the handler cannot load without, and that neither the zip nor the runtime has. */
export type LayerImport = z.infer<typeof importSchema>;
export type Contents = z.infer<typeof schema>;

export function contentsPath(name: string, digest: string): string {
  return `contents/${name}/${digest}.json`;
}

/** Undefined if there was nothing to record, an earlier version stored the zip, or the record is damaged. */
export async function readContents(store: Store, name: string, digest: string): Promise<Contents | undefined> {
  return (await readRecord(store, contentsPath(name, digest), schema))?.value;
}

/** The first record stays, as the first zip does. */
export async function writeContents(store: Store, name: string, digest: string, contents: Contents): Promise<void> {
  await writeRecord(store, contentsPath(name, digest), contents);
}
