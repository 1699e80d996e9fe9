// Bundles the CLI into dist/. Code behind a dynamic import becomes a chunk that loads on demand.
import { copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { lazyBuiltins, oneChunkFor } from "./bundle-plugins.js";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
rmSync("dist", { recursive: true, force: true });

const options = {
  outdir: "dist",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  mainFields: ["module", "main"],
  external: ["esbuild"],
  // The same parser as ES modules, of which the bundler can drop what we do not call.
  alias: { yaml: "./node_modules/yaml/browser/index.js" },
  minifyWhitespace: true,
  minifySyntax: true,
  metafile: true,
  logLevel: "warning",
  // Bundled CommonJS packages call require() for Node's own modules.
  banner: {
    js: 'import{createRequire as bundleRequire}from"node:module";const require=bundleRequire(import.meta.url);',
  },
};

const { metafile } = await build({
  ...options,
  entryPoints: { main: "src/cli/main.ts" },
  plugins: [lazyBuiltins, await oneChunkFor("src/cli/program.ts")],
});
await build({
  ...options,
  entryPoints: { worker: "src/archive/worker.ts" },
  splitting: false,
  plugins: [lazyBuiltins],
});

const hclGrammar = "node_modules/@tree-sitter-grammars/tree-sitter-hcl/tree-sitter-hcl.wasm";
const assets = ["node_modules/web-tree-sitter/web-tree-sitter.wasm", hclGrammar];
for (const asset of assets) copyFileSync(asset, join("dist", basename(asset)));

const packageFolders = new Set(
  [...Object.keys(metafile.inputs), ...assets].flatMap(
    (input) => input.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? [],
  ),
);
const notices = [...packageFolders].sort().map((folder) => {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
  return `${name} ${version} (${license})\n\n${file ? readFileSync(join(folder, file), "utf8") : ""}`;
});
writeFileSync("dist/THIRD-PARTY-LICENSES.txt", notices.join(`\n${"-".repeat(80)}\n`));
