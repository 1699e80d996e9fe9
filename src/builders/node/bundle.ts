import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { type BuildFailure, type BuildOptions, type BuildResult, build, type Message, type Metafile } from "esbuild";
import type { PackageFile } from "../../archive/package-file.ts";
import { ShipError } from "../../system/errors.ts";
import { isWithin } from "../../system/files.ts";
import { redact } from "../../system/secrets.ts";
import { quote } from "../../system/text.ts";
import type { BuildContext } from "../builder.ts";
import { show } from "../shared/locations.ts";
import { listAll } from "../shared/package-files.ts";
import type { NodeOptions } from "./install.ts";
import type { LinkedCopy } from "./linked-copy.ts";
import { findLockfile, lockfileMissing } from "./lockfile.ts";
import { packageNameOf } from "./package-json.ts";
import type { BundleSettings } from "./settings.ts";

export interface Bundle {
  files: PackageFile[];
  /** The imports that were left for run time: each package's name, and the folder that imports it. */
  externals: { name: string; from: string }[];
}

interface Job {
  folder: string;
  settings: BundleSettings;
  options: NodeOptions;
  /** Without one, the checkout itself is bundled, with its own node_modules. */
  copy: LinkedCopy | undefined;
}

type Options = BuildOptions & { write: false; metafile: true };

// CommonJS code in an ES module expects these. `var`, because the function may declare them as well.
const COMMONJS_GLOBALS = [
  'import { createRequire as __shipCreateRequire } from "node:module";',
  'import { dirname as __shipDirname } from "node:path";',
  'import { fileURLToPath as __shipPathOf } from "node:url";',
  "var require = __shipCreateRequire(import.meta.url), __filename = __shipPathOf(import.meta.url), __dirname = __shipDirname(__filename);",
].join("\n");

const META_URL = "__shipMetaUrl";
const IMPORT_META = {
  "import.meta.url": META_URL,
  "import.meta.dirname": "__dirname",
  "import.meta.filename": "__filename",
};

const MOST_MESSAGES = 10;

export async function bundle(job: Job, context: BuildContext): Promise<Bundle> {
  const { folder, settings, options, copy } = job;
  const cwd = copy?.inCopy(folder) ?? folder;
  const esbuildOptions: Options = {
    absWorkingDir: cwd,
    entryPoints: [resolve(cwd, settings.entry)],
    outfile: join(cwd, settings.outfile),
    write: false,
    // Nothing is written, so the output may have the name of an input.
    allowOverwrite: true,
    bundle: true,
    platform: "node",
    format: settings.format,
    target: settings.target,
    external: [...(options.external ?? []), ...settings.provided, "/opt/*"],
    banner: settings.format === "esm" ? { js: COMMONJS_GLOBALS } : undefined,
    sourcemap: options.sourcemap ?? false,
    sourcesContent: false,
    minify: options.minify ?? false,
    define: { ...(settings.format === "cjs" && IMPORT_META), ...options.define },
    loader: options.loader,
    // Following the links into the cache would write its path into the bundle, and search the folders above it.
    preserveSymlinks: copy !== undefined,
    plugins: copy?.plugins,
    metafile: true,
    logLevel: "silent",
  };

  const { outputFiles, metafile, warnings } = await buildWithMetaUrl(esbuildOptions).catch((error: unknown) => {
    throw explainFailure(error, job);
  });
  if (copy) refuseStrays(metafile, cwd, copy.root);
  for (const warning of warnings.slice(0, MOST_MESSAGES)) context.warn("bundler-warning", describe(warning));

  const output = context.scratchFolder();
  for (const { path, contents } of outputFiles) {
    const destination = join(output, relative(cwd, path));
    mkdirSync(dirname(destination), { recursive: true });
    writeFileSync(destination, contents);
  }
  const externals = Object.entries(metafile.inputs).flatMap(([importer, { imports }]) =>
    imports
      .filter(({ external }) => external)
      .map(({ path }) => ({ name: packageNameOf(path), from: dirname(resolve(folder, importer)) })),
  );
  return { files: listAll(output, context, { temporary: true }), externals };
}

/** esbuild leaves import.meta.url empty in CommonJS, where the ES modules that were bundled still use it. */
async function buildWithMetaUrl(options: Options): Promise<BuildResult<Options>> {
  const first = await build(options);
  const text = first.outputFiles.find(({ path }) => path === options.outfile)?.text ?? "";
  if (options.format === "esm" || !text.includes(META_URL)) return first;
  // Any code before the directive would cancel it.
  const directive = /^(#!.*\n)?"use strict"/.test(text) ? '"use strict";' : "";
  const js = `${directive}var ${META_URL} = require("node:url").pathToFileURL(__filename).href;`;
  return build<Options>({ ...options, banner: { js } });
}

function refuseStrays({ inputs }: Metafile, cwd: string, root: string): void {
  const stray = Object.keys(inputs).find((path) => !isWithin(root, resolve(cwd, path)));
  if (stray === undefined) return;
  throw new ShipError({
    code: "untracked-input",
    message: `the bundle reads ${quote(resolve(cwd, stray))}, which is no part of its fingerprint`,
    fix: "import it by a relative path, or add its package to the lockfile",
  });
}

function explainFailure(error: unknown, { folder, settings }: Job): unknown {
  const { errors } = error as Partial<BuildFailure>;
  if (errors === undefined) return error;
  const text = errors.map((message) => message.text).join("\n");
  const unresolved = /Could not resolve "([^"]+)"/.exec(text)?.[1];
  if (unresolved && /^[@\w]/.test(unresolved) && findLockfile(folder) === undefined) {
    return lockfileMissing(folder, `the code imports ${quote(unresolved)}`);
  }
  let fix = "correct what esbuild reports";
  if (/"\.node" files/.test(text)) fix = "list the package with the native module in build.external";
  else if (/Top-level await/.test(text)) fix = "set build.format to esm";
  else if (unresolved?.startsWith(".")) fix = "correct the import; if the file exists, list it in build.inputs";
  else if (unresolved) {
    fix = `add ${quote(packageNameOf(unresolved))} to package.json and the lockfile; if the runtime or a layer has it, list it in build.provided`;
  }
  return new ShipError({
    code: "build-failed",
    message: `cannot bundle ${show(resolve(folder, settings.entry))}`,
    detail: errors.slice(0, MOST_MESSAGES).map(describe).join("\n"),
    fix,
  });
}

function describe({ text, location }: Message): string {
  return redact(location ? `${location.file}:${location.line}:${location.column + 1}: ${text}` : text);
}
