import { type RoutedFunction, routesInState } from "../../releases/running/routes.ts";
import type { Artifacts } from "../../store/artifact.ts";
import type { DeployedFunction } from "../../store/records/deployments.ts";
import { listReleases } from "../../store/records/releases.ts";
import type { Store } from "../../store/store.ts";
import { Declarations } from "../../terraform/configuration/declarations.ts";
import { findPackageUses, type PackageUse } from "../../terraform/package-use.ts";
import { LAYER, textOf } from "../../terraform/resource.ts";
import type { StateResource } from "../../terraform/state.ts";
import type { IgnoredRule } from "../../workspace/ignored-rules.ts";
import type { Workspace } from "../../workspace/workspace.ts";

/** A function or layer in Terraform's state that should hold a package's artifact. */
export interface Subject {
  arn: string;
  use: PackageUse;
}

export type FunctionSubject = Subject & RoutedFunction;

export interface Subjects {
  functions: FunctionSubject[];
  layers: Subject[];
  declarations: Declarations;
}

interface Search {
  state: readonly StateResource[];
  artifacts: Artifacts;
  ignore: readonly IgnoredRule[];
  recorded?: readonly DeployedFunction[] | undefined;
}

export async function findSubjects(workspace: Workspace, store: Store, search: Search): Promise<Subjects> {
  const { state, artifacts } = search;
  const declarations = await Declarations.load(state, workspace.terraform.dir());
  const uses = findPackageUses(state, artifacts).filter(({ resource }) => textOf(resource, "arn"));
  const subjects: Subjects = { functions: [], layers: [], declarations };
  for (const use of await withoutForeignImages(uses, store, workspace.stack)) {
    if (use.resource.type === LAYER) subjects.layers.push({ arn: textOf(use.resource, "arn") as string, use });
    else subjects.functions.push({ use, ...routesInState(use.resource, { ...search, declarations }) });
  }
  return subjects;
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
