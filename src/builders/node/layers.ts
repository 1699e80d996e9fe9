import { dirname, join } from "node:path";
import type { LayerModules } from "../../starts/node/absent-imports.ts";
import { findUp, isFile } from "../../system/files/lookup.ts";
import type { Package, SourcePackage } from "../../workspace/workspace.ts";
import type { BuildContext } from "../builder.ts";
import { mainSourceOf } from "../inputs/main-source.ts";
import { placeInLayer } from "../layer.ts";
import { NodeCheckout } from "./checkout.ts";
import { wantedBy } from "./closure.ts";
import { askLockfiles } from "./locked-reads.ts";
import { closureOf } from "./lockfiles/signature.ts";
import { packageJsonIn } from "./package-json.ts";

const IN_LAYER = /^nodejs\/(?:node\d+\/)?node_modules\/((?:@[^/]+\/)?[^/]+?)(?:\/|\.js(?:on)?$)/;

/** Undefined if the config does not say what layers the function has. Builds and installs nothing. */
export async function layerModulesOf({ layers }: Package, context: BuildContext): Promise<LayerModules | undefined> {
  if (layers === undefined) return undefined;
  const packages = context.workspace.withStack(null).packages.filter(({ name }) => layers.packages.includes(name));
  const checkout = NodeCheckout.of(context);
  const lists = await Promise.all(
    packages.map((layer) => checkout.once(["layer", layer.name], () => namesIn(layer, context))),
  );
  return {
    names: [...new Set(lists.flatMap((names) => names ?? []))].sort(),
    isComplete: !layers.hasExternal && !lists.includes(undefined),
  };
}

async function namesIn(layer: Package, context: BuildContext): Promise<string[] | undefined> {
  if (layer.kind !== "source" || layer.before !== undefined) return undefined;
  const { build, sources, exclude, keepLinks, target } = layer;
  if (["python", "go", "maven"].includes(build.use)) return [];
  if (build.use === "node") return build.bundle || build.entry ? undefined : lockedNamesOf(layer, context);
  if (build.use !== "files") return undefined;
  const files = placeInLayer(context.scanner.scan(sources, { exclude, keepLinks }).files, target);
  return files.flatMap(({ path }) => IN_LAYER.exec(path)?.[1] ?? []);
}

async function lockedNamesOf(layer: SourcePackage, context: BuildContext): Promise<string[]> {
  const project = projectOf(layer);
  const names: string[] = [];
  for (const need of wantedBy(packageJsonIn(project), project)) {
    const { lockfile, locked } = (await askLockfiles(need, [], NodeCheckout.of(context))).at(-1) ?? {};
    names.push(need.name, ...(lockfile && locked?.kind === "packages" ? closureOf(lockfile, locked.ids).names : []));
  }
  return names;
}

/** The folder of the package.json whose dependencies are shipped. */
export function projectOf(pkg: SourcePackage): string {
  const { folder } = mainSourceOf(pkg);
  const laidOut = join(folder, "nodejs", "package.json");
  const packageFile = pkg.target.layer && isFile(laidOut) ? laidOut : findUp(folder, "package.json");
  return dirname(packageFile ?? join(folder, "package.json"));
}
