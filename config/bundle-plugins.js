// esbuild plugins that shorten the start-up of the CLI.
import { readFileSync } from "node:fs";
import { relative, resolve, sep } from "node:path";
import { build } from "esbuild";

/** commander loads child_process, and with it the network stack, for a feature that we do not use. */
export const lazyChildProcess = {
  name: "lazy-child-process",
  setup(bundler) {
    bundler.onResolve({ filter: /^node:child_process$/ }, ({ path, importer }) =>
      importer.includes("commander") ? { path, namespace: "lazy" } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: "lazy" }, ({ path }) => ({
      contents: `module.exports = new Proxy({}, { get: (_, key) => require("${path}")[key] });`,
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
