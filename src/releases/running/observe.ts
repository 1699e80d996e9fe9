// What runs is known to Lambda. Which functions to ask is known to Terraform's state, and to the config.

import type { AwsAccess } from "../../aws/access.ts";
import { isLayer, unqualified } from "../../aws/lambda/arn.ts";
import { LiveLambda } from "../../aws/lambda/live-code.ts";
import { type Artifact, imageArtifact } from "../../store/artifact.ts";
import type { DeployedFunction } from "../../store/records/deployments.ts";
import type { Release } from "../../store/records/releases.ts";
import type { Store } from "../../store/store.ts";
import { mapConcurrently } from "../../system/concurrency.ts";
import type { Host } from "../../system/progress.ts";
import { TerraformBinary } from "../../terraform/binary.ts";
import { Declarations } from "../../terraform/configuration/declarations.ts";
import { findPackageUses } from "../../terraform/package-use.ts";
import { LAYER, textOf } from "../../terraform/resource.ts";
import { readState } from "../../terraform/state.ts";
import { requireRootModule } from "../../terraform/tfvars/file.ts";
import { listingPackages, listsFunctions } from "../../workspace/functions.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { findConfigured, routesOfConfigured } from "./configured.ts";
import { type Evidence, releaseWithHash } from "./evidence.ts";
import { type RoutedFunction, routesInState, routesOnRecord } from "./routes.ts";
import { reachedCode, ServingReader } from "./serving.ts";
import { readSignedHash } from "./signed-code.ts";

/** Credentials for Lambda's API, where they are neither the store's nor the environment's. */
export type LambdaAccess = Pick<AwsAccess, "profile" | "roleArn">;

/**
 * One for each piece of code that a function's requests reach. `hash` is undefined for a function that is gone, and for
 * a layer that none of these functions has, or whose version has been deleted.
 */
export type LiveFunction = DeployedFunction & {
  hash: string | undefined;
  /** For a layer: the version that is attached. */
  attached?: string | undefined;
  /** The aliases that serve other code, and of which it is not known whether they are meant to. */
  unjudged?: string[];
  /** The hash of `$LATEST`, if the routes lead past it. */
  bypassed?: string | undefined;
};

/** Without `routed`, its routes are those on record. */
export type ListedFunction = DeployedFunction & { routed?: RoutedFunction | undefined };

export type StateFunction = ListedFunction & { digest: string };

export const CONCURRENT_READS = 16;

/** The credentials to try. The store's may belong to the functions' account, or to one that only holds artifacts. */
export function lambdaAccessesOf(workspace: Workspace, { profile, roleArn }: LambdaAccess): AwsAccess[] {
  const store = workspace.storeSettings();
  if (profile !== undefined || roleArn !== undefined) return [{ profile, roleArn }];
  const hasOwnAccess = store.kind === "s3" && (store.profile !== undefined || store.roleArn !== undefined);
  return hasOwnAccess ? [{ profile: store.profile, roleArn: store.roleArn }, {}] : [{}];
}

export function connectToLambda(workspace: Workspace, access: LambdaAccess): LiveLambda {
  return new LiveLambda(lambdaAccessesOf(workspace, access));
}

/**
 * What the requests to these functions reach. A layer is read in the versions that the serving code has; if none has
 * it and the ARNs are `current`, in the one that is named.
 */
export async function askLambda(
  lambda: LiveLambda,
  all: readonly ListedFunction[],
  { current }: { current: boolean },
  host: Host = { notify: () => {} },
): Promise<LiveFunction[]> {
  const reader = new ServingReader(lambda, host);
  const attached = new Set<string>();
  const functions = await mapConcurrently(
    all.filter(({ arn }) => !isLayer(arn)),
    CONCURRENT_READS,
    async (one): Promise<LiveFunction[]> => {
      const serving = await reader.read(one.routed ?? routesOnRecord(one));
      const reached = reachedCode(serving);
      for (const arn of reached.flatMap(({ layers }) => layers)) attached.add(arn);
      const hashes = new Set<string | undefined>(reached.map(({ hash }) => hash));
      const unjudged = serving.routes
        .filter(({ mover, shares }) => mover === "unknown" && shares.some(({ code }) => !hashes.has(code?.hash)))
        .map(({ arn }) => arn);
      const bypassed = hashes.has(serving.latest?.hash) ? undefined : serving.latest?.hash;
      return (hashes.size > 0 ? [...hashes] : [undefined]).map((hash) => ({ ...one, hash, unjudged, bypassed }));
    },
  );
  const layers = await mapConcurrently(
    all.filter(({ arn }) => isLayer(arn)),
    CONCURRENT_READS,
    async (one): Promise<LiveFunction[]> => {
      const inUse = [...attached].filter((arn) => unqualified(arn) === unqualified(one.arn));
      if (inUse.length === 0) return [{ ...one, hash: current ? await lambda.readLayer(one.arn) : undefined }];
      // A function that stays on an older version on purpose does not make the stack a mix of releases.
      const newest = inUse.sort(byVersion).at(-1) as string;
      return [{ ...one, attached: newest, hash: await lambda.readLayer(newest) }];
    },
  );
  return [...functions, ...layers].flat();
}

/** The functions that the config lists, where they have a release's code or have been deployed. */
export async function askConfig(
  workspace: Workspace,
  lambda: LiveLambda,
  evidence: Evidence,
  host: Host,
): Promise<StateFunction[]> {
  const all = await findConfigured(listingPackages(workspace), {
    workspace,
    reader: new ServingReader(lambda, host),
    host,
  });
  const deployed = evidence.releases.get(evidence.timeline.deployments[0]?.release ?? "");
  return all.flatMap((one) => {
    const { arn, name, latest } = one;
    const digest = latest && (releaseWithHash(name, latest.hash, evidence) ?? deployed)?.packages[name]?.digest;
    return digest
      ? { arn, package: name, digest, routed: routesOfConfigured(one, workspace, workspace.ignoredRules) }
      : [];
  });
}

/** The functions and layers in the state that have a package of one of `releases`, which come newest first. */
export async function askState(
  workspace: Workspace,
  store: Store,
  releases: readonly Release[],
  { mayInit }: { mayInit: boolean },
  host: Host,
): Promise<(StateFunction & { address: string })[]> {
  if (!workspace.usesTerraform) return [];
  requireRootModule(workspace);
  const state = await readState(new TerraformBinary(workspace.terraform, host, { mayInit }));
  const found = new Map<string, StateFunction & { address: string }>();
  const declarations = await Declarations.load(state, workspace.terraform.dir());
  const configuration = { state, declarations, ignore: workspace.ignoredRules };
  // A zip's key names its package, so any release finds it. An image is found only by a release that has that image.
  let unmatched = state;
  for (const { packages } of releases) {
    const artifacts = Object.entries(packages).map(([name, released]): [string, Artifact] => [
      name,
      "image" in released ? imageArtifact(released.image) : store.placeholder(name, released.digest, released.hash),
    ]);
    for (const use of findPackageUses(unmatched, new Map(artifacts))) {
      const { resource, name, digest, artifact } = use;
      const arn = textOf(resource, "arn");
      if (
        arn === undefined ||
        listsFunctions(workspace, name) ||
        (artifact.kind === "image" && artifact.digest !== digest)
      )
        continue;
      const routed = resource.type === LAYER ? undefined : routesInState(resource, configuration);
      const signedHash = await readSignedHash(workspace, use);
      found.set(resource.address, { arn, package: name, digest, signedHash, routed, address: resource.address });
    }
    unmatched = unmatched.filter(({ address }) => !found.has(address));
  }
  return [...found.values()];
}

function byVersion(a: string, b: string): number {
  return Number(a.split(":").at(-1)) - Number(b.split(":").at(-1));
}
