// What may reach a protected stack: only what was verified in its source, built from a clean commit, and promoted.

import { deploymentLog } from "../store/records/deployments.ts";
import { type Release, readRelease } from "../store/records/releases.ts";
import type { Store } from "../store/store.ts";
import { ShipError } from "../system/errors.ts";
import { type Host, warn } from "../system/progress.ts";
import { quote } from "../system/text.ts";
import { destinationOf } from "../terraform/destination.ts";
import { commandLine } from "../terraform/next-steps.ts";
import { sourceOf } from "../workspace/stack-source.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { releaseMissing } from "./choose/find.ts";
import { sightingsOf } from "./log/sightings.ts";
import type { TimelineEvent } from "./log/timeline.ts";
import { readEvidence } from "./running/evidence.ts";
import { learnWhatRuns } from "./running/running.ts";

export function promoteCommand(source: Workspace, { stack, configFile }: Workspace): string {
  return commandLine(`promote --from ${source.stack} --to ${stack}`, { stack: null, configFile });
}

/** Before anything is asked of either stack. */
export function requireItsSource(source: Workspace, target: Workspace): void {
  const only = sourceOf(target);
  if (only === undefined || only.stack === source.stack) return;
  throw refusal(
    target,
    `takes releases only from ${quote(only.stack as string)}`,
    `run ${promoteCommand(only, target)}`,
  );
}

export async function requireProven(
  release: Release,
  source: Workspace,
  from: Store,
  target: Workspace,
): Promise<void> {
  if (sourceOf(target) === undefined) return;
  if (release.commit === null || release.dirty !== false) {
    const fix = `commit the changes, and any code that a bundle imports and git ignores, run ${commandLine("up", source)}, and promote that release`;
    throw refusal(
      target,
      `takes only what a clean commit built, and release ${release.id} is not known to be that`,
      fix,
    );
  }
  const deployments = await deploymentLog(from, destinationOf(source)).latest();
  if (deployments.some((deployment) => deployment.release === release.id)) return;
  const fix = `run ${commandLine(`up --release ${release.id}`, source)}, which verifies it`;
  throw refusal(
    target,
    `takes only what was verified in ${quote(source.stack as string)}, and release ${release.id} was not`,
    fix,
  );
}

/** For a release that is chosen by its id. The stack may have built others before it was protected. */
export async function requireAdmitted(release: Release, workspace: Workspace, store: Store): Promise<void> {
  const source = sourceOf(workspace);
  if (source === undefined || (release.promoted?.from === source.stack && release.dirty === false)) return;
  const evidence = await readEvidence(workspace, store);
  const hasRun = [...sightingsOf(evidence).map(({ id }) => id), ...evidence.timeline.rollbacks.map(({ to }) => to)];
  if (hasRun.includes(release.id) || release.completes !== undefined) return;
  const reason = `takes only what was promoted to it or has run in it, and release ${release.id} is neither`;
  throw refusal(workspace, reason, `run ${promoteCommand(source, workspace)}`);
}

/** The release of the stack's last deployment or rollback. A later promotion counts only if it is seen to run. */
export async function findHeldRelease(
  workspace: Workspace,
  source: Workspace,
  store: Store,
  host: Host,
): Promise<Release> {
  const { timeline, releases } = await readEvidence(workspace, store);
  const promotions = [...releases.values()].filter(({ promoted }) => promoted?.from === source.stack);
  // An apply that only waits for something else to move the aliases must not be undone.
  const isHeld = (event: TimelineEvent): boolean => event.kind !== "attempt" || event.shortfall === "applied";
  const last = timeline.events.find(isHeld);
  if (last) {
    const later = promotions.filter(({ time }) => time > last.time);
    const applied = later.length > 0 ? await findApplied(later, workspace, store, host) : undefined;
    if (applied) return applied;
    const id = last.kind === "rollback" ? last.to : last.release;
    const release = await readRelease(store, workspace.stack, id);
    if (release === undefined) throw releaseMissing(store, id);
    return release;
  }
  const [promoted] = promotions;
  const up = commandLine(`up --release ${promoted?.id ?? "ID"}`, workspace);
  const verify = `${commandLine("pull", workspace)} && ${commandLine("verify", workspace)}`;
  const adopt = workspace.usesTerraform ? `; or, if it runs a release already, put that on record: ${verify}` : "";
  throw new ShipError({
    code: "no-deployment",
    message: `the stack ${quote(workspace.stack as string)} builds nothing, and has no deployment on record to keep`,
    fix: `${promoted ? "deploy what was promoted:" : `run ${promoteCommand(source, workspace)}, and then`} ${up}${adopt}`,
  });
}

/** A plain apply leaves no record, and to go by the last one would take the stack back. */
async function findApplied(
  promotions: readonly Release[],
  workspace: Workspace,
  store: Store,
  host: Host,
): Promise<Release | undefined> {
  const { running } = await learnWhatRuns(workspace, store, { mayInit: false }, host);
  if (running.status === "release") return promotions.find(({ id }) => id === running.release.id);
  if (running.status === "unknown") {
    const message = `keeping the last deployment on record, since nothing tells whether the promoted release ${promotions[0]?.id} was applied; if it was, run ${commandLine("verify", workspace)} where it was`;
    warn(host, "lambda-unread", message);
  }
  return undefined;
}

export function refusal({ stack }: Workspace, reason: string, fix: string): ShipError {
  return new ShipError({ code: "stack-protected", message: `the stack ${quote(stack as string)} ${reason}`, fix });
}
