import { dirname, join, posix } from "node:path";
import type { Target } from "../../../aws/lambda/runtimes.ts";
import { NODE_WRAPPERS } from "../../../starts/handlers.ts";
import { nodeVersionOf } from "../../../starts/node/sdk.ts";
import { ShipError } from "../../../system/errors.ts";
import { findUp, inputMissing, isFile, show } from "../../../system/files/lookup.ts";
import { relativePath } from "../../../system/files/paths.ts";
import { resolveTyped } from "../../../workspace/paths.ts";
import type { MainSource } from "../../inputs/main-source.ts";
import type { NodeOptions } from "../install/inputs.ts";
import { packageJsonIn } from "../package-json.ts";

/** A bundle's options, with the defaults filled in. */
export interface BundleSettings {
  /** From the source folder. */
  entry: string;
  /** In the zip. */
  outfile: string;
  format: "cjs" | "esm";
  /** The major version of the runtime. */
  node: number;
  target: string;
  provided: readonly string[];
}

const CODE_ENDINGS = [".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs"];

export function settingsOf(source: MainSource, target: Target, options: NodeOptions): BundleSettings {
  const module = moduleOf(target.handler);
  const entry = findEntry(source, module, options);
  const format = options.format ?? formatOf(entry);
  const node = nodeVersionOf(target);
  return {
    entry: relativePath(source.folder, entry),
    outfile: `${module}.${format === "esm" ? "mjs" : "js"}`,
    format,
    node,
    target: `node${node}`,
    provided: options.provided ?? [],
  };
}

/** "src/app" of "src/app.handler". The bundle is named after it, so that Lambda finds it, unless it is a layer's. */
function moduleOf(handler = "index.handler"): string {
  const module = posix.join(posix.dirname(handler), posix.basename(handler).split(".")[0] ?? "");
  return /^(\/|\.\.?(\/|$))/.test(module) || NODE_WRAPPERS.includes(module) ? "index" : module;
}

function findEntry({ folder, file }: MainSource, module: string, options: NodeOptions): string {
  if (options.entry !== undefined) {
    const entry = resolveTyped(folder, options.entry);
    if (!isFile(entry)) throw inputMissing(entry, "build.entry");
    return entry;
  }
  if (file !== undefined) return file;
  const stems = [module, `src/${module}`, "index", "src/index"];
  const { main } = packageJsonIn(folder);
  const candidates = stems.flatMap((stem) => CODE_ENDINGS.map((ending) => stem + ending));
  if (typeof main === "string") candidates.push(main);
  const entry = candidates.find((path) => isFile(join(folder, path)));
  if (entry !== undefined) return join(folder, entry);
  throw new ShipError({
    code: "entry-missing",
    message: `there is no ${module}.ts or ${module}.js to bundle in ${show(folder)} or its src folder`,
    fix: "name the file: build: { use: node, entry: src/app.ts }",
  });
}

export function formatOf(entry: string): BundleSettings["format"] {
  if (/\.[cm][jt]s$/.test(entry)) return /\.m.s$/.test(entry) ? "esm" : "cjs";
  const packageFile = findUp(join(entry, ".."), "package.json");
  return packageFile !== undefined && packageJsonIn(dirname(packageFile)).type === "module" ? "esm" : "cjs";
}
