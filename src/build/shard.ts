import { findBaseline } from "../releases/compare/baseline.ts";
import type { TfvarsOutcome } from "../releases/compare/outcome.ts";
import { openStore } from "../store/open.ts";
import type { Host } from "../system/progress.ts";
import { selectPackages } from "../workspace/packages.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { BuildOptions } from "./build.ts";
import { type Built, publishAndCompare } from "./compare.ts";
import { withPipeline } from "./pipeline/pipeline.ts";

/** One of `count` jobs, counted from 1. */
export interface Shard {
  index: number;
  count: number;
}

/** Stores one job's share of the packages, for a later `build` to collect. */
export async function buildShard(
  workspace: Workspace,
  options: BuildOptions,
  shard: Shard,
  host: Host,
): Promise<TfvarsOutcome> {
  const packages = selectPackages(workspace, options.only).filter(
    (_, index) => index % shard.count === shard.index - 1,
  );
  const store = await openStore(workspace.storeSettings(), host, { mayWrite: true });
  const baseline = await findBaseline(workspace, store, host);
  const built = await withPipeline(
    { workspace, store, host, refresh: options.refresh, shared: options.shared },
    (pipeline) => publishAndCompare(packages, pipeline, baseline),
  );
  return {
    baseline,
    packages: packages.map(({ name }) => built.get(name) as Built),
    release: undefined,
    tfvars: "untouched",
  };
}
