import { confirmArtifacts } from "../../releases/choose/confirm.ts";
import { findRelease } from "../../releases/choose/find.ts";
import { pick } from "../../releases/choose/in-service.ts";
import { describeCheckout } from "../../releases/log/checkout.ts";
import { watchForOldCode } from "../../releases/old-code/in-build.ts";
import { findHeldRelease, refusal, requireAdmitted } from "../../releases/protection.ts";
import { openStore } from "../../store/open.ts";
import { admitRelease, recordRelease, releaseIdOf } from "../../store/records/releases.ts";
import type { Host } from "../../system/progress.ts";
import { listSome, quote } from "../../system/text.ts";
import { selectPackages } from "../../workspace/packages.ts";
import { unpromotedPackages } from "../../workspace/stack-source.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { BuildOptions } from "../build.ts";
import { withPipeline } from "../pipeline/pipeline.ts";
import { publishPackages } from "../pipeline/publish.ts";
import { requireRoomForLayers } from "../pipeline/sizes.ts";

export interface ProtectedOptions extends Pick<BuildOptions, "only" | "refresh" | "allowOldCode"> {
  /** In place of the release that the stack has. Then only the packages that it lacks are built. */
  release?: string | undefined;
}

/** The id of the release that a protected stack is to run, with the packages that its source lacks built into it. */
export async function prepareRelease(
  workspace: Workspace,
  source: Workspace,
  options: ProtectedOptions,
  host: Host,
): Promise<string> {
  const selected = options.release === undefined ? selectPackages(workspace, options.only) : [];
  const store = await openStore(workspace.storeSettings(), host, { mayWrite: true });
  const base = await (options.release === undefined
    ? findHeldRelease(workspace, source, store, host)
    : findRelease(workspace, store, options.release));
  if (options.release !== undefined) await requireAdmitted(base, workspace, store);
  const own = unpromotedPackages(workspace, source).filter(
    (pkg) => selected.includes(pkg) || !Object.hasOwn(base.packages, pkg.name),
  );
  if (own.length === 0) return base.id;

  const { built, inputs } = await withPipeline(
    { workspace, store, host, refresh: options.refresh },
    async (pipeline) => ({
      built: await publishPackages(own, pipeline, (_pkg, { artifact }) => artifact),
      inputs: pipeline.inputs,
    }),
  );
  if ((await describeCheckout({ ...workspace, packages: own }, inputs)).dirty !== false) {
    const names = listSome(own.map(({ name }) => quote(name)));
    const reason = `builds ${names}, which ${quote(source.stack as string)} lacks, only from a clean commit`;
    throw refusal(workspace, reason, "commit or undo the changes that git status shows");
  }
  const { id, time: _time, packages, ...origin } = base;
  const others = pick(
    packages,
    Object.keys(packages).filter((name) => !built.has(name)),
  );
  const artifacts = new Map([...(await confirmArtifacts(workspace, store, { id, packages: others }, host)), ...built]);
  await requireRoomForLayers(artifacts, workspace, store);
  const fresh = [...built].map(([name, { digest }]) => ({
    name,
    digest,
    hasChanged: digest !== packages[name]?.digest,
  }));
  await watchForOldCode(workspace, store, options, host)({ artifacts, built: fresh });
  await recordRelease(store, workspace.stack, artifacts, async () => ({ ...origin, completes: id }));
  await admitRelease(store, workspace.stack, releaseIdOf(artifacts), { ...origin, completes: id });
  return releaseIdOf(artifacts);
}
