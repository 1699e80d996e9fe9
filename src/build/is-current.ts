import { findBaseline, isBinding } from "../releases/compare/baseline.ts";
import type { TfvarsOutcome } from "../releases/compare/outcome.ts";
import { reportPackage, withRemoved } from "../releases/compare/package-report.ts";
import { openStore } from "../store/open.ts";
import type { Host } from "../system/progress.ts";
import { selectPackages } from "../workspace/packages.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { BuildOptions } from "./build.ts";
import { withPipeline } from "./pipeline/pipeline.ts";
import { storedHere } from "./pipeline/resolution.ts";
import { resolvePackages } from "./pipeline/resolve-all.ts";

/** `build --check`: whether tfvars names what the sources would build, and the store has it. */
export async function checkBuild(workspace: Workspace, options: BuildOptions, host: Host): Promise<TfvarsOutcome> {
  const selected = selectPackages(workspace, options.only);
  const store = await openStore(workspace.storeSettings(), host);
  const baseline = await findBaseline(workspace, store, host);
  const reports = await withPipeline(
    { workspace, store, host, refresh: options.refresh, shared: options.shared, writesNothing: true },
    (pipeline) =>
      resolvePackages(selected, pipeline, ({ name }, resolution) => ({
        ...reportPackage(name, resolution.digest, storedHere(resolution), baseline),
        reason: pipeline.inputs.get(name)?.reason,
      })),
  );
  const packages = withRemoved([...reports.values()], baseline, workspace.packages);
  const isCurrent = isBinding(baseline, workspace) && packages.every(({ status }) => status === "unchanged");
  return { baseline, packages, release: undefined, tfvars: isCurrent ? "current" : "stale" };
}
