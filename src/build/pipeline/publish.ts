import type { InspectedFile } from "../../archive/manifest/inspector.ts";
import type { Manifest } from "../../archive/manifest/manifest.ts";
import { step } from "../../system/progress.ts";
import type { Package } from "../../workspace/workspace.ts";
import type { Pipeline } from "./pipeline.ts";
import type { Published } from "./publish-one.ts";
import type { Resolution } from "./resolution.ts";
import { withRetryOnEdit } from "./retry.ts";
import { Schedule } from "./schedule.ts";
import { UNTHROTTLED } from "./throttle.ts";

// Uploads wait until every package has passed its checks, as long as the waiting file lists fit in this much memory.
const MAX_WAITING_BYTES = 100e6;
const BYTES_PER_ENTRY = 1_000;

/**
 * Gets each package's artifact into the store. Only what `keep` returns stays in memory. `onNewCode` is called once the
 * sources have been read, if there are zips to store, and again if one has to be read anew.
 */
export async function publishPackages<T>(
  packages: readonly Package[],
  pipeline: Pipeline,
  keep: (pkg: Package, published: Published) => T | Promise<T>,
  onNewCode?: () => void,
): Promise<Map<string, T>> {
  const { host, steps } = pipeline;
  const schedule = new Schedule(packages, pipeline);
  const results = new Map<string, T>();
  const waiting = new Map<Package, Resolution>();
  let waitingBytes = 0;
  let isRead = false;

  const finish = async (pkg: Package): Promise<void> => {
    const resolution = waiting.get(pkg) as Resolution;
    waiting.delete(pkg);
    const published = await withRetryOnEdit(pkg, pipeline, async (isRetry) => {
      const current = isRetry ? await steps.resolve(pkg, pipeline, UNTHROTTLED) : resolution;
      if (isRetry && isRead) onNewCode?.();
      return steps.publish(pkg, current, pipeline);
    });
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
    if (resolution.artifact || waitingBytes > MAX_WAITING_BYTES) await finish(pkg);
  };

  await step(
    host,
    "Build",
    packages.map(({ name }) => name),
    async () => {
      await schedule.read(start);
      host.stopIfWarned?.();
      isRead = true;
      if (waiting.size > 0) onNewCode?.();
      await schedule.store([...waiting.keys()], finish);
    },
  );
  return results;
}

function memoryOf({ entries }: Manifest<InspectedFile>): number {
  return entries.reduce(
    (total, { content }) => total + BYTES_PER_ENTRY + (content instanceof Uint8Array ? content.length : 0),
    0,
  );
}
