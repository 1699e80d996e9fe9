import * as z from "zod/mini";
import { mapping } from "../schema-parts.ts";
import { commandOptions } from "./command.ts";
import { goOptions } from "./go.ts";
import { mavenOptions } from "./maven.ts";
import { nodeOptions } from "./node.ts";
import { pythonOptions } from "./python.ts";

const filesOptions = mapping({ use: z.literal("files") });

const withOptions = z.discriminatedUnion("use", [
  commandOptions,
  filesOptions,
  goOptions,
  mavenOptions,
  nodeOptions,
  pythonOptions,
]);

const name = z
  .enum(["command", "files", "go", "maven", "node", "python"])
  .check(z.refine((use) => use !== "command", "write it as { use: command, run: ..., output: ... }"));

/** The `build` key of a package: a builder's name, or `{ use, ...options }`. */
export const buildSchema = z.union([name, withOptions]);

/** Options without `use` are merged over the default ones before they are validated: this form is for editors. */
const overDefaults = z.looseObject({ use: z.optional(z.never()) });

export const packageBuildSchema = z.union([name, withOptions, overDefaults]) as unknown as typeof buildSchema;

export type BuildOptions = z.infer<typeof withOptions>;

export type OptionsOf<Use extends BuildOptions["use"]> = Extract<BuildOptions, { use: Use }>;

export function toBuildOptions(build: z.infer<typeof buildSchema> = "files"): BuildOptions {
  return typeof build === "string" ? ({ use: build } as BuildOptions) : build;
}
