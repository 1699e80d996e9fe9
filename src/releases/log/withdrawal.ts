import type { Artifacts } from "../../store/artifact.ts";
import { deploymentLog, type Rollback, rollbackLog } from "../../store/records/deployments.ts";
import { warnIfReadOnly } from "../../store/records/record.ts";
import { type Release, releaseIdOf } from "../../store/records/releases.ts";
import type { Store } from "../../store/store.ts";
import type { Host } from "../../system/progress.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { abandonedCode, releaseOf, releasesInService } from "../choose/in-service.ts";
import type { Evidence } from "../running/evidence.ts";
import type { Running } from "../running/running.ts";
import { type LoggedFlags, signEntry } from "./signature.ts";

type Withdrawal = Pick<Rollback, "from" | "withdrawn" | "neverRan">;
type Packages = Pick<Release, "id" | "packages">;

export interface RollbackChoice {
  evidence: Evidence;
  running: Running;
  target: Release;
  /** What tfvars gets. */
  artifacts: Artifacts;
  only: readonly string[] | undefined;
  /** What tfvars had. It stands for the release that is rolled back, if nothing better is known. */
  replaced: Packages | undefined;
  flags: LoggedFlags;
}

/** Records what a rollback takes out of service, so that it does not come back unnoticed. */
export async function noteRollback(
  workspace: Workspace,
  store: Store,
  choice: RollbackChoice,
  host: Host,
): Promise<void> {
  const { evidence, target, artifacts } = choice;
  const { timeline, destination } = evidence;
  const to = releaseIdOf(artifacts);
  const withdrawal = findWithdrawal(choice);
  const [newest] = timeline.events;
  if (withdrawal === undefined) return;
  if (newest?.kind === "rollback" && newest.from === withdrawal.from && newest.to === to) return;
  await warnIfReadOnly(host, "record the rollback", async () =>
    rollbackLog(store, destination).append({
      ...withdrawal,
      to,
      target: target.id,
      time: new Date().toISOString(),
      after: await deploymentLog(store, destination).lastNumber(),
      ...(await signEntry(workspace, choice.flags)),
    }),
  );
}

function findWithdrawal({
  evidence,
  running,
  target,
  artifacts,
  only,
  replaced,
}: RollbackChoice): Withdrawal | undefined {
  const { releases, timeline } = evidence;
  // When a rollback is undone, the release that ran in between is not marked as bad.
  if (timeline.rollbacks[0]?.from === target.id && timeline.isRolledBack(target.id))
    return { from: target.id, withdrawn: {} };

  const isLeaving = (name: string, digest: string): boolean =>
    (only?.includes(name) ?? true) && artifacts.get(name)?.digest !== digest;
  const leaving = (release: Packages | undefined): [string, string][] =>
    Object.entries(release?.packages ?? {})
      .filter(([name, { digest }]) => isLeaving(name, digest))
      .map(([name, { digest }]) => [name, digest]);
  const failed = releases.get(timeline.openAttempt?.release ?? "");
  const inService = (): (Packages | undefined)[] => {
    if (running.status === "release") return [running.release];
    if (running.status === "mixed") {
      const departing = running.code.filter(({ name, digest }) => artifacts.get(name)?.digest !== digest);
      return [failed, ...releasesInService(departing, evidence)];
    }
    return [failed, releases.get(timeline.deployments[0]?.release ?? "") ?? replaced];
  };
  // An alias that was moved back by hand has left this code in `$LATEST`, and in the sources.
  const abandoned = abandonedCode(running, evidence).filter(({ name, digest }) => isLeaving(name, digest));
  const ran = [...inService(), releaseOf(abandoned, evidence)].find((release) => leaving(release).length > 0);
  const from = ran ?? failed;
  const withdrawn = [...leaving(failed), ...leaving(ran), ...abandoned.map(({ name, digest }) => [name, digest])];
  if (from === undefined || withdrawn.length === 0) return undefined;
  return { from: from.id, withdrawn: Object.fromEntries(withdrawn), ...(ran === undefined && { neverRan: true }) };
}
