import {
  type ConfiguredFunction,
  findConfigured,
  type Lookup,
  routesOfConfigured,
  toUse,
} from "../../releases/running/configured.ts";
import { type RoutedFunction, routesInState } from "../../releases/running/routes.ts";
import type { Artifact, Artifacts } from "../../store/artifact.ts";
import type { DeployedFunction } from "../../store/records/deployments.ts";
import { listReleases } from "../../store/records/releases.ts";
import type { Store } from "../../store/store.ts";
import { Declarations } from "../../terraform/configuration/declarations.ts";
import { findPackageUses, type PackageUse } from "../../terraform/package-use.ts";
import { LAYER, textOf } from "../../terraform/resource.ts";
import type { StateResource } from "../../terraform/state.ts";
import { withoutListing } from "../../workspace/functions.ts";
import type { IgnoredRule } from "../../workspace/ignored-rules.ts";
import type { Workspace } from "../../workspace/workspace.ts";

/** A function or layer that should hold a package's artifact. */
export interface Subject {
  arn: string;
  use: PackageUse;
}

export type FunctionSubject = Subject & RoutedFunction;

export interface Subjects {
  functions: FunctionSubject[];
  layers: Subject[];
}

interface Search {
  state: readonly StateResource[];
  artifacts: Artifacts;
  ignore: readonly IgnoredRule[];
  recorded?: readonly DeployedFunction[] | undefined;
}

/** The functions that the config lists for the packages of `artifacts`. */
export async function findConfiguredSubjects(
  artifacts: Artifacts,
  ignore: readonly IgnoredRule[],
  lookup: Lookup,
): Promise<FunctionSubject[]> {
  const toSubject = (one: ConfiguredFunction): FunctionSubject => ({
    ...routesOfConfigured(one, lookup.workspace, ignore),
    use: toUse(one, artifacts.get(one.name) as Artifact),
  });
  return (await findConfigured([...artifacts.keys()], lookup)).map(toSubject);
}

/** Those in Terraform's state. */
export async function findSubjects(
  workspace: Workspace,
  store: Store,
  search: Search,
): Promise<Subjects & { declarations: Declarations }> {
  const { state } = search;
  const artifacts = withoutListing(workspace, search.artifacts);
  const declarations = await Declarations.load(state, workspace.terraform.dir());
  const uses = findPackageUses(state, artifacts).filter(({ resource }) => textOf(resource, "arn"));
  const subjects: Subjects = { functions: [], layers: [] };
  for (const use of await withoutForeignImages(uses, store, workspace.stack)) {
    if (use.resource.type === LAYER) subjects.layers.push({ arn: textOf(use.resource, "arn") as string, use });
    else subjects.functions.push({ use, ...routesInState(use.resource, { ...search, declarations }) });
  }
  return { ...subjects, declarations };
}

/**
 * A repository may also hold images that are not ours. So where the package's image has reached other functions, a
 * function with another image is ours only if a release had that image.
 */
async function withoutForeignImages(uses: PackageUse[], store: Store, stack: string | null): Promise<PackageUse[]> {
  const isCurrent = (use: PackageUse): boolean => use.digest === use.artifact.digest;
  const applied = new Set(uses.filter(isCurrent).map(({ name }) => name));
  const mayBeForeign = (use: PackageUse): boolean =>
    use.artifact.kind === "image" && !isCurrent(use) && applied.has(use.name);
  if (!uses.some(mayBeForeign)) return uses;
  const releases = await listReleases(store, stack);
  const released = new Set(releases.flatMap((release) => Object.values(release.packages).map(({ digest }) => digest)));
  return uses.filter((use) => !mayBeForeign(use) || released.has(use.digest));
}
