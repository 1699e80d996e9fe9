import * as z from "zod/mini";
import { mapping } from "./schema-parts.ts";

const files = mapping({ use: z.literal("files") });

const withOptions = z.discriminatedUnion("use", [files]);

/** The `build` key of a package: a builder's name, or `{ use, ...options }`. */
export const buildSchema = z.union([z.enum(["files"]), withOptions]);

export type BuildOptions = z.infer<typeof withOptions>;

export function toBuildOptions(build: z.infer<typeof buildSchema> = "files"): BuildOptions {
  return typeof build === "string" ? { use: build } : build;
}
