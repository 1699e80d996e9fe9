import { LATEST } from "../../aws/lambda/arn.ts";
import type { LiveCode } from "../../aws/lambda/replies.ts";
import type { Artifact } from "../../store/artifact.ts";
import type { DeployedFunction } from "../../store/records/deployments.ts";
import type { Release, ReleasedPackage } from "../../store/records/releases.ts";
import type { PackageUse } from "../../terraform/package-use.ts";
import { LAYER, listOf, type Resource, textOf, variablesOf } from "../../terraform/resource.ts";
import type { Timeline } from "../log/timeline.ts";

/** By package name. */
export type Digests = Readonly<Record<string, string>>;

/** Undefined if a package's functions do not all have the same code. */
export function digestsOf(uses: readonly { name: string; digest: string }[]): Digests | undefined {
  const digests = Object.fromEntries(uses.map(({ name, digest }) => [name, digest]));
  return uses.every(({ name, digest }) => digests[name] === digest) ? digests : undefined;
}

/** The functions and layers as Terraform's state has them. */
export function functionsOf(uses: readonly PackageUse[]): DeployedFunction[] {
  return uses.flatMap(({ resource, name }) => {
    const arn = textOf(resource, "arn");
    if (arn === undefined) return [];
    if (resource.type === LAYER) return { arn, package: name };
    return { arn, package: name, version: textOf(resource, "version") ?? LATEST, ...needsOf(resource) };
  });
}

/** The settings that a function's code may depend on to start at all. */
export type Needs = Pick<DeployedFunction, "runtime" | "handler" | "architecture" | "layers" | "variables">;

export function needsOf(lambda: Resource): Needs {
  return {
    runtime: textOf(lambda, "runtime"),
    handler: textOf(lambda, "handler"),
    architecture: listOf(lambda, "architectures")[0],
    layers: listOf(lambda, "layers"),
    variables: Object.keys(variablesOf(lambda.values)).sort(),
  };
}

export function liveNeedsOf({ settings: { runtime, handler, architecture, variables }, layers }: LiveCode): Needs {
  return { runtime, handler, architecture, layers: [...layers], variables: variables && Object.keys(variables).sort() };
}

/** What Lambda reports for this code. */
export function liveHashOf(released: ReleasedPackage): string {
  return "image" in released ? released.digest : released.hash;
}

/** What Lambda reports for this artifact, unless it is signed. */
export function hashInLambda(artifact: Artifact): string {
  return artifact.kind === "image" ? artifact.digest : artifact.hash;
}

export function hasDigests({ packages }: Release, digests: Digests): boolean {
  return Object.entries(digests).every(([name, digest]) => packages[name]?.digest === digest);
}

/**
 * The releases that have all this code, the likeliest first: the one last named in the logs, then the smallest. They
 * differ only in packages that `digests` says nothing of.
 */
export function releasesWith(digests: Digests, releases: Iterable<Release>, { events }: Timeline): Release[] {
  const age = ({ id }: Release): number => {
    const index = events.findIndex((event) => (event.kind === "rollback" ? event.to : event.release) === id);
    return index === -1 ? events.length : index;
  };
  return [...releases]
    .filter((one) => hasDigests(one, digests))
    .sort((a, b) => age(a) - age(b) || packageCount(a) - packageCount(b));
}

export function packageCount({ packages }: Release): number {
  return Object.keys(packages).length;
}
