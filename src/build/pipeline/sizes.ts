import { join } from "node:path";
import { unzippedSize } from "../../archive/manifest/manifest.ts";
import { UNZIPPED_LIMIT } from "../../aws/lambda/limits.ts";
import type { Artifacts, ZipArtifact } from "../../store/artifact.ts";
import { readManifest } from "../../store/records/manifests.ts";
import type { Store } from "../../store/store.ts";
import { mapConcurrently } from "../../system/concurrency.ts";
import { ShipError } from "../../system/errors.ts";
import { readChecksummed, writeCache } from "../../system/files/checksummed.ts";
import { formatBytes, quote } from "../../system/text.ts";
import { cacheDirOf } from "../../workspace/state-folder.ts";
import type { Workspace, ZipPackage } from "../../workspace/workspace.ts";

/** Where to look for a stored zip's size. */
interface Sources {
  workspace: Workspace;
  store: Store;
  writesNothing?: boolean;
}

/** The size is kept in the cache, so that an unchanged build asks the store for nothing more. */
export async function storedUnzippedSize(name: string, artifact: ZipArtifact, sources: Sources): Promise<number> {
  const { workspace, store, writesNothing } = sources;
  const [path, label] = [join(cacheDirOf(workspace), "sizes", name), `size ${artifact.digest}`];
  const known = readChecksummed<number>(path, label)?.value;
  if (known !== undefined) return known;
  const entries =
    (await readManifest(store, name, artifact.digest))?.entries ??
    (await (await import("../../archive/zip/reader.ts")).readZip(await store.readArtifact(artifact)));
  const size = unzippedSize(entries);
  if (!writesNothing) writeCache(path, label, size);
  return size;
}

export function requireWithinBudget({ name, maxSize }: ZipPackage, size: number): void {
  if (maxSize === undefined || size <= maxSize) return;
  throw new ShipError({
    code: "over-max-size",
    message: `${formatBytes(size)} unzipped is ${formatBytes(size - maxSize)} over its maxSize of ${formatBytes(maxSize)}`,
    fix: `see what makes it large with lambda-ship inspect ${name}, or raise maxSize`,
  });
}

/** Checks that each function, with the layers that the config gives it, is within Lambda's size limit. */
export async function requireRoomForLayers(artifacts: Artifacts, sources: Sources): Promise<void> {
  const functions = sources.workspace.packages.flatMap(({ name, layers }) =>
    layers?.packages.length ? [[name, ...layers.packages]] : [],
  );
  const sizes = new Map<string, number>();
  await mapConcurrently([...new Set(functions.flat())], sources.store.concurrency, async (name) => {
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
