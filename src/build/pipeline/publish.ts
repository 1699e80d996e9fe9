import type { InspectedFile } from "../../archive/manifest/inspector.ts";
import { type Manifest, unzippedSize } from "../../archive/manifest/manifest.ts";
import { MAX_ENTRIES_WITHOUT_ZIP64 } from "../../archive/zip/writer.ts";
import { DIRECT_UPLOAD_LIMIT } from "../../aws/lambda/limits.ts";
import type { ImageArtifact, StoredArtifact } from "../../store/artifact.ts";
import { writeContents } from "../../store/records/contents.ts";
import { writeManifest } from "../../store/records/manifests.ts";
import { reportUpload } from "../../store/upload-progress.ts";
import { step } from "../../system/progress.ts";
import { formatBytes, plural } from "../../system/text.ts";
import type { Package } from "../../workspace/workspace.ts";
import { recordFingerprint } from "./fingerprint.ts";
import type { Pipeline } from "./pipeline.ts";
import { type Resolution, resolvePackage } from "./resolve.ts";
import { withRetryOnEdit } from "./retry.ts";
import { Schedule } from "./schedule.ts";

export interface Published {
  artifact: StoredArtifact | ImageArtifact;
  /** Absent when the artifact was known without listing its files. */
  manifest: Manifest<InspectedFile> | undefined;
}

// Uploads wait until every package has passed its checks, as long as the waiting file lists fit in this much memory.
const MAX_WAITING_BYTES = 100e6;
const BYTES_PER_ENTRY = 1_000;

const WORTH_A_STATUS = 5e6;

/** Gets each package's artifact into the store. Only what `keep` returns stays in memory. */
export async function publishPackages<T>(
  packages: readonly Package[],
  pipeline: Pipeline,
  keep: (pkg: Package, published: Published) => T | Promise<T>,
): Promise<Map<string, T>> {
  const { host } = pipeline;
  const schedule = new Schedule(packages, pipeline);
  const results = new Map<string, T>();
  const waiting = new Map<Package, Resolution>();
  let waitingBytes = 0;
  let isRead = false;

  const finish = async (pkg: Package): Promise<void> => {
    const resolution = waiting.get(pkg) as Resolution;
    waiting.delete(pkg);
    const published = await withRetryOnEdit(pkg, pipeline, async (isRetry) => {
      const current = isRetry ? await resolvePackage(pkg, pipeline) : resolution;
      if (isRetry && isRead) pipeline.onNewCode?.();
      return publish(pkg, current, pipeline);
    });
    const { artifact } = published;
    pipeline.shared?.hasStored(pkg.name, artifact, pipeline);
    if (artifact.kind === "local" && artifact.size > DIRECT_UPLOAD_LIMIT) {
      const size = formatBytes(artifact.size);
      pipeline
        .contextFor(pkg.name)
        .warn("zip-too-large", `at ${size} the zip is too large for Lambda to take directly; set an S3 store`);
    }
    results.set(pkg.name, await keep(pkg, published));
    schedule.done(pkg, resolution.artifact ? "" : "stored");
  };
  const start = async (pkg: Package, resolve: () => Promise<Resolution>): Promise<void> => {
    const resolution = await withRetryOnEdit(pkg, pipeline, resolve);
    waiting.set(pkg, resolution);
    if (resolution.state === "built" && !resolution.artifact) {
      waitingBytes += memoryOf(resolution.manifest);
      pipeline.zipper.prepare(pkg.name, resolution.manifest);
    }
    if (resolution.artifact) await finish(pkg);
    else if (waitingBytes > MAX_WAITING_BYTES) await finish(pkg);
  };

  await step(
    host,
    "Build",
    packages.map(({ name }) => name),
    async () => {
      await schedule.read(start);
      host.stopIfWarned?.();
      isRead = true;
      if (waiting.size > 0) pipeline.onNewCode?.();
      await schedule.store([...waiting.keys()], finish);
    },
  );
  return results;
}

// The order of writes (manifest and contents, zip, fingerprint) means that a crash leaves no record of something absent.
async function publish(pkg: Package, resolution: Resolution, pipeline: Pipeline): Promise<Published> {
  const { name } = pkg;
  if (resolution.state === "known") return { artifact: resolution.artifact, manifest: undefined };
  if (resolution.state === "pending") return { artifact: await resolution.publish(), manifest: undefined };
  const { manifest, pending } = resolution;
  const stored = resolution.artifact ?? (await upload(pkg, resolution, pipeline));
  const artifact = pending ? await recordFingerprint(pipeline, name, pending, stored) : stored;
  return { artifact, manifest: artifact.digest === manifest.digest ? manifest : undefined };
}

async function upload(
  pkg: Package,
  built: Extract<Resolution, { state: "built" }>,
  pipeline: Pipeline,
): Promise<StoredArtifact> {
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

function memoryOf({ entries }: Manifest<InspectedFile>): number {
  return entries.reduce(
    (total, { content }) => total + BYTES_PER_ENTRY + (content instanceof Uint8Array ? content.length : 0),
    0,
  );
}
