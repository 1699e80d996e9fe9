import type { Artifacts } from "../../store/artifact.ts";
import { listReleases } from "../../store/records/releases.ts";
import type { Store } from "../../store/store.ts";
import { findPackageUses, type PackageUse } from "../../terraform/package-use.ts";
import { ALIAS, LAYER, listOf, type Resource, textOf } from "../../terraform/resource.ts";
import type { Declarations, Weights } from "./declarations.ts";

/** Something in Lambda that should hold a package's artifact. */
export interface Subject {
  kind: "function" | "layer" | "alias";
  address: string;
  arn: string;
  /** For an alias, its function's. */
  use: PackageUse;
  /** The versions of our own layers that the state attaches to it. */
  layers: readonly string[];
  /** For an alias, the routing that Terraform declares. Undefined if any will do. */
  weights: Weights | undefined;
}

export function findSubjects(state: readonly Resource[], artifacts: Artifacts, declarations: Declarations): Subject[] {
  const uses = findPackageUses(state, artifacts).filter(({ resource }) => textOf(resource, "arn"));
  const ownLayers = uses.flatMap(({ resource }) => (resource.type === LAYER ? textOf(resource, "arn") : []));
  const aliases = state.filter(({ mode, type }) => mode === "managed" && type === ALIAS);
  return uses.flatMap((use): Subject[] => {
    const { resource } = use;
    const layers = listOf(resource, "layers").filter((arn) => ownLayers.includes(arn));
    const subject = (kind: Subject["kind"], of: Resource): Subject => ({
      kind,
      address: of.address,
      arn: textOf(of, "arn") as string,
      use,
      layers,
      weights: kind === "alias" ? declarations.weightsOf(of) : undefined,
    });
    if (resource.type === LAYER) return [subject("layer", resource)];
    const following = aliases.filter((alias) => followsNewest(alias, declarations.versionOf(alias), resource));
    return [subject("function", resource), ...following.map((alias) => subject("alias", alias))];
  });
}

/**
 * A repository may also hold images that are not ours. So where the package's image has reached other functions, a
 * function with another image is ours only if a release had that image.
 */
export async function withoutForeignImages(
  subjects: Subject[],
  store: Store,
  stack: string | null,
): Promise<Subject[]> {
  const isCurrent = ({ use }: Subject): boolean => use.digest === use.artifact.digest;
  const applied = new Set(subjects.filter(isCurrent).map(({ use }) => use.name));
  const mayBeForeign = (subject: Subject): boolean =>
    subject.use.artifact.kind === "image" && !isCurrent(subject) && applied.has(subject.use.name);
  if (!subjects.some(mayBeForeign)) return subjects;
  const releases = await listReleases(store, stack);
  const released = new Set(releases.flatMap((release) => Object.values(release.packages).map(({ digest }) => digest)));
  return subjects.filter((subject) => !mayBeForeign(subject) || released.has(subject.use.digest));
}

/** An alias that stays on an older version does so on purpose, as in a gradual rollout. */
function followsNewest(alias: Resource, version: string | undefined, lambda: Resource): boolean {
  return (
    textOf(alias, "arn")?.startsWith(`${textOf(lambda, "arn")}:`) === true &&
    version !== "$LATEST" &&
    version === textOf(lambda, "version")
  );
}
