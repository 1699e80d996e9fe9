import { type ManifestEntry, unzippedSize } from "../../archive/manifest/manifest.ts";
import { inlineFile } from "../../archive/package-file.ts";
import { readZip } from "../../archive/zip/reader.ts";
import { UNZIPPED_LIMIT } from "../../aws/lambda/limits.ts";
import { dependenciesIn, mayHoldDependencies } from "../../builders/contents/find.ts";
import type { StoredArtifact } from "../../store/artifact.ts";
import { type ContainedPackage, readContents } from "../../store/records/contents.ts";
import { readManifest } from "../../store/records/manifests.ts";
import type { Store } from "../../store/store.ts";
import type { Pipeline } from "../pipeline/pipeline.ts";
import type { Resolution } from "../pipeline/resolution.ts";

/** What a zip holds. */
export interface Measured {
  digest: string;
  /** Undefined for a package that is too large to be zipped. */
  size: number | undefined;
  files: readonly Pick<ManifestEntry, "path" | "size">[];
  dependencies: readonly ContainedPackage[];
}

export async function measure(name: string, resolution: Resolution, { store, zipper }: Pipeline): Promise<Measured> {
  if (resolution.state !== "built") return measureStored(store, name, resolution.artifact as StoredArtifact);
  const { digest, manifest, artifact, dependencies } = resolution;
  const fits = unzippedSize(manifest.entries) <= UNZIPPED_LIMIT;
  const zip = artifact ?? (fits ? await zipper.zip(name, manifest) : undefined);
  return { digest, size: zip?.size, files: manifest.entries, dependencies: await dependencies() };
}

/** Downloads the zip only if it lacks a record, as those of earlier versions do. */
export async function measureStored(store: Store, name: string, artifact: StoredArtifact): Promise<Measured> {
  const { digest, size } = artifact;
  const [manifest, contents] = await Promise.all([
    readManifest(store, name, digest),
    readContents(store, name, digest),
  ]);
  const recorded = contents?.packages;
  if (manifest && (recorded || !mayHoldDependencies(manifest.entries)))
    return { digest, size, files: manifest.entries, dependencies: recorded ?? [] };

  const entries = (await readZip(await store.readArtifact(artifact))).filter(({ kind }) => kind !== "folder");
  const files = [];
  for (const entry of recorded ? [] : entries) files.push(inlineFile(entry.name, await entry.read()));
  return {
    digest,
    size,
    files: entries.map(({ name: path, size }) => ({ path, size })),
    dependencies: recorded ?? (await dependenciesIn(files)),
  };
}
