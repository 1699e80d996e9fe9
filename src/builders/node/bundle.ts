import { mkdirSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { type BuildFailure, type BuildOptions, build, type Message, type Metafile, type Plugin } from "esbuild";
import type { PackageFile } from "../../archive/package-file.ts";
import { ShipError } from "../../system/errors.ts";
import { isWithin } from "../../system/files.ts";
import { redact } from "../../system/secrets.ts";
import { quote } from "../../system/text.ts";
import type { BuildContext } from "../builder.ts";
import { listAll } from "../shared/dependency-cache.ts";
import { isFolder, show } from "../shared/locations.ts";
import type { ImportGraph } from "./imports.ts";
import type { Modules, NodeOptions } from "./install.ts";
import { findLockfile, lockfileMissing } from "./lockfile.ts";
import { packageNameOf } from "./manifest.ts";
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
  graph: ImportGraph;
  installs: readonly Modules[];
}

// CommonJS code in an ES module expects these. `var`, because the function may declare them as well.
const COMMONJS_GLOBALS = [
  'import { createRequire as __shipCreateRequire } from "node:module";',
  'import { dirname as __shipDirname } from "node:path";',
  'import { fileURLToPath as __shipPathOf } from "node:url";',
  "var require = __shipCreateRequire(import.meta.url), __filename = __shipPathOf(import.meta.url), __dirname = __shipDirname(__filename);",
].join("\n");

const MOST_MESSAGES = 10;

/** Bundles a copy of the inputs, so that neither the checkout's path nor its node_modules can reach the result. */
export async function bundle(job: Job, context: BuildContext): Promise<Bundle> {
  const { folder, settings, options, graph } = job;
  const stage = realpathSync.native(context.scratchFolder());
  const inCopy = prepareStage(stage, job);
  const cwd = inCopy(folder);
  const esbuildOptions = {
    absWorkingDir: cwd,
    entryPoints: [inCopy(resolve(folder, settings.entry))],
    outfile: join(cwd, settings.outfile),
    write: false,
    bundle: true,
    platform: "node",
    format: settings.format,
    target: settings.target,
    external: [...(options.external ?? []), ...settings.provided, "/opt/*"],
    banner: settings.format === "esm" ? { js: COMMONJS_GLOBALS } : undefined,
    sourcemap: options.sourcemap ?? false,
    sourcesContent: false,
    minify: options.minify ?? false,
    define: options.define,
    loader: options.loader,
    // Following the links into the cache would write its path into the bundle, and search the folders above it.
    preserveSymlinks: true,
    plugins: graph.siblings.size > 0 ? [siblingsInPlace([...graph.siblings.keys()], stage)] : [],
    metafile: true,
    logLevel: "silent",
  } satisfies BuildOptions;

  const { outputFiles, metafile, warnings } = await build(esbuildOptions).catch((error: unknown) => {
    throw explainFailure(error, job);
  });
  refuseStrays(metafile, cwd, stage);
  for (const warning of warnings.slice(0, MOST_MESSAGES)) context.warn(describe(warning));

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
  return { files: listAll(output, context, true), externals };
}

function prepareStage(stage: string, { folder, graph, installs }: Job): (location: string) => string {
  // These end esbuild's search for settings before it reaches the system's temporary folder.
  for (const name of ["package.json", "tsconfig.json"]) writeFileSync(join(stage, name), "{}");
  const projects = installs.flatMap(({ lockfile }) => lockfile.projects);
  const inCopy = graph.files.copyTo(join(stage, "checkout"), [folder, ...projects]);
  const links = new Map([...graph.siblings].map(([name, to]) => [join(stage, "node_modules", name), inCopy(to)]));
  for (const { folder: installed, top, lockfile } of installs) {
    for (const project of lockfile.projects) {
      const modules = join(installed, relative(top, project), "node_modules");
      if (isFolder(modules)) links.set(join(inCopy(project), "node_modules"), modules);
    }
  }
  for (const [path, target] of links) {
    mkdirSync(dirname(path), { recursive: true });
    symlinkSync(target, path, "junction");
  }
  return inCopy;
}

/** A sibling must be read at its own place, where its tsconfig, its dependencies and its relative imports are. */
function siblingsInPlace(names: readonly string[], stage: string): Plugin {
  const filter = new RegExp(`^(${names.map((name) => name.replaceAll(".", "\\.")).join("|")})(/|$)`);
  return {
    name: "workspace",
    setup: ({ onResolve, resolve: resolveImport }) =>
      onResolve({ filter }, async ({ path, kind, importer, resolveDir, pluginData }) => {
        if (pluginData) return undefined;
        const found = await resolveImport(path, { kind, importer, resolveDir, pluginData: true });
        if (found.errors.length > 0 || found.external) return undefined;
        const isLinked = isWithin(join(stage, "node_modules"), found.path);
        return isLinked ? { path: realpathSync.native(found.path), sideEffects: found.sideEffects } : undefined;
      }),
  };
}

function refuseStrays({ inputs }: Metafile, cwd: string, stage: string): void {
  const stray = Object.keys(inputs).find((path) => !isWithin(stage, resolve(cwd, path)));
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
