import { dirname, join, resolve } from "node:path";
import { inlineFile, type PackageFile } from "../../archive/package-file.ts";
import { ShipError } from "../../system/errors.ts";
import { relativePath } from "../../system/files.ts";
import { resolveTyped } from "../../workspace/paths.ts";
import type { SourcePackage } from "../../workspace/workspace.ts";
import type { BuildContext, BuildPlan } from "../builder.ts";
import { scanSources } from "../files.ts";
import { moveUnder } from "../layer.ts";
import { digestOf, withoutTokens } from "../shared/input-files.ts";
import { findUp, inputMissing, mainSourceOf, show } from "../shared/locations.ts";
import { collectModules, type Need, NOT_SHIPPED, needsOf, siblingFiles } from "./closure.ts";
import { ImportGraph } from "./imports.ts";
import { attachmentsOf, installModules, type NodeOptions, RECIPE } from "./install.ts";
import { findLockfile, type Lockfile, lockfileMissing } from "./lockfile.ts";
import { isListed, packageNameOf, readPackageJson } from "./manifest.ts";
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
  const source = mainSourceOf(pkg);
  const { folder } = source;
  const settings = settingsOf(source, pkg.target, options);
  const { external = [] } = options;
  const named = external.filter((name) => !name.includes("*"));
  const graph = new ImportGraph(context, settings.provided, Object.keys(options.loader ?? {}));
  const declared = (options.inputs ?? []).flatMap((pattern) => {
    const found = graph.files.addMatches(folder, pattern);
    if (found.length === 0) throw inputMissing(resolveTyped(folder, pattern), "build.inputs");
    return found;
  });
  graph.trace([resolve(folder, settings.entry), ...declared], folder, named);
  const lockfiles = [...graph.lockfiles.values()];
  const others = scanSources({ ...pkg, sources: source.others }, context);

  const run = async (): Promise<PackageFile[]> => {
    const request = { architecture: pkg.target.architecture, production: false, options };
    const installs = [];
    for (const lockfile of lockfiles) installs.push(await installModules(lockfile, request, context));
    context.status("bundling");
    const { bundle } = await import("./bundle.ts");
    const { files, externals } = await bundle({ folder, settings, options, graph, installs }, context);
    // A package that is named is shipped even if no import of it is seen: some are loaded by a computed name.
    const imported = externals.filter(({ name }) => isListed(external, name));
    const unseen = named.filter((name) => !imported.some((found) => found.name === packageNameOf(name)));
    const needs: Need[] = [...imported, ...unseen.map((name) => ({ name: packageNameOf(name), from: folder }))]
      .filter(({ name }) => !isListed(settings.provided, name))
      .map((need) => ({ ...need, isOptional: false }));
    const unique = needs.filter(({ name }, index) => needs.findIndex((need) => need.name === name) === index);
    return [...files, ...(unique.length > 0 ? collectModules(unique, installs, request, context) : []), ...others];
  };
  const inputs = {
    settings,
    files: await graph.files.digest(folder),
    locks: await Promise.all(lockfiles.map((lockfile) => identify(lockfile, folder, context))),
    others: await digestOf(others, context),
  };
  return { inputs, run };
}

async function planUnbundled(pkg: SourcePackage, context: BuildContext, options: NodeOptions): Promise<BuildPlan> {
  const { folder } = mainSourceOf(pkg);
  const own = scanSources({ ...pkg, exclude: [...NOT_SHIPPED, ...pkg.exclude] }, context).map(withoutTokens);
  const manifestFile = findUp(folder, "package.json");
  if (manifestFile === undefined) return { run: async () => own };
  const project = dirname(manifestFile);
  const manifest = readPackageJson(manifestFile);
  // Without the package.json above the source, Node would take its ES modules for CommonJS.
  if (manifest.type === "module" && !own.some(({ path }) => path === "package.json")) {
    own.push(inlineFile("package.json", '{ "type": "module" }\n'));
  }
  const needs = needsOf(manifest, project).filter(({ name }) => !isListed(options.provided ?? [], name));
  if (needs.length === 0) return { run: async () => own };
  const lockfile = findLockfile(project);
  if (!lockfile?.projects.includes(project)) throw lockfileMissing(project, `${show(manifestFile)} has dependencies`);

  const run = async (): Promise<PackageFile[]> => {
    const request = { architecture: pkg.target.architecture, production: true, options };
    return [...own, ...collectModules(needs, [await installModules(lockfile, request, context)], request, context)];
  };
  const inputs = {
    files: await digestOf(own, context),
    manifest: await digestOf(context.scanner.scan([{ from: manifestFile, to: "" }]).files.map(withoutTokens), context),
    lock: await identify(lockfile, project, context),
    siblings: await digestSiblings(needs, lockfile, context),
  };
  return { inputs, run };
}

async function identify(lockfile: Lockfile, folder: string, context: BuildContext): Promise<string[]> {
  const { root, digest } = lockfile;
  return [relativePath(folder, root), digest, await attachmentsOf(lockfile, context).digest(root)];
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
