import { openStore } from "../store/open.ts";
import type { Store } from "../store/store.ts";
import { type Host, warn } from "../system/progress.ts";
import { listSome } from "../system/text.ts";
import { commandLine } from "../terraform/next-steps.ts";
import { requireRootModule } from "../terraform/tfvars/file.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { releasesInService } from "./choose/in-service.ts";
import { pinArtifacts } from "./choose/pin.ts";
import { chooseRollback, type Rollback, type RollbackOptions } from "./choose/rollback-target.ts";
import type { TfvarsOutcome } from "./compare/outcome.ts";
import { noteRelease } from "./log/record.ts";
import { noteRollback } from "./log/withdrawal.ts";
import { describeRelease } from "./running/evidence.ts";

/** Writes the tfvars of an earlier release, and records what was taken out of service. */
export async function rollback(workspace: Workspace, options: RollbackOptions, host: Host): Promise<TfvarsOutcome> {
  requireRootModule(workspace);
  const store = await openStore(workspace.storeSettings(), host, { mayWrite: true });
  const chosen = await chooseRollback(workspace, store, options, host);
  showRollback(chosen, host);
  const attempt = chosen.evidence.timeline.openAttempt;
  if (attempt && attempt.outcome === undefined) {
    warn(
      host,
      "state-behind",
      `the deployment of ${attempt.release} has not finished. If it was killed, Terraform's state may lack its changes, and a plain apply would not undo them; this does: ${commandLine("rollback --apply", workspace)}`,
    );
  }
  await recordRollback(workspace, store, chosen, host);
  return pinArtifacts(workspace, chosen, host);
}

export async function recordRollback(workspace: Workspace, store: Store, chosen: Rollback, host: Host): Promise<void> {
  await noteRelease(workspace, store, chosen.artifacts, host);
  await noteRollback(workspace, store, chosen, host);
}

/** Shows what runs, and what will. */
export function showRollback({ evidence, running, target, only }: Rollback, host: Host): void {
  const describeRunning = (): string => {
    if (running.status === "release") return describeRelease(running.release);
    if (running.status !== "mixed") return running.status === "unknown" ? "unknown" : "no release";
    return `parts of ${listSome(releasesInService(running.code, evidence).map(({ id }) => id))}`;
  };
  const lines = [
    `Runs now:  ${describeRunning()}`,
    `Will run:  ${only ? `${listSome(only, 10)} of ` : ""}${describeRelease(target)}`,
  ];
  const attempt = evidence.timeline.openAttempt;
  if (attempt && running.status === "release" && running.release.id === target.id)
    lines.push(
      `The last deployment, of ${attempt.release}, did not succeed, and this release runs. To go further back, give an id.`,
    );
  host.notify({ type: "text", text: lines.join("\n") });
}
