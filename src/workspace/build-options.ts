import * as z from "zod/mini";
import * as BUILDERS from "../builders/registry.ts";

type Builder = (typeof BUILDERS)[keyof typeof BUILDERS];

const schemas = Object.values<Builder>(BUILDERS).map(({ options }) => options);

const withOptions = z.discriminatedUnion("use", schemas as [Builder["options"], ...Builder["options"][]]);

const name = z
  .enum(Object.keys(BUILDERS) as (keyof typeof BUILDERS)[])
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
