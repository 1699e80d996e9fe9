// esbuild plugins that shorten the start-up of the CLI.
import { readFileSync } from "node:fs";
import { relative, resolve, sep } from "node:path";
import { build } from "esbuild";

/**
 * Importing one of Node's modules as ESM loads every part of it that is otherwise lazy (fs.promises, webcrypto,
 * streams), so ours are required instead. commander gets child_process only if it uses it, which it does not.
 */
export const lazyBuiltins = {
  name: "lazy-builtins",
  setup(bundler) {
    bundler.onResolve(
      { filter: /^node:(fs|crypto|zlib|os|v8|child_process|worker_threads)$/ },
      ({ path, namespace, importer, kind }) => {
        if (namespace === "builtin" || kind === "dynamic-import") return { path, external: true };
        if (!/node_modules/.test(relative(".", importer))) return { path, namespace: "builtin" };
        const isCommanders = path === "node:child_process" && importer.includes("commander");
        return isCommanders ? { path, namespace: "builtin", suffix: "?lazy" } : undefined;
      },
    );
    bundler.onLoad({ filter: /./, namespace: "builtin" }, ({ path, suffix }) => ({
      contents: suffix
        ? `module.exports = new Proxy({}, { get: (_, key) => require("${path}")[key] });`
        : `module.exports = require("${path}");`,
    }));
  },
};

/**
 * esbuild makes a chunk for each combination of importers, which would cut the code that every command needs into
 * some fifty files. When every other module of ours imports `entry`, all that it reaches statically is one chunk.
 */
export async function oneChunkFor(entry) {
  const probe = {
    entryPoints: [entry],
    bundle: true,
    format: "esm",
    packages: "external",
    write: false,
    metafile: true,
  };
  const { inputs } = (await build(probe)).metafile;
  const core = new Set([entry]);
  for (const path of core) {
    for (const { path: imported, kind } of inputs[path]?.imports ?? [])
      if (kind === "import-statement") core.add(imported);
  }
  return {
    name: "one-chunk",
    setup(bundler) {
      bundler.onLoad({ filter: /\.ts$/ }, ({ path }) => {
        if (core.has(relative(".", path).replaceAll(sep, "/"))) return undefined;
        return { contents: `${readFileSync(path, "utf8")}\nimport ${JSON.stringify(resolve(entry))};`, loader: "ts" };
      });
    },
  };
}
