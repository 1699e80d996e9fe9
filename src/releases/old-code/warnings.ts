import type { Artifacts } from "../../store/artifact.ts";
import { unlessUnreadable } from "../../store/records/record.ts";
import type { Store } from "../../store/store.ts";
import { type Host, warn } from "../../system/progress.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { Timeline } from "../log/timeline.ts";
import { describeFailure, findRolledBackCode, readRecentTimeline } from "./rolled-back.ts";

export interface BuiltCode {
  /** The whole release. */
  artifacts: Artifacts;
  /** The packages that were built rather than kept, and whether each differs from the build's baseline. */
  built: readonly { name: string; digest: string; hasChanged: boolean }[];
}

/**
 * Starts to read the logs, so that the build need not wait for them. The returned function warns of code that was
 * rolled back, that failed to deploy, or that is older than what was deployed.
 */
export function watchForOldCode(workspace: Workspace, store: Store, host: Host): (code: BuiltCode) => Promise<void> {
  const reading = readRecentTimeline(workspace, store);
  // A failure is reported where the result is used, and not at all if the build fails first.
  reading.catch(() => {});
  return (code) => warnOfOldCode(workspace, store, code, reading, host);
}

async function warnOfOldCode(
  workspace: Workspace,
  store: Store,
  code: BuiltCode,
  reading: Promise<Timeline>,
  host: Host,
): Promise<void> {
  await unlessUnreadable(host, "look for rollbacks", async () => {
    const recent = await reading;
    const built = Object.fromEntries(code.built.map(({ name, digest }) => [name, digest]));
    const found = await findRolledBackCode(workspace, store, built, recent);
    // Starting git would be a tenth of an unchanged build.
    if (recent.deployments.length > 0 && code.built.some(({ hasChanged }) => hasChanged)) {
      const { findOlderCommit } = await import("./older-commit.ts");
      found.push(...(await findOlderCommit(workspace, store, { built }, recent)));
    }
    for (const { cause, message } of found)
      warn(host, cause === "rolled-back" ? "rolled-back-code" : "older-commit", `this build ${message}`);
    const failure = describeFailure(code.artifacts, recent);
    if (failure) warn(host, "failed-release", `this build ${failure}`);
  });
}
