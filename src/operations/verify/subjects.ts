import type { Artifacts } from "../../store/artifact.ts";
import { findPackageUses, type PackageUse } from "../../terraform/package-use.ts";
import { LAYER, listOf, type Resource, textOf } from "../../terraform/resource.ts";

/** Something in Lambda that should hold a package's artifact. */
export interface Subject {
  kind: "function" | "layer" | "alias";
  address: string;
  arn: string;
  /** For an alias, its function's. */
  use: PackageUse;
  /** The versions of our own layers that the state attaches to it. */
  layers: readonly string[];
}

export function findSubjects(state: readonly Resource[], artifacts: Artifacts): Subject[] {
  const uses = findPackageUses(state, artifacts).filter(({ resource }) => textOf(resource, "arn"));
  const ownLayers = uses.flatMap(({ resource }) => (resource.type === LAYER ? textOf(resource, "arn") : []));
  const aliases = state.filter(({ type }) => type === "aws_lambda_alias");
  return uses.flatMap((use): Subject[] => {
    const { resource } = use;
    const layers = listOf(resource, "layers").filter((arn) => ownLayers.includes(arn));
    const subject = (kind: Subject["kind"], of: Resource): Subject => ({
      kind,
      address: of.address,
      arn: textOf(of, "arn") as string,
      use,
      layers,
    });
    if (resource.type === LAYER) return [subject("layer", resource)];
    const following = aliases.filter((alias) => followsNewest(alias, resource));
    return [subject("function", resource), ...following.map((alias) => subject("alias", alias))];
  });
}

/** An alias that stays on an older version does so on purpose, as in a gradual rollout. */
function followsNewest(alias: Resource, lambda: Resource): boolean {
  const version = textOf(alias, "function_version");
  return (
    textOf(alias, "arn")?.startsWith(`${textOf(lambda, "arn")}:`) === true &&
    version !== "$LATEST" &&
    version === textOf(lambda, "version")
  );
}
