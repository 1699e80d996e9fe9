import type { Artifacts } from "../../store/artifact.ts";
import { type Attempt, attemptLog, deploymentLog } from "../../store/records/deployments.ts";
import { warnIfReadOnly } from "../../store/records/record.ts";
import type { Store } from "../../store/store.ts";
import { messageOf } from "../../system/errors.ts";
import { type Host, warn } from "../../system/progress.ts";
import { destinationOf } from "../../terraform/destination.ts";
import { findPackageUses } from "../../terraform/package-use.ts";
import type { Resource } from "../../terraform/resource.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { digestsOf, functionsOf } from "../running/match.ts";
import { describeActor } from "./checkout.ts";
import { noteRelease } from "./record.ts";

export type AttemptEnding = NonNullable<Attempt["outcome"]>;

/** Records how the attempt ended. It never throws, which would hide the deployment's own error. */
export type EndAttempt = (outcome: AttemptEnding) => Promise<void>;

/** Records that these artifacts are about to replace what `state` has, so that even a kill leaves a trace. */
export async function beginAttempt(
  workspace: Workspace,
  store: Store,
  { artifacts, state }: { artifacts: Artifacts; state: readonly Resource[] },
  host: Host,
): Promise<EndAttempt> {
  const destination = destinationOf(workspace);
  const log = attemptLog(store, destination);
  const uses = findPackageUses(state, artifacts);
  const release = await noteRelease(workspace, store, artifacts, host);
  const number = await warnIfReadOnly(host, "record the attempt", async () =>
    log.append({
      release,
      time: new Date().toISOString(),
      after: await deploymentLog(store, destination).lastNumber(),
      before: digestsOf(uses) ?? {},
      functions: functionsOf(uses),
      ...describeActor(),
    }),
  );
  return async (outcome) => {
    if (number === undefined) return;
    await log
      .complete(number, { outcome })
      .catch((error: unknown) => warn(host, "record-unavailable", `could not record the outcome: ${messageOf(error)}`));
  };
}
