// Bundles the library, the CLI and the worker thread into dist/. Code behind a dynamic import loads on demand.
import { copyFileSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { setFlagsFromString } from "node:v8";
import { build } from "rolldown";
import precompiled from "../bin/precompiled.js";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
rmSync("dist", { recursive: true, force: true });

const bundle = (name, entry, { external = [], alias = {}, transform = {}, output = {} } = {}) => ({
  input: { [name]: entry },
  platform: "node",
  // Proxy auto-config needs a JavaScript engine of its own, and the AWS CLI does without it too.
  external: ["esbuild", "pac-proxy-agent", ...external],
  resolve: {
    mainFields: ["module", "main"],
    alias: {
      // The same parser as ES modules, of which the bundler can drop what we do not call.
      yaml: resolve("node_modules/yaml/browser/index.js"),
      // The lock opens too few files to need it, and it patches fs for the whole process.
      "graceful-fs": "node:fs",
      "signal-exit": resolve("config/signal-exit.cjs"),
      ...alias,
    },
  },
  transform: { target: "node20", ...transform },
  checks: { eval: false },
  preserveEntrySignatures: "allow-extension",
  output: {
    dir: "dist",
    // Node starts CommonJS sooner than ES modules, and a script can both import and require it.
    format: "cjs",
    dynamicImportInCjs: false,
    sourcemap: true,
    // Shorter code compiles sooner. Functions keep their names, for stack traces.
    minify: { compress: true, mangle: { toplevel: false } },
    paths: (id) => (id.endsWith("index.ts") ? "./index.js" : id),
    ...output,
  },
});

const results = await build([
  bundle("index", "src/index.ts", {
    transform: {
      // The AWS SDK warns about Node 20 on stderr unless this variable is set.
      define: {
        "process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED": '"true"',
        "process.env": "envOfDependencies()",
      },
      inject: { envOfDependencies: [resolve("src/system/context.ts"), "envOfDependencies"] },
    },
  }),
  // The CLI loads the library as any other program would.
  bundle("cli", "src/cli/main.ts", {
    external: [resolve("src/index.ts")],
    alias: { "node:child_process": resolve("config/child-process.cjs") },
  }),
  bundle("guard", "src/cli/guard.ts", { external: [resolve("src/index.ts")] }),
  // Only an edited config needs it.
  bundle("yaml", "node_modules/yaml/browser/index.js", { output: { exports: "named" } }),
  bundle("worker", "src/archive/workers/worker.ts", { output: { codeSplitting: false } }),
]);
const modules = results.flatMap(({ output }) => output.flatMap(({ moduleIds = [] }) => moduleIds));
writeFileSync("dist/package.json", JSON.stringify({ type: "commonjs", imports: { "#dist/*": "./*" } }));

mkdirSync(precompiled.bytecode);
for (const name of readdirSync("dist").filter((file) => file.endsWith(".js") && file !== "worker.js")) {
  // V8 would otherwise leave each function to be compiled at its first call.
  setFlagsFromString("--no-lazy");
  const script = precompiled.compile(name);
  setFlagsFromString("--lazy");
  writeFileSync(join(precompiled.bytecode, name), script.createCachedData());
}

const hclGrammar = "node_modules/@tree-sitter-grammars/tree-sitter-hcl/tree-sitter-hcl.wasm";
const assets = ["node_modules/web-tree-sitter/web-tree-sitter.wasm", hclGrammar];
for (const asset of assets) copyFileSync(asset, join("dist", basename(asset)));
// Only decorator metadata needs it, and it is one file already.
const compiler = "node_modules/typescript/lib/typescript.js";
copyFileSync(compiler, "dist/typescript.cjs");

for (const client of readdirSync("src/starts/run/clients"))
  copyFileSync(join("src/starts/run/clients", client), join("dist", client));

copyFileSync("src/starts/python/outline.py", "dist/outline.py");

const packageFolders = new Set(
  [...modules, ...assets, compiler].flatMap((input) => input.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []),
);
const notices = [...packageFolders].sort().map((folder) => {
  const read = (file) => readFileSync(join(folder, file), "utf8");
  const { name, version, license, author, repository } = JSON.parse(read("package.json"));
  const files = readdirSync(folder).filter((entry) => /^(licen[cs]e|(thirdparty)?notice)/i.test(entry));
  // A few packages name their licence, and ship no copy of it.
  const credit = [author?.name ?? author, repository?.url ?? repository].filter(Boolean);
  return `${name} ${version} (${license})\n\n${(files.length > 0 ? files.map(read) : credit).join("\n")}`;
});
writeFileSync("dist/THIRD-PARTY-LICENSES.txt", notices.join(`\n${"-".repeat(80)}\n`));
