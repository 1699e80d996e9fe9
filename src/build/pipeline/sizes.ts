import { unzippedSize } from "../../archive/manifest/manifest.ts";
import { UNZIPPED_LIMIT } from "../../aws/lambda/limits.ts";
import type { Artifacts, ZipArtifact } from "../../store/artifact.ts";
import { readManifest } from "../../store/records/manifests.ts";
import type { Store } from "../../store/store.ts";
import { mapConcurrently } from "../../system/concurrency.ts";
import { ShipError } from "../../system/errors.ts";
import type { Cache } from "../../system/files/cache.ts";
import { formatBytes, quote } from "../../system/text.ts";
import { cacheOf } from "../../workspace/state-folder.ts";
import type { Workspace, ZipPackage } from "../../workspace/workspace.ts";
import type { Pipeline } from "./pipeline.ts";
import type { Resolution } from "./resolution.ts";

/** Where to look for a stored zip's size. */
interface Sources {
  cache: Cache;
  store: Store;
}

/** The size is kept in the cache, so that an unchanged build asks the store for nothing more. */
export function storedUnzippedSize(name: string, artifact: ZipArtifact, { cache, store }: Sources): Promise<number> {
  return cache.remember(`sizes/${name}`, `size ${artifact.digest}`, async () =>
    unzippedSize(
      (await readManifest(store, name, artifact.digest))?.entries ??
        (await (await import("../../archive/zip/reader.ts")).readZip(await store.readArtifact(artifact))),
    ),
  );
}

/** Call after the records have been asked, so that a new budget applies to a zip that is stored already. */
export async function withinBudget(
  { name, maxSize }: ZipPackage,
  resolution: Resolution,
  pipeline: Pipeline,
): Promise<Resolution> {
  if (maxSize === undefined || pipeline.acceptsAnySize) return resolution;
  const store = (resolution.state === "known" && resolution.elsewhere) || pipeline.store;
  const size =
    resolution.state === "built"
      ? unzippedSize(resolution.manifest.entries)
      : await storedUnzippedSize(name, resolution.artifact as ZipArtifact, { cache: pipeline.cache, store });
  if (size <= maxSize) return resolution;
  throw new ShipError({
    code: "over-max-size",
    message: `${formatBytes(size)} unzipped is ${formatBytes(size - maxSize)} over its maxSize of ${formatBytes(maxSize)}`,
    fix: `see what makes it large with lambda-ship inspect ${name}, or raise maxSize`,
  });
}

/** Checks that each function, with the layers that the config gives it, is within Lambda's size limit. */
export async function requireRoomForLayers(artifacts: Artifacts, workspace: Workspace, store: Store): Promise<void> {
  const sources = { cache: cacheOf(workspace), store };
  const functions = workspace.packages.flatMap(({ name, layers }) =>
    layers?.packages.length ? [[name, ...layers.packages]] : [],
  );
  const sizes = new Map<string, number>();
  await mapConcurrently([...new Set(functions.flat())], store.concurrency, async (name) => {
    const artifact = artifacts.get(name);
    if (artifact && artifact.kind !== "image") sizes.set(name, await storedUnzippedSize(name, artifact, sources));
  });
  for (const names of functions) {
    const total = names.reduce((sum, name) => sum + (sizes.get(name) ?? 0), 0);
    if (total <= UNZIPPED_LIMIT) continue;
    throw new ShipError({
      code: "package-too-large",
      message: `package ${quote(names[0] as string)} and its layers are ${formatBytes(total)} unzipped, over Lambda's limit of ${formatBytes(UNZIPPED_LIMIT)} (250 MiB)`,
      detail: names.map((name) => `${formatBytes(sizes.get(name) ?? 0).padStart(10)}  ${name}`).join("\n"),
      fix: `see what is large, and what a layer has already, with lambda-ship inspect ${names[0]}`,
    });
  }
}
