import { imageUsableFrom, lookUpImage } from "../../aws/ecr/access.ts";
import { Repository } from "../../aws/ecr/registry.ts";
import { type ImageUri, isRepositoryName, requireImageUri } from "../../aws/ecr/uri.ts";
import { type ImageArtifact, imageArtifact } from "../../store/artifact.ts";
import { ImageRecords } from "../../store/records/images.ts";
import type { Store } from "../../store/store.ts";
import { codeOf, ShipError } from "../../system/errors.ts";
import { quote } from "../../system/text.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { accessOf, locateRepository, repositoryNameOf } from "./repository.ts";
import { addTag, claimTagOf, tagOf } from "./tags.ts";

export interface OpenStack {
  workspace: Workspace;
  store: Store;
}

/** The same digest, where the functions of `target` can pull it. A stack with a repository of its own gets a copy. */
export async function promoteImage(
  name: string,
  image: ImageArtifact,
  source: OpenStack,
  target: OpenStack,
): Promise<ImageArtifact> {
  const from = requireImageUri(image.uri);
  const fingerprints =
    (await new ImageRecords(source.store, name, from).fingerprintsByDigest()).get(image.digest) ?? [];
  const uri = await makeUsable(name, from, fingerprints, source.workspace, target.workspace);
  // Only an image that we built is ever collected. The target may be allowed to pull from a repository and no more.
  if (fingerprints.length > 0) {
    await addTag(uri, claimTagOf(target.workspace, image.digest), [target.workspace, source.workspace]).catch(
      (error: unknown) => {
        if (codeOf(error) !== "access-denied") throw error;
      },
    );
  }

  // So that a build of the same sources in the target keeps this image.
  const records = new ImageRecords(target.store, name, requireImageUri(uri));
  for (const fingerprint of fingerprints) {
    const found = await records.read(fingerprint);
    if (found?.value?.digest !== image.digest) await records.write(fingerprint, image.digest, found?.tag);
  }
  return imageArtifact(uri);
}

async function makeUsable(
  name: string,
  from: ImageUri,
  fingerprints: readonly string[],
  source: Workspace,
  target: Workspace,
): Promise<string> {
  const pkg = target.packages.find((one) => one.name === name);
  const typed = pkg?.kind === "image" && pkg.recipe ? pkg.image() : `${from.host}/${from.name}`;
  if (target.registry() === undefined && !isRepositoryName(typed))
    return imageUsableFrom(`${from.host}/${from.name}@${from.digest}`, accessOf(target));

  const to = await locateRepository(typed, target);
  const copy = to && (await lookUpImage({ ...to, digest: from.digest }, accessOf(target, to.region)));
  if (!to || !copy || (!copy.found && !copy.hasRepository)) {
    const { repositoryMissing } = await import("./missing-repository.ts");
    throw await repositoryMissing(repositoryNameOf(typed), target);
  }
  if (!copy.found) await copyImage(from, to, fingerprints, source, target);
  return `${to.host}/${to.name}@${from.digest}`;
}

async function copyImage(
  from: ImageUri,
  to: ImageUri,
  fingerprints: readonly string[],
  source: Workspace,
  target: Workspace,
): Promise<void> {
  const original = await lookUpImage(from, accessOf(source, from.region));
  if (!original.found) {
    throw new ShipError({
      code: "artifact-missing",
      message: `ECR no longer has the image ${quote(`${from.host}/${from.name}@${from.digest}`)}`,
      fix: "choose another release, or check out its commit and build it again",
    });
  }
  const { image } = original;
  const [reader, writer] = await Promise.all([
    Repository.open(from, accessOf(source)),
    Repository.open(to, accessOf(target)),
  ]);
  // Lifecycle rules often delete images that have no tag.
  await writer.copyFrom(reader, image, `lambda-ship-${image.digest.replace(":", "-")}`);
  for (const fingerprint of fingerprints) await writer.addTag(image, tagOf(fingerprint, target.allowsDev));
}
