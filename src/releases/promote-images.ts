import { accessOf, locateRepository, repositoryNameOf } from "../builders/image/repository.ts";
import { imageUsableFrom, lookUpImage } from "../lambda/image-access.ts";
import { Repository } from "../lambda/image-registry.ts";
import { type ImageUri, isRepositoryName, requireImageUri } from "../lambda/image-uri.ts";
import { tagOf } from "../publish/images.ts";
import { type ImageArtifact, imageArtifact } from "../store/artifact.ts";
import { ImageRecords } from "../store/records/images.ts";
import type { Store } from "../store/store.ts";
import { ShipError } from "../system/errors.ts";
import { quote } from "../system/text.ts";
import type { Workspace } from "../workspace/workspace.ts";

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
  const { workspace } = target;
  const pkg = workspace.packages.find((one) => one.name === name);
  const own = pkg?.kind === "image" && pkg.recipe ? pkg.image() : undefined;
  if (workspace.registry() === undefined && !(own && isRepositoryName(own)))
    return imageArtifact(await imageUsableFrom(image.uri, accessOf(workspace)));

  const from = requireImageUri(image.uri);
  const typed = own ?? `${from.host}/${from.name}`;
  const to = await locateRepository(typed, workspace);
  const copy = to && (await lookUpImage({ ...to, digest: from.digest }, accessOf(workspace, to.region)));
  if (!to || !copy || (!copy.found && !copy.hasRepository)) {
    const { repositoryMissing } = await import("../builders/image/missing-repository.ts");
    throw await repositoryMissing(repositoryNameOf(typed), workspace);
  }
  const fingerprints = await new ImageRecords(source.store, name, from).fingerprintsOf(image.digest);
  if (!copy.found) await copyImage(from, to, fingerprints, source.workspace, workspace);

  // So that a build of the same sources in the target keeps this image.
  const records = new ImageRecords(target.store, name, to);
  for (const fingerprint of fingerprints) {
    const found = await records.read(fingerprint);
    if (found?.value?.digest !== image.digest) await records.write(fingerprint, image.digest, found?.tag);
  }
  return imageArtifact(`${to.host}/${to.name}@${from.digest}`);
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
  for (const fingerprint of fingerprints) await writer.addTag(image, tagOf(fingerprint));
}
