import type { Artifacts } from "../../store/artifact.ts";
import { deploymentLog } from "../../store/records/deployments.ts";
import { warnIfReadOnly } from "../../store/records/record.ts";
import { recordRelease, releaseIdOf } from "../../store/records/releases.ts";
import type { Store } from "../../store/store.ts";
import { currentCommit } from "../../system/git.ts";
import type { Host } from "../../system/progress.ts";
import { siteOf } from "../../terraform/site.ts";
import type { Workspace } from "../../workspace/workspace.ts";

/** Puts these artifacts on record as a release of the stack. Returns its id. */
export async function noteRelease(
  workspace: Workspace,
  store: Store,
  artifacts: Artifacts,
  host: Host,
): Promise<string> {
  await warnIfReadOnly(host, "record the release", () =>
    recordRelease(store, workspace.stack, artifacts, () => currentCommit(workspace.root)),
  );
  return releaseIdOf(artifacts);
}

/** Puts these artifacts on record as live. Repeating it writes nothing. Returns the release's id. */
export async function noteDeployment(
  workspace: Workspace,
  store: Store,
  artifacts: Artifacts,
  host: Host,
): Promise<string> {
  const release = await noteRelease(workspace, store, artifacts, host);
  await warnIfReadOnly(host, "record the deployment", () =>
    deploymentLog(store, siteOf(workspace)).append(
      { release, time: new Date().toISOString() },
      (newest) => newest.release === release,
    ),
  );
  return release;
}
