import * as z from "zod/mini";
import { doc, mapping, optional, text, textList } from "./schema-parts.ts";

const LOADERS = ["js", "jsx", "ts", "tsx", "json", "text", "base64", "binary", "dataurl", "file", "empty"] as const;

const timeout = optional("Seconds that a program of the build may run. Default: 900.", z.number().check(z.positive()));
const prune = optional("Files to remove from the installed dependencies, in gitignore syntax.", textList);

const files = mapping({ use: z.literal("files") });

const python = mapping({
  use: z.literal("python"),
  requirements: optional(
    "A requirements file, or a pyproject.toml that has a uv.lock. Default: the one in the source.",
    text,
  ),
  extras: optional("Optional dependencies of pyproject.toml to install.", textList),
  installer: optional("Default: uv if it is on PATH, else pip.", z.enum(["uv", "pip"])),
  prune,
  timeout,
});

const node = mapping({
  use: z.literal("node"),
  bundle: optional(
    "Bundle with esbuild, or ship the files with their production dependencies. Default: true, except for a layer without an entry.",
    z.boolean(),
  ),
  entry: optional("The file to bundle. Default: the handler's file, else index or src/index.", text),
  format: optional("Default: esm if the entry is an ES module, else cjs.", z.enum(["cjs", "esm"])),
  external: optional("Packages to install beside the bundle instead of bundling them; * is a wildcard.", textList),
  provided: optional(
    "Packages that the runtime or a layer provides; * is a wildcard. Default for a bundle: @aws-sdk/*.",
    textList,
  ),
  sourcemap: optional("Add a source map. Default: false.", z.boolean()),
  minify: optional("Default: false.", z.boolean()),
  define: optional("Identifiers to replace with JavaScript expressions.", z.record(text, text)),
  loader: optional("How to import other kinds of file, by extension.", z.record(text, z.enum(LOADERS))),
  inputs: optional("Files and folders that the bundle imports in a way that is not found.", textList),
  scripts: optional("Run the dependencies' install scripts. Default: false.", z.boolean()),
  prune,
  timeout,
});

const go = mapping({
  use: z.literal("go"),
  entry: optional("The folder of the main package. Default: the source.", text),
  tags: optional("Build tags, besides lambda.norpc.", textList),
  ldflags: optional("More linker flags, such as -X main.stage=prod.", text),
  output: optional("The binary's path in the zip. Default: bootstrap.", text),
  timeout,
});

const command = mapping({
  use: z.literal("command"),
  run: doc("The command, run by the platform's shell in the source folder.", text),
  output: doc("The folder, file, zip or jar that it makes.", text),
  inputs: optional("The files, folders and patterns that it reads. Without them it runs on every build.", textList),
  env: optional(
    "The variables that change its output: a list of names to inherit, or a mapping of values to set.",
    z.union([textList, z.record(text, z.string())]),
  ),
  timeout,
});

const withOptions = z.discriminatedUnion("use", [files, python, node, go, command]);

const name = z
  .enum(["files", "python", "node", "go", "command"])
  .check(z.refine((use) => use !== "command", "write it as { use: command, run: ..., output: ... }"));

/** The `build` key of a package: a builder's name, or `{ use, ...options }`. */
export const buildSchema = z.union([name, withOptions]);

export type BuildOptions = z.infer<typeof withOptions>;

export type OptionsOf<Use extends BuildOptions["use"]> = Extract<BuildOptions, { use: Use }>;

export function toBuildOptions(build: z.infer<typeof buildSchema> = "files"): BuildOptions {
  return typeof build === "string" ? ({ use: build } as BuildOptions) : build;
}
