// The tags that lambda-ship gives an image. They are all that stores which share a repository know of each other.

import { lookUpImage } from "../../aws/ecr/access.ts";
import { Repository } from "../../aws/ecr/registry.ts";
import { requireImageUri } from "../../aws/ecr/uri.ts";
import type { ImageArtifact } from "../../store/artifact.ts";
import { locationOf } from "../../store/open.ts";
import { codeOf } from "../../system/errors.ts";
import { sha256 } from "../../system/hash.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { accessOf } from "./repository.ts";

/** Finds the image that was built of these inputs. Only a dev stack looks for what a dev stack built. */
export function tagOf(fingerprint: string, isDev = false): string {
  return `lambda-ship-${fingerprint.slice(0, 32)}${isDev ? "-dev" : ""}`;
}

/** Says that this workspace's store has a record of the image. All local stores share one, since they come and go. */
export function claimTagOf(workspace: Workspace, digest: string): string {
  const store = workspace.storeSettings();
  return `lambda-ship-in-${store.kind === "s3" ? sha256(locationOf(store)).slice(0, 12) : "local"}-${digest}`;
}

/** Keeps another store's gc from deleting the image. */
export function claimImage(workspace: Workspace, { uri, digest }: ImageArtifact): Promise<void> {
  return addTag(uri, claimTagOf(workspace, digest), [workspace]);
}

/** Keeps every gc from deleting the image. */
export function tagAsPromoted({ uri, digest }: ImageArtifact, stacks: readonly Workspace[]): Promise<void> {
  return addTag(uri, `lambda-ship-promoted-${digest}`, stacks);
}

/** With the credentials of the first of `stacks` that may. */
export async function addTag(pinned: string, tag: string, [stack, ...others]: readonly Workspace[]): Promise<void> {
  const uri = requireImageUri(pinned);
  const access = accessOf(stack as Workspace, uri.region);
  try {
    if ((await lookUpImage({ ...uri, digest: undefined, tag }, access)).found) return;
    const lookup = await lookUpImage(uri, access);
    if (lookup.found) await (await Repository.open(uri, access)).addTag(lookup.image, tag);
  } catch (error) {
    if (codeOf(error) !== "access-denied" || others.length === 0) throw error;
    await addTag(pinned, tag, others);
  }
}
