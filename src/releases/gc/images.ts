// Losing an image takes its function down, so gc deletes only one whose tags show that nobody else has taken it.

import { deleteImage, describeImage } from "../../aws/ecr/images.ts";
import { type ImageUri, parseImageUri } from "../../aws/ecr/uri.ts";
import { accessOf } from "../../builders/image/repository.ts";
import { claimTagOf, tagOf } from "../../builders/image/tags.ts";
import { ImageRecords } from "../../store/records/images.ts";
import { zipId } from "../../store/records/marks.ts";
import { mapConcurrently } from "../../system/concurrency.ts";
import { type Collection, type Garbage, marksInUse, wasAdopted } from "./collect.ts";
import type { Survey } from "./survey.ts";

export interface UnusedImage extends Garbage {
  image: ImageUri;
  /** Of the records that lead from its inputs to it. */
  paths: string[];
}

// DescribeImages allows 10 requests a second.
const IMAGES_AT_ONCE = 2;

export async function findUnusedImages(survey: Survey): Promise<Collection<UnusedImage>> {
  const { workspace, store, host, records, marks, live, dropper } = survey;
  const repositories = new Map<string, { name: string; repository: ImageUri }>();
  const inUse = new Set([...survey.named].map((id) => id.slice(-64)));
  for (const { packages, promoted } of records.releases) {
    for (const [name, one] of Object.entries(packages)) {
      const repository = "image" in one ? parseImageUri(one.image) : undefined;
      if (repository) repositories.set(`${name} ${repository.host}/${repository.name}`, { name, repository });
      if (promoted) inUse.add(one.digest);
    }
  }
  const found: UnusedImage[] = [];
  for (const { name, repository } of repositories.values())
    found.push(...(await findInRepository(name, repository, inUse, survey)));
  // Stacks may each have the image in a repository of their own. They share its mark, so one goes in each round.
  const distinct = [...new Map(found.map((one) => [one.id, one])).values()];
  const garbage = live?.withoutUnproven(distinct, workspace, host) ?? distinct;

  return {
    garbage,
    outdatedMarks: async () => marksInUse(marks, garbage).filter((id) => marks.get(id)?.value?.kind === "image"),
    forget: (items) => dropper.drop(items.map(({ id }) => id)),
    async remove(items) {
      const refused: UnusedImage[] = [];
      for (const item of items) {
        if (await deleteImage(item.image, accessOf(workspace))) await store.deleteRecords(item.paths);
        else refused.push(item);
      }
      return refused;
    },
  };
}

async function findInRepository(
  name: string,
  repository: ImageUri,
  inUse: ReadonlySet<string>,
  { workspace, store, marks, live, sinceMs }: Survey,
): Promise<UnusedImage[]> {
  const records = new ImageRecords(store, name, repository);
  const candidates = [...(await records.fingerprintsByDigest())].filter(
    ([digest]) => !inUse.has(digest) && !live?.hasImage(digest) && !wasAdopted(zipId(name, digest), marks, sinceMs),
  );
  const found = await mapConcurrently(candidates, IMAGES_AT_ONCE, async ([digest, fingerprints]) => {
    const image = { ...repository, tag: undefined, digest: `sha256:${digest}` };
    const details = await describeImage(image, accessOf(workspace));
    if (details === undefined || details.pushedMs > sinceMs) return [];
    // Without our claim it dates from when stores left none, so another may use it unseen.
    const claim = claimTagOf(workspace, digest);
    const isOurs = (tag: string): boolean => tag === claim || fingerprints.some((one) => tag.startsWith(tagOf(one)));
    if (!details.tags.includes(claim) || !details.tags.every(isOurs)) return [];
    const uri = `${image.host}/${image.name}@${image.digest}`;
    const paths = fingerprints.map((fingerprint) => records.pathOf(fingerprint));
    const id = zipId(name, digest);
    return { kind: "image" as const, id, label: uri, versions: [uri], size: details.size, image, paths };
  });
  return found.flat();
}
