import { openStore } from "../store/open.ts";
import type { Host } from "../system/progress.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { confirmArtifacts, findRelease } from "./shared/find-release.ts";
import type { TfvarsOutcome } from "./shared/outcome.ts";
import { pinArtifacts } from "./shared/pin.ts";

/** Writes the tfvars of a release, by default the deployed one. Works with read-only credentials. */
export async function pull(workspace: Workspace, id: string | undefined, host: Host): Promise<TfvarsOutcome> {
  const store = await openStore(workspace.store, host);
  const release = await findRelease(workspace, store, id);
  return pinArtifacts(workspace, await confirmArtifacts(store, release, host), host);
}
