import type { InspectedFile } from "../../archive/manifest/inspector.ts";
import { type Manifest, unzippedSize } from "../../archive/manifest/manifest.ts";
import { MAX_ENTRIES_WITHOUT_ZIP64 } from "../../archive/zip/writer.ts";
import { DIRECT_UPLOAD_LIMIT } from "../../aws/lambda/limits.ts";
import { copiesOf, type ImageArtifact, type StoredArtifact } from "../../store/artifact.ts";
import { writeContents } from "../../store/records/contents.ts";
import { writeManifest } from "../../store/records/manifests.ts";
import { reportUpload } from "../../store/upload-progress.ts";
import { ShipError } from "../../system/errors.ts";
import { formatBytes, plural, quote } from "../../system/text.ts";
import type { Package } from "../../workspace/workspace.ts";
import { recordFingerprint } from "./fingerprint.ts";
import type { Pipeline } from "./pipeline.ts";
import type { Made, Resolution } from "./resolution.ts";

export interface Published {
  artifact: StoredArtifact | ImageArtifact;
  /** Absent when the artifact was known without listing its files. */
  manifest: Manifest<InspectedFile> | undefined;
}

const WORTH_A_STATUS = 5e6;

// The order of writes (manifest and contents, zip, fingerprint) means that a crash leaves no record of something absent.
export async function publish(pkg: Package, resolution: Resolution, pipeline: Pipeline): Promise<Published> {
  const { name } = pkg;
  if (resolution.state === "known") return { artifact: requireUsable(pkg, resolution.artifact), manifest: undefined };
  if (resolution.state === "pending") return { artifact: await resolution.publish(), manifest: undefined };
  const { manifest, pending } = resolution;
  // Before the fingerprint: a build that finds that does not ask S3 about the zip again.
  const stored = requireUsable(pkg, resolution.artifact ?? (await upload(pkg, resolution, pipeline)));
  const artifact = pending ? await recordFingerprint(pipeline, name, pending, stored) : stored;
  return { artifact, manifest: artifact.digest === manifest.digest ? manifest : undefined };
}

function requireUsable<Artifact extends Published["artifact"]>({ name, allow }: Package, artifact: Artifact): Artifact {
  const stop = (code: "zip-too-large" | "lifecycle-rule", problem: string, fix: string): void => {
    if (allow.includes(code)) return;
    throw new ShipError({
      code,
      message: `the zip of ${quote(name)} ${problem}`,
      fix: `${fix}; or give the package allow: [${code}]`,
    });
  };
  if (artifact.kind === "local" && artifact.size > DIRECT_UPLOAD_LIMIT)
    stop("zip-too-large", `has ${formatBytes(artifact.size)}, too much for Lambda to take directly`, "set an S3 store");
  if (copiesOf(artifact).some((copy) => "expires" in copy))
    stop(
      "lifecycle-rule",
      "will be deleted by a lifecycle rule of its bucket",
      "exempt the prefix from that rule, and use lambda-ship gc",
    );
  return artifact;
}

async function upload(pkg: Package, built: Made, pipeline: Pipeline): Promise<StoredArtifact> {
  const { name } = pkg;
  const { manifest, layerImports } = built;
  const { store, zipper } = pipeline;
  const { status, warn } = pipeline.contextFor(name);
  const count = plural(manifest.entries.length, "file");
  if (manifest.entries.length > MAX_ENTRIES_WITHOUT_ZIP64) {
    warn("zip64", `${count} need the zip64 format, which Lambda is not documented to accept`);
  }
  const isSlow = unzippedSize(manifest.entries) > WORTH_A_STATUS;
  if (isSlow) status(`zipping ${count}`);
  const [zip, packages] = await Promise.all([zipper.zip(name, manifest), built.dependencies()]);
  if (isSlow) status(`storing ${formatBytes(zip.size)}`);
  // Only a record can say that a bundle has no dependency in it.
  const needsRecord = packages.length + layerImports.length > 0 || (pkg.kind === "source" && pkg.build.use === "node");
  await Promise.all([
    writeManifest(store, name, manifest),
    needsRecord && writeContents(store, name, manifest.digest, { packages, layerImports }),
  ]);
  return store.putArtifact(name, manifest, zip, reportUpload(zip.size, status));
}
