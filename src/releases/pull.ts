import { openStore } from "../store/open.ts";
import type { Host } from "../system/progress.ts";
import { requireRootModule } from "../terraform/tfvars/file.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { confirmArtifacts } from "./choose/confirm.ts";
import { type ChoiceOptions, chooseRelease } from "./choose/current.ts";
import { retryOf } from "./choose/errors.ts";
import { keepOtherEntries, warnOfKept } from "./choose/kept-entries.ts";
import { pinArtifacts, readLastDeployment } from "./choose/pin.ts";
import type { TfvarsOutcome } from "./compare/outcome.ts";

/** Writes the tfvars of a release, by default the one that runs. By default it writes nothing to the store. */
export async function pull(
  workspace: Workspace,
  options: ChoiceOptions,
  host: Host,
  access = { mayWrite: false },
): Promise<TfvarsOutcome> {
  requireRootModule(workspace);
  const store = await openStore(workspace.storeSettings(), host, access);
  // People run `pull && verify` to find drift, so `pull` must not fail because of drift.
  const chooser = { retry: retryOf("pull", workspace), refusesForeignCode: false };
  const pinnedAfter = await readLastDeployment(workspace, store, host);
  const release = await chooseRelease(workspace, store, options, chooser, host);
  const chosen = await confirmArtifacts(workspace, store, release, host);
  const kept = await keepOtherEntries(workspace, store, chosen);
  warnOfKept(release.id, [...kept.keys()], host);
  return { ...(await pinArtifacts(workspace, { chosen, kept, pinnedAfter }, host)), release: release.id };
}
