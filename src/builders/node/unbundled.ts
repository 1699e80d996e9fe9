import { join } from "node:path";
import { inlineFile, type PackageFile } from "../../archive/package-file.ts";
import { isListed } from "../../starts/node/specifiers.ts";
import type { ContainedPackage } from "../../store/records/contents.ts";
import { show } from "../../system/files/lookup.ts";
import { quote } from "../../system/text.ts";
import type { SourcePackage } from "../../workspace/workspace.ts";
import type { BuildContext, PreparedBuild } from "../builder.ts";
import { scanSources } from "../files/build.ts";
import { mainSourceOf } from "../inputs/main-source.ts";
import { digestOf } from "../inputs/package-files.ts";
import { withoutTokens } from "../secrets/index-tokens.ts";
import { NodeCheckout } from "./checkout.ts";
import { collectModules, wantedBy } from "./closure.ts";
import { refuseIgnoredInSiblings } from "./ignored.ts";
import { installInputsOf, type NodeOptions } from "./install/inputs.ts";
import { scriptSkipped, skippedBuild } from "./install/scripts.ts";
import { Installs } from "./installs.ts";
import { layerModulesOf, projectOf } from "./layers.ts";
import { traceShipped } from "./locked-reads.ts";
import { lockfileMissing } from "./lockfiles/lockfile.ts";
import { type PackageJson, packageJsonIn } from "./package-json.ts";
import { contentsOf } from "./shipped-contents.ts";
import { NOT_SHIPPED } from "./siblings.ts";

/** The source, with its production dependencies as plain folders. */
export async function prepareUnbundled(
  pkg: SourcePackage,
  context: BuildContext,
  options: NodeOptions,
): Promise<PreparedBuild> {
  const { others } = mainSourceOf(pkg);
  const project = projectOf(pkg);
  const packageJson = packageJsonIn(project);
  const own = ownFiles(pkg, packageJson, context);
  const { provided = [] } = options;
  const needs = wantedBy(packageJson, project).filter(({ name }) => !isListed(provided, name));

  const checkout = NodeCheckout.of(context);
  const request = { source: project, architecture: pkg.target.architecture, production: true, options };
  const [root] = checkout.lockedFoldersAbove(project);
  const lockfile = root === undefined ? undefined : await checkout.lockfileIn(root);
  const hasScripts = lockfile && installInputsOf(lockfile, request, context).scripts.length > 0;
  const script = lockfile && skippedBuild(lockfile, request, pkg, context);
  const made = script && (await import("./skipped-build.ts")).madeForFiles(own, pkg, context);
  if (script && made) throw scriptSkipped(script, lockfile, `make ${quote(made)}`);
  const check = async (files: readonly PackageFile[]): Promise<void> =>
    (await import("./check-files.ts")).checkNodeFiles(files, pkg, context);
  if (needs.length === 0 && !hasScripts) return { inputs: {}, run: async () => own, check };
  if (!lockfile?.projects.has(project))
    throw lockfileMissing(project, `${show(join(project, "package.json"))} has dependencies`);

  const checksOutput = pkg.before === undefined && !hasScripts;
  const { reads, lockfiles } = await traceShipped(needs, { inUse: [lockfile], provided, checksOutput }, checkout);
  refuseIgnoredInSiblings(reads, pkg, context);
  let contents: ContainedPackage[] = [];
  const run = async (): Promise<PackageFile[]> => {
    const installs = new Installs(checkout, request, context);
    const modules = await Promise.all([...lockfiles].map((each) => installs.of(each, true)));
    const sources = pkg.sources.map((source) =>
      others.includes(source) || !("from" in source)
        ? source
        : { ...source, from: modules[0]?.sourceAt(source.from) ?? source.from },
    );
    const files = hasScripts ? ownFiles({ ...pkg, sources }, packageJson, context) : own;
    const shipped = await collectModules(needs, modules, options, context);
    (await import("./check-shipped.ts")).checkShipped(shipped.packages, pkg.target, options, context);
    contents = contentsOf(shipped.packages, shipped.files);
    return [...files, ...shipped.files];
  };
  const values = {
    layers: await layerModulesOf(pkg, context),
    files: await digestOf(own, context),
    needs: needs.map(({ name, isOptional }) => [name, isOptional]),
    dependencies: await checkout.digestOf(checkout.toRecord([["install", lockfile.root], ...reads]), request, context),
  };
  return { inputs: { values }, run, check, contents: async () => contents };
}

function ownFiles(pkg: SourcePackage, { type }: PackageJson, context: BuildContext): PackageFile[] {
  const files = scanSources({ ...pkg, exclude: [...NOT_SHIPPED, ...pkg.exclude] }, context).map(withoutTokens);
  // Without the package.json above the source, Node would take its ES modules for CommonJS.
  const lacksType = type === "module" && !files.some(({ path }) => /^(nodejs\/)?package\.json$/.test(path));
  return lacksType ? [...files, inlineFile("package.json", '{ "type": "module" }\n')] : files;
}
