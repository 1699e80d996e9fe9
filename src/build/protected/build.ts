import { confirmArtifacts } from "../../releases/choose/confirm.ts";
import { isBinding } from "../../releases/compare/baseline.ts";
import type { TfvarsOutcome } from "../../releases/compare/outcome.ts";
import { reportPackage, withRemoved } from "../../releases/compare/package-report.ts";
import { findHeldRelease } from "../../releases/protection.ts";
import { pull } from "../../releases/pull.ts";
import { openStore } from "../../store/open.ts";
import type { Host } from "../../system/progress.ts";
import { selectPackages } from "../../workspace/packages.ts";
import { unpromotedPackages } from "../../workspace/stack-source.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { BuildOptions } from "../build.ts";
import { checkBuild } from "../is-current.ts";
import { buildShard, type Shard } from "../shard.ts";
import { prepareRelease } from "./release.ts";

/** `build` for a protected stack: tfvars gets the release that the stack has, whatever the sources say. */
export async function buildProtected(
  workspace: Workspace,
  source: Workspace,
  options: BuildOptions & { check?: boolean | undefined; shard?: Shard | undefined },
  host: Host,
): Promise<TfvarsOutcome> {
  if (!options.check && !options.shard) {
    const id = await prepareRelease(workspace, source, options, host);
    return pull(workspace, { id }, host, { mayWrite: true });
  }
  const own = unpromotedPackages(workspace, source);
  const selected = selectPackages(workspace, options.only);
  const ownPart = { ...workspace, packages: own.filter((pkg) => selected.includes(pkg)) };
  const all = { refresh: options.refresh };
  if (options.shard) return buildShard(ownPart, all, options.shard, host);

  const { baseline, packages: checked } = await checkBuild(ownPart, all, host);
  const store = await openStore(workspace.storeSettings(), host);
  const held = await confirmArtifacts(workspace, store, await findHeldRelease(workspace, source, store, host), host);
  const built = checked.filter(({ status }) => status !== "removed");
  const kept = [...held]
    .filter(([name]) => !built.some((report) => report.name === name))
    .map(([name, artifact]) => reportPackage(name, artifact.digest, artifact, baseline));
  const packages = withRemoved([...built, ...kept], baseline);
  const isCurrent = isBinding(baseline, workspace) && packages.every(({ status }) => status === "unchanged");
  return { baseline, packages, release: undefined, tfvars: isCurrent ? "current" : "stale" };
}
