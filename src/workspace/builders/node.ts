import * as z from "zod/mini";
import { mapping, optional, text, textList } from "../schema-parts.ts";
import { prune, timeout } from "./common.ts";

const LOADERS = ["js", "jsx", "ts", "tsx", "json", "text", "base64", "binary", "dataurl", "file", "empty"] as const;

export const nodeOptions = mapping({
  use: z.literal("node"),
  bundle: optional(
    "Bundle with esbuild, or ship the files with their production dependencies. Default: true, except for a layer without an entry.",
    z.boolean(),
  ),
  entry: optional(
    "The file to bundle. Default: the handler's file, else index, in the source or its src; else the main of package.json.",
    text,
  ),
  format: optional(
    "The bundle's module format. Default: esm if the entry is an ES module or must import a shipped one, else cjs.",
    z.enum(["cjs", "esm"]),
  ),
  external: optional("More packages to install beside the bundle, and not bundle; * is a wildcard.", textList),
  provided: optional(
    "Packages that the runtime or a layer provides, even if the lockfile has them; * is a wildcard.",
    textList,
  ),
  sourcemap: optional("Add a source map, whose paths start from the workspace. Default: false.", z.boolean()),
  minify: optional("Minify the bundle. Default: false.", z.boolean()),
  define: optional("Identifiers to replace with JavaScript expressions.", z.record(text, text)),
  loader: optional("How to import other kinds of file, by extension.", z.record(text, z.enum(LOADERS))),
  conditions: optional(
    "More conditions for the exports and imports of package.json, such as source. Default: the customConditions of tsconfig.json.",
    textList,
  ),
  scripts: optional("Run the install scripts of the project and its dependencies. Default: false.", z.boolean()),
  inputs: optional("Files and folders outside the project that its install scripts read.", textList),
  prune,
  timeout,
});

export type NodeOptions = z.infer<typeof nodeOptions>;
