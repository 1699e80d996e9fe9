import { isBuiltin } from "node:module";
import { dirname, join, resolve } from "node:path";
import { inlineFile, type PackageFile } from "../../archive/package-file.ts";
import { ShipError } from "../../system/errors.ts";
import { relativePath } from "../../system/files.ts";
import { compareText } from "../../system/text.ts";
import { resolveTyped } from "../../workspace/paths.ts";
import type { SourcePackage } from "../../workspace/workspace.ts";
import type { BuildContext, BuildPlan } from "../builder.ts";
import { scanSources } from "../files.ts";
import { moveUnder } from "../layer.ts";
import { findUp, inputMissing, isFile, show } from "../shared/locations.ts";
import { compiledSourceOf, mainSourceOf } from "../shared/main-source.ts";
import { digestOf, requireUnchanged } from "../shared/package-files.ts";
import { withoutTokens } from "../shared/tokens.ts";
import type { Bundle } from "./bundle.ts";
import { collectModules, type Need, NOT_SHIPPED, needsOf, siblingFiles } from "./closure.ts";
import { ImportGraph } from "./imports.ts";
import { attachmentsOf, installModules, type NodeOptions, RECIPE } from "./install.ts";
import { makeLinkedCopy } from "./linked-copy.ts";
import { findLockfile, type Lockfile, lockfileMissing } from "./lockfile.ts";
import { isListed, packageNameOf, readPackageJson } from "./package-json.ts";
import { settingsOf } from "./settings.ts";

const FOR_BUNDLES = ["entry", "format", "external", "sourcemap", "minify", "define", "loader", "inputs"] as const;

export async function planNode(pkg: SourcePackage, context: BuildContext, options: NodeOptions): Promise<BuildPlan> {
  const { layer } = pkg.target;
  const bundles = options.bundle ?? (!layer || options.entry !== undefined);
  const misplaced = bundles ? undefined : FOR_BUNDLES.find((key) => options[key] !== undefined);
  if (misplaced) {
    throw new ShipError({
      code: "build-options",
      message: `build.${misplaced} applies to a bundle, and this package is not bundled`,
      fix: `remove ${misplaced}, or set bundle: true`,
    });
  }
  const { inputs, run } = await (bundles ? planBundle : planUnbundled)(pkg, context, options);
  return {
    inputs: inputs === undefined ? undefined : { recipe: RECIPE, options: { ...options, timeout: undefined }, inputs },
    run: async () => {
      const files = await run();
      return layer
        ? files.flatMap((file) => moveUnder(file.path.startsWith("nodejs/") ? "" : "nodejs/", [file]))
        : files;
    },
  };
}

async function planBundle(pkg: SourcePackage, context: BuildContext, options: NodeOptions): Promise<BuildPlan> {
  const source = compiledSourceOf(pkg);
  const { folder } = source;
  const settings = settingsOf(source, pkg.target, options);
  const graph = new ImportGraph(context, settings.provided, Object.keys(options.loader ?? {}));
  const declared = (options.inputs ?? []).flatMap((pattern) => {
    const found = graph.files.addMatches(folder, pattern);
    if (found.length === 0) throw inputMissing(resolveTyped(folder, pattern), "build.inputs");
    return found;
  });
  graph.trace([resolve(folder, settings.entry), ...declared], folder, namedExternals(options));
  const lockfiles = [...graph.lockfiles.values()];
  const others = scanSources({ ...pkg, sources: source.others }, context);

  const run = async (): Promise<PackageFile[]> => {
    const request = { architecture: pkg.target.architecture, production: false, options };
    const installs = await Promise.all(lockfiles.map((lockfile) => installModules(lockfile, request, context)));
    context.status("bundling");
    const copy = graph.usesUnlocked ? undefined : makeLinkedCopy(context.scratchFolder(), folder, graph, installs);
    const { bundle } = await import("./bundle.ts");
    // esbuild reads the cache for itself, and would take an optional import that was deleted meanwhile for absent.
    const made = await bundle({ folder, settings, options, copy }, context).finally(() => {
      for (const file of installs.flatMap(({ files }) => files)) requireUnchanged(file);
    });
    const needs = externalsOf(made, folder, options).filter(({ name }) => !isListed(settings.provided, name));
    if (needs.length === 0) return [...made.files, ...others];
    if (installs.length === 0) throw lockfileMissing(folder, "build.external names packages to install");
    return [...made.files, ...collectModules(needs, installs, request, context), ...others];
  };
  if (graph.usesUnlocked) {
    context.warn(
      "unlocked-dependencies",
      "without a package-lock.json or pnpm-lock.yaml, it is bundled on every build from node_modules as it is",
    );
    return { run };
  }
  const inputs = {
    settings,
    files: await graph.files.digest(folder),
    locks: await Promise.all(lockfiles.map((lockfile) => identify(lockfile, folder, context))),
    others: await digestOf(others, context),
  };
  return { inputs, run };
}

function namedExternals({ external = [] }: NodeOptions): string[] {
  return external.filter((pattern) => !pattern.includes("*")).map(packageNameOf);
}

/** A package that is named is shipped even if no import of it is seen: some are loaded by a computed name. */
function externalsOf({ externals }: Bundle, folder: string, options: NodeOptions): Need[] {
  const importers = new Map(namedExternals(options).map((name) => [name, folder]));
  for (const { name, from } of externals) {
    if (!isBuiltin(name) && /^[@\w]/.test(name) && isListed(options.external ?? [], name)) importers.set(name, from);
  }
  return [...importers]
    .sort(([a], [b]) => compareText(a, b))
    .map(([name, from]) => ({ name, from, isOptional: false }));
}

async function planUnbundled(pkg: SourcePackage, context: BuildContext, options: NodeOptions): Promise<BuildPlan> {
  const { folder } = mainSourceOf(pkg);
  const own = scanSources({ ...pkg, exclude: [...NOT_SHIPPED, ...pkg.exclude] }, context).map(withoutTokens);
  const laidOut = join(folder, "nodejs", "package.json");
  const packageFile = pkg.target.layer && isFile(laidOut) ? laidOut : findUp(folder, "package.json");
  if (packageFile === undefined) return { run: async () => own };
  const project = dirname(packageFile);
  const packageJson = readPackageJson(packageFile);
  // Without the package.json above the source, Node would take its ES modules for CommonJS.
  if (packageJson.type === "module" && !own.some(({ path }) => /^(nodejs\/)?package\.json$/.test(path))) {
    own.push(inlineFile("package.json", '{ "type": "module" }\n'));
  }
  const needs = needsOf(packageJson, project).filter(({ name }) => !isListed(options.provided ?? [], name));
  if (needs.length === 0) return { run: async () => own };
  const lockfile = findLockfile(project);
  if (!lockfile?.projects.includes(project)) throw lockfileMissing(project, `${show(packageFile)} has dependencies`);

  const run = async (): Promise<PackageFile[]> => {
    const request = { architecture: pkg.target.architecture, production: true, options };
    return [...own, ...collectModules(needs, [await installModules(lockfile, request, context)], request, context)];
  };
  const inputs = {
    files: await digestOf(own, context),
    // The key is part of stored fingerprints.
    manifest: await digestOf(context.scanner.scan([{ from: packageFile, to: "" }]).files.map(withoutTokens), context),
    lock: await identify(lockfile, project, context),
    siblings: await digestSiblings(needs, lockfile, context),
  };
  return { inputs, run };
}

async function identify(lockfile: Lockfile, folder: string, context: BuildContext): Promise<string[]> {
  const { root, sha256 } = lockfile;
  return [relativePath(folder, root), sha256, await attachmentsOf(lockfile, context).digest(root)];
}

/** Of the workspace packages that `needs` lead to, by name. */
async function digestSiblings(needs: readonly Need[], { siblings }: Lockfile, context: BuildContext): Promise<object> {
  const digests: Record<string, string> = {};
  const names = new Set(needs.map(({ name }) => name));
  for (const name of names) {
    const folder = siblings.get(name);
    if (folder === undefined) continue;
    digests[name] = await digestOf(siblingFiles(folder, context), context);
    for (const need of needsOf(readPackageJson(join(folder, "package.json")), folder)) names.add(need.name);
  }
  return digests;
}
