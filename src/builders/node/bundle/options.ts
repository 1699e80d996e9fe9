import { AsyncResource } from "node:async_hooks";
import { dirname, resolve } from "node:path";
import type { BuildOptions, Plugin } from "esbuild";
import { packageNameOf } from "../package-json.ts";
import type { BundleJob } from "./job.ts";
import type { Lookups } from "./lookups.ts";

// CommonJS code in an ES module expects these. `var`, because the function may declare them as well.
const COMMONJS_GLOBALS = [
  'import { createRequire as __shipCreateRequire } from "node:module";',
  'import { dirname as __shipDirname } from "node:path";',
  'import { fileURLToPath as __shipPathOf } from "node:url";',
  "var require = __shipCreateRequire(import.meta.url), __filename = __shipPathOf(import.meta.url), __dirname = __shipDirname(__filename);",
].join("\n");

export const META_URL = "__shipMetaUrl";
const IMPORT_META = {
  "import.meta.url": META_URL,
  "import.meta.dirname": "__dirname",
  "import.meta.filename": "__filename",
};

export function externalPatternsOf({ request, settings }: BundleJob): string[] {
  return [...(request.options.external ?? []), ...settings.provided, "/opt/*"];
}

/** Packages whose options are equal can share a pass. */
export function esbuildOptionsOf(job: BundleJob, customConditions: readonly string[]): BuildOptions {
  const { format, target } = job.settings;
  const { sourcemap, minify, define, loader, conditions = [] } = job.request.options;
  return {
    bundle: true,
    platform: "node",
    format,
    target,
    // Giving any condition turns off esbuild's default one.
    conditions: [...new Set([...conditions, ...customConditions, "module"])],
    external: externalPatternsOf(job),
    banner: format === "esm" ? { js: COMMONJS_GLOBALS } : undefined,
    sourcemap: sourcemap ? "external" : false,
    sourcesContent: false,
    minify: minify ?? false,
    define: { ...(format === "cjs" && IMPORT_META), ...define },
    loader,
  };
}

/** For imports that name a path in node_modules, directly or through tsconfig: takes it from the install. */
export function redirectPlugin(specifiers: readonly string[], lookups: Lookups): Plugin {
  return {
    name: "node_modules",
    setup: ({ onResolve, resolve: find }) =>
      // esbuild calls back from a process that all engines share.
      onResolve(
        { filter: exactly(specifiers) },
        AsyncResource.bind(async ({ path, kind, importer, resolveDir, pluginData }) => {
          if (pluginData || lookups.isDependency(importer)) return undefined;
          const candidates = lookups.pathsFor(importer, path);
          if (candidates.every((candidate) => lookups.packages.follow(candidate) === candidate)) return undefined;
          for (const candidate of candidates) {
            const real = lookups.packages.follow(candidate);
            const found = real === null ? undefined : await find(resolve(real), { kind, resolveDir, pluginData: true });
            if (found?.errors.length === 0) return { path: found.path, sideEffects: found.sideEffects };
          }
          return undefined;
        }),
      ),
  };
}

/** For an external package of which the bundle's parts need different versions. Keys are `<importer's folder> <name>`. */
export function aliasPlugin(aliases: Readonly<Record<string, string>>): Plugin {
  return {
    name: "versions",
    setup: ({ onResolve }) =>
      onResolve({ filter: /^[@\w]/ }, ({ path, importer }) => {
        const name = packageNameOf(path);
        const alias = aliases[`${dirname(importer)} ${name}`];
        return alias === undefined ? undefined : { path: alias + path.slice(name.length), external: true };
      }),
  };
}

function exactly(texts: readonly string[]): RegExp {
  return new RegExp(`^(${texts.map((text) => text.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&")).join("|")})$`);
}
