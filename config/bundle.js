// Bundles the CLI into dist/. Code behind a dynamic import becomes a chunk that loads on demand.
import { copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { build, transform } from "esbuild";
import { lazyChildProcess, oneChunkFor } from "./bundle-plugins.js";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
rmSync("dist", { recursive: true, force: true });

const output = { platform: "node", target: "node20", minifyWhitespace: true, minifySyntax: true, logLevel: "warning" };
// dist/ is CommonJS, which Node starts faster than ES modules, and whose compiled code it can cache.
const commonJs = {
  ...output,
  format: "cjs",
  supported: { "dynamic-import": false },
  define: { "import.meta.url": "importMetaUrl" },
  banner: { js: '"use strict";const importMetaUrl=require("node:url").pathToFileURL(__filename).href;' },
};
const bundling = {
  bundle: true,
  outdir: "dist",
  mainFields: ["module", "main"],
  // Proxy auto-config needs a JavaScript engine of its own, and the AWS CLI does without it too.
  external: ["esbuild", "pac-proxy-agent"],
  alias: {
    // The same parser as ES modules, of which the bundler can drop what we do not call.
    yaml: "./node_modules/yaml/browser/index.js",
    // The lock opens too few files to need it, and it patches fs for the whole process.
    "graceful-fs": "node:fs",
    // Its ES module declares a `require` of its own, which would hide ours in CommonJS.
    "web-tree-sitter": "./node_modules/web-tree-sitter/web-tree-sitter.cjs",
  },
};

// esbuild splits only ES modules, so the chunks are converted afterwards.
const MAIN = "src/cli/main.ts";
const { metafile, outputFiles } = await build({
  ...output,
  ...bundling,
  entryPoints: [MAIN],
  format: "esm",
  splitting: true,
  entryNames: "[name]-[hash]",
  write: false,
  metafile: true,
  plugins: [lazyChildProcess, await oneChunkFor("src/cli/program.ts")],
});
const [mainChunk] = Object.entries(metafile.outputs).find(([, { entryPoint }]) => entryPoint === MAIN);
await build({
  ...commonJs,
  ...bundling,
  entryPoints: { start: "src/cli/start.ts", worker: "src/archive/workers/worker.ts" },
  define: { ...commonJs.define, MAIN_CHUNK: JSON.stringify(basename(mainChunk)) },
});
// Each chunk is a function, which src/cli/start.ts compiles and calls.
const asFunction = { banner: `(function(module,require,__filename,__dirname){${commonJs.banner.js}`, footer: "})" };
for (const { path, text } of outputFiles)
  writeFileSync(path, (await transform(text, { ...commonJs, ...asFunction })).code);
writeFileSync("dist/package.json", JSON.stringify({ type: "commonjs", imports: { "#dist/*": "./*" } }));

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
