import { mapConcurrently } from "../system/concurrency.ts";
import { report, step } from "../system/progress.ts";
import type { Package } from "../workspace/workspace.ts";
import { attempt } from "./attempt.ts";
import type { Pipeline } from "./pipeline.ts";
import { type Resolution, resolvePackage } from "./resolve.ts";

/** Finds what each package would build, writing nothing to the store. Only what `keep` returns stays in memory. */
export async function surveyPackages<T>(
  packages: readonly Package[],
  pipeline: Pipeline,
  keep: (pkg: Package, resolution: Resolution) => T | Promise<T>,
): Promise<Map<string, T>> {
  const { host, store } = pipeline;
  const survey = async (pkg: Package): Promise<[string, T]> => {
    const kept = await attempt(pkg, pipeline, async () => keep(pkg, await resolvePackage(pkg, pipeline)));
    report(host, pkg.name, "done", "");
    return [pkg.name, kept];
  };
  const names = packages.map(({ name }) => name);
  return new Map(await step(host, "Read sources", names, () => mapConcurrently(packages, store.concurrency, survey)));
}
