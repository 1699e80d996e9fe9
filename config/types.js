// Writes the library's declarations as one file, which needs no other package.
import { execFileSync } from "node:child_process";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { compile } from "json-schema-to-typescript";
import { rollup } from "rollup";
import { dts } from "rollup-plugin-dts";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
const emit = ["--noEmit", "false", "--declaration", "--emitDeclarationOnly", "--noCheck", "--outDir", "dist/types"];
execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", ...emit], { stdio: "inherit" });

const schema = { ...JSON.parse(readFileSync("config/lambda-ship.schema.json", "utf8")), title: "Config" };
const config = await compile(schema, "Config", { bannerComment: "", ignoreMinAndMaxItems: true });
writeFileSync("dist/types/src/engine/config-type.d.ts", config);

const bundle = await rollup({
  input: "dist/types/src/index.d.ts",
  plugins: [dts()],
  // Only inner modules use these, and none of their types is kept.
  external: (id, importer) => importer !== undefined && !id.endsWith(".ts"),
  treeshake: { moduleSideEffects: false },
  logLevel: "silent",
});
await bundle.write({ file: "dist/index.d.ts" });
rmSync("dist/types", { recursive: true });
