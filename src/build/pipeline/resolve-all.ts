import { step } from "../../system/progress.ts";
import type { Package } from "../../workspace/workspace.ts";
import type { Pipeline } from "./pipeline.ts";
import type { Resolution } from "./resolution.ts";
import { withRetryOnEdit } from "./retry.ts";
import { Schedule } from "./schedule.ts";

/** Finds what each package would build, writing nothing to the store. Only what `keep` returns stays in memory. */
export async function resolvePackages<T>(
  packages: readonly Package[],
  pipeline: Pipeline,
  keep: (pkg: Package, resolution: Resolution) => T | Promise<T>,
): Promise<Map<string, T>> {
  const { host } = pipeline;
  const schedule = new Schedule(packages, pipeline);
  const kept = new Map<string, T>();
  const resolveOne = async (pkg: Package, resolve: () => Promise<Resolution>): Promise<void> => {
    kept.set(pkg.name, await withRetryOnEdit(pkg, pipeline, async () => keep(pkg, await resolve())));
    schedule.done(pkg, "");
  };
  const names = packages.map(({ name }) => name);
  await step(host, "Read sources", names, () => schedule.read(resolveOne));
  return new Map(names.map((name) => [name, kept.get(name) as T]));
}
