// Bundles the library and the CLI into dist/. Code behind a dynamic import becomes a chunk that loads on demand.
import { copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
rmSync("dist", { recursive: true, force: true });

const options = {
  bundle: true,
  platform: "node",
  target: "node20",
  format: "esm",
  outdir: "dist",
  sourcemap: true,
  minifyWhitespace: true,
  minifySyntax: true,
  logLevel: "warning",
  mainFields: ["module", "main"],
  // The CommonJS packages in the bundle call require.
  banner: { js: 'import{createRequire as requireFrom}from"node:module";const require=requireFrom(import.meta.url);' },
  // Proxy auto-config needs a JavaScript engine of its own, and the AWS CLI does without it too.
  external: ["esbuild", "pac-proxy-agent"],
  // The AWS SDK warns about Node 20 on stderr unless this variable is set.
  define: { "process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED": '"true"' },
  alias: {
    // The same parser as ES modules, of which the bundler can drop what we do not call.
    yaml: "./node_modules/yaml/browser/index.js",
    // The lock opens too few files to need it, and it patches fs for the whole process.
    "graceful-fs": "node:fs",
    "signal-exit": "./config/signal-exit.cjs",
  },
};

const entryPoints = { index: "src/index.ts", cli: "src/cli/main.ts" };
const { metafile } = await build({ ...options, entryPoints, splitting: true, metafile: true });
await build({ ...options, entryPoints: { worker: "src/archive/workers/worker.ts" } });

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
