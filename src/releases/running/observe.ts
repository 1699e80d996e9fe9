// The two places that know what runs: Lambda, and Terraform's state.

import type { AwsAccess } from "../../aws/access.ts";
import { LiveLambda } from "../../aws/lambda/live-code.ts";
import { type Artifact, imageArtifact } from "../../store/artifact.ts";
import type { DeployedFunction } from "../../store/records/deployments.ts";
import type { Release } from "../../store/records/releases.ts";
import type { Store } from "../../store/store.ts";
import { mapConcurrently } from "../../system/concurrency.ts";
import type { Host } from "../../system/progress.ts";
import { TerraformBinary } from "../../terraform/binary.ts";
import { findPackageUses } from "../../terraform/package-use.ts";
import { textOf } from "../../terraform/resource.ts";
import { readState } from "../../terraform/state.ts";
import { requireRootModule } from "../../terraform/tfvars/file.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { readSignedHash } from "./signed-code.ts";

/** Credentials for Lambda's API, where they are neither the store's nor the environment's. */
export type LambdaAccess = Pick<AwsAccess, "profile" | "roleArn">;

/** `hash` is undefined for a function that is gone, and for a layer that none of these functions has. */
export type LiveFunction = DeployedFunction & { hash: string | undefined };

export type StateFunction = DeployedFunction & { digest: string };

export const CONCURRENT_READS = 16;

/** The store's profile or role may belong to the functions' account, or to one that only holds artifacts. */
export function connectToLambda(workspace: Workspace, { profile, roleArn }: LambdaAccess): LiveLambda {
  const store = workspace.storeSettings();
  if (profile !== undefined || roleArn !== undefined) return new LiveLambda([{ profile, roleArn }]);
  const hasOwnAccess = store.kind === "s3" && (store.profile !== undefined || store.roleArn !== undefined);
  return new LiveLambda(hasOwnAccess ? [{ profile: store.profile, roleArn: store.roleArn }, {}] : [{}]);
}

/**
 * A layer's version never changes, and a later apply publishes another. So unless the ARNs are `current`, a layer is
 * read in the version that the functions have.
 */
export async function askLambda(
  lambda: LiveLambda,
  all: readonly DeployedFunction[],
  { current }: { current: boolean },
): Promise<LiveFunction[]> {
  const attached = new Set<string>();
  const functions = await mapConcurrently(
    all.filter(({ arn }) => !isLayer(arn)),
    CONCURRENT_READS,
    async (one) => {
      const live = await lambda.readFunction(one.arn, () => {});
      for (const arn of live?.layers ?? []) attached.add(arn);
      return { ...one, hash: (live?.published ?? live)?.hash };
    },
  );
  const layers = await mapConcurrently(
    all.filter(({ arn }) => isLayer(arn)),
    CONCURRENT_READS,
    async (one) => {
      const inUse = [...attached].filter((arn) => withoutVersion(arn) === withoutVersion(one.arn)).sort(byVersion);
      const arn = current ? one.arn : inUse.at(-1);
      return { ...one, hash: arn === undefined ? undefined : (await lambda.readLayer(arn))?.hash };
    },
  );
  return [...functions, ...layers];
}

/** The functions and layers in the state that have a package of one of `releases`, which come newest first. */
export async function askState(
  workspace: Workspace,
  store: Store,
  releases: readonly Release[],
  { mayInit }: { mayInit: boolean },
  host: Host,
): Promise<StateFunction[]> {
  requireRootModule(workspace);
  const state = await readState(new TerraformBinary(workspace.terraform, host, { mayInit }));
  const found = new Map<string, StateFunction>();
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
      if (arn === undefined || (artifact.kind === "image" && artifact.digest !== digest)) continue;
      found.set(resource.address, { arn, package: name, digest, signedHash: await readSignedHash(workspace, use) });
    }
    unmatched = unmatched.filter(({ address }) => !found.has(address));
  }
  return [...found.values()];
}

export function isLayer(arn: string): boolean {
  return arn.split(":")[5] === "layer";
}

function withoutVersion(arn: string): string {
  return arn.slice(0, arn.lastIndexOf(":"));
}

function byVersion(a: string, b: string): number {
  return Number(a.split(":").at(-1)) - Number(b.split(":").at(-1));
}
