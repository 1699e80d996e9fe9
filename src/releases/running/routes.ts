// The list of functions, and the ways by which requests reach each. Here it comes from Terraform's state or from a record.

import { LATEST, unqualified } from "../../aws/lambda/arn.ts";
import type { Weights } from "../../aws/lambda/replies.ts";
import type { DeployedFunction, Mover } from "../../store/records/deployments.ts";
import type { Declarations } from "../../terraform/configuration/declarations.ts";
import { ALIAS, type Resource, textOf } from "../../terraform/resource.ts";
import { findVersionPointers } from "../../terraform/version-pointers.ts";
import { type IgnoredRule, isIgnored } from "../../workspace/ignored-rules.ts";

/** An alias, or a resource that calls a numbered version. */
export interface Route {
  kind: "alias" | "reference";
  /** The alias's, or the version's. */
  arn: string;
  /** Undefined for an alias that is not in Terraform's state. */
  address: string | undefined;
  /** `unknown`: neither the configuration nor a record was at hand to tell. */
  mover: Mover | "unknown";
  /** The weights that are meant to be there. Undefined if Terraform leaves them to something else. */
  weights: Weights | undefined;
  /** The version that the state has for an alias. */
  applied?: string | undefined;
}

export interface RoutedFunction {
  arn: string;
  routes: readonly Route[];
  /** Whether it may have published versions, and so aliases that `routes` lacks. */
  hasVersions: boolean;
  /** What moves such an alias. */
  otherAliases(arn: string): Route["mover"];
}

export interface Configuration {
  state: readonly Resource[];
  declarations: Declarations;
  ignore: readonly IgnoredRule[];
  /** Tells who moves an alias whose HCL cannot be read, as when the configuration is broken. */
  recorded?: readonly DeployedFunction[] | undefined;
}

export function routesInState(lambda: Resource, configuration: Configuration): RoutedFunction {
  const { state, declarations, ignore, recorded } = configuration;
  const arn = textOf(lambda, "arn") as string;
  const moverOf = (resource: Resource, otherwise: () => Route["mover"]): Route["mover"] =>
    isIgnored(ignore, "not-serving", resource.address) ? "nobody" : otherwise();
  const aliases = state
    .filter((one) => one.mode === "managed" && one.type === ALIAS && unqualified(textOf(one, "arn") ?? "") === arn)
    .map(
      (alias): Route => ({
        kind: "alias",
        arn: textOf(alias, "arn") as string,
        address: alias.address,
        mover: moverOf(alias, () => {
          if (declarations.ignores(alias, "function_version")) return "other";
          const follows = declarations.follows(alias, lambda, textOf(alias, "function_version"));
          if (declarations.isAtHand(alias)) return follows ? "terraform" : "nobody";
          const known = recorded
            ?.flatMap(({ aliases = [] }) => aliases)
            .find(({ address }) => address === alias.address);
          return known?.mover ?? (follows ? "terraform" : "unknown");
        }),
        weights: declarations.weightsOf(alias),
        applied: textOf(alias, "function_version"),
      }),
    );
  const references = findVersionPointers(state, arn)
    .filter(({ isCaller }) => isCaller)
    .map(
      ({ resource, version, argument }): Route => ({
        kind: "reference",
        arn: `${arn}:${version}`,
        address: resource.address,
        mover: moverOf(resource, () =>
          declarations.follows(resource, lambda, version, argument) ? "terraform" : "nobody",
        ),
        weights: {},
      }),
    );
  const routes = [...aliases, ...references];
  const hasVersions = routes.length > 0 || (textOf(lambda, "version") ?? LATEST) !== LATEST;
  return { arn, routes, hasVersions, otherAliases: () => "nobody" };
}

/** A record cannot say what a reference names now, so it gives only aliases. An early record has not even those. */
export function routesOnRecord({ arn, version, aliases }: DeployedFunction): RoutedFunction {
  const routes = (aliases ?? []).map(
    ({ name, address, mover, weights = {} }): Route => ({
      kind: "alias",
      arn: `${arn}:${name}`,
      address,
      mover,
      weights,
    }),
  );
  return { arn, routes, hasVersions: routes.length > 0 || version !== LATEST, otherAliases: () => "unknown" };
}

/** Whether it is meant to serve the newest release. Any other route stays on an older one on purpose. */
export function followsReleases({ mover }: Route): boolean {
  return mover === "terraform" || mover === "other";
}
