import type { BuildOptions } from "esbuild";
import type { Adjustments } from "./adjust.ts";
import type { BundleJob } from "./job.ts";

// CommonJS code in an ES module expects these. `var`, because the function may declare them as well.
const COMMONJS_GLOBALS = [
  'import { createRequire as __shipCreateRequire } from "node:module";',
  'import { dirname as __shipDirname } from "node:path";',
  'import { fileURLToPath as __shipPathOf } from "node:url";',
  "var require = __shipCreateRequire(import.meta.url), __filename = __shipPathOf(import.meta.url), __dirname = __shipDirname(__filename);",
].join("\n");

export const META = "__shipMeta";
const IMPORT_META = Object.fromEntries(
  ["url", "dirname", "filename"].map((name) => [`import.meta.${name}`, `${META}.${name}`]),
);

/** Packages whose options are equal can share a pass. */
export function esbuildOptionsOf(
  job: BundleJob,
  customConditions: readonly string[],
  { apart }: Adjustments,
): BuildOptions {
  const { format, target, provided } = job.settings;
  const { sourcemap, define, loader, external = [], conditions = [] } = job.request.options;
  return {
    bundle: true,
    platform: "node",
    format,
    target,
    // Giving any condition turns off esbuild's default one.
    conditions: [...new Set([...conditions, ...customConditions, "module"])],
    external: [...external, ...Object.keys(apart), ...provided, "/opt/*"],
    banner: format === "esm" ? { js: COMMONJS_GLOBALS } : undefined,
    sourcemap: sourcemap ? "external" : false,
    sourcesContent: false,
    keepNames: true,
    define: { ...(format === "cjs" && IMPORT_META), ...define },
    loader: { ".node": "copy", ...loader },
  };
}
