// Finds code that is about to come back although it was replaced on purpose: by a rollback, or by a later commit.

import type { Artifacts } from "../../store/artifact.ts";
import { type Release, readRelease, releaseIdOf } from "../../store/records/releases.ts";
import type { Store } from "../../store/store.ts";
import { formatTime, listSome, quote } from "../../system/text.ts";
import { destinationOf } from "../../terraform/destination.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { readTimeline, type Timeline } from "../log/timeline.ts";
import type { Digests } from "../running/match.ts";

export interface OldCode {
  cause: "rolled-back" | "older-commit";
  packages: string[];
  /** Completes "this build …" or "this plan …". */
  message: string;
  fix: string;
}

/** The newest entries only, so that an unchanged build stays quick however long the logs are. */
export function readRecentTimeline(workspace: Workspace, store: Store): Promise<Timeline> {
  return readTimeline(store, destinationOf(workspace), { deployments: 1, attempts: 1, rollbacks: 10 });
}

/** The code among `digests` that a rollback took out of service, and that has not been deployed again since. */
export async function findRolledBackCode(
  workspace: Workspace,
  store: Store,
  digests: Digests,
  recent?: Timeline,
): Promise<OldCode[]> {
  const among = (withdrawn: Digests): string[] =>
    Object.keys(withdrawn).filter((name) => withdrawn[name] === digests[name]);
  const { rollbacks, deployments } = recent ?? (await readRecentTimeline(workspace, store));
  const suspects = rollbacks.filter(({ withdrawn }) => among(withdrawn).length > 0);
  if (suspects.length === 0) return [];

  const since = (deployments[0]?.number ?? 0) - Math.min(...suspects.map(({ after = 0 }) => after));
  const depth = { deployments: since + 1, attempts: 0, rollbacks: rollbacks.length };
  const timeline = await readTimeline(store, destinationOf(workspace), depth);
  const found: OldCode[] = [];
  for (const rollback of timeline.rollbacks) {
    let packages = among(rollback.withdrawn).filter((name) => !found.some((one) => one.packages.includes(name)));
    for (const id of new Set(timeline.restoredSince(rollback).reverse())) {
      if (packages.length === 0) break;
      const restored: Release | undefined = await readRelease(store, workspace.stack, id);
      packages = packages.filter((name) => restored?.packages[name]?.digest !== digests[name]);
    }
    if (packages.length === 0) continue;
    found.push({
      cause: "rolled-back",
      packages,
      message: `brings back ${listSome(packages.map(quote))} as in release ${rollback.from}, which was rolled back on ${rollback.time.slice(0, 10)}`,
      fix: `fix or revert that code; if it was not at fault, deploy it with ${commandLine("up --allow-old-code", workspace)}, or give check that flag`,
    });
  }
  return found;
}

/** Completes "this build …", if these very artifacts failed to deploy last time. */
export function describeFailure(artifacts: Artifacts, recent: Timeline): string | undefined {
  const failure = recent.failureOf(releaseIdOf(artifacts));
  if (failure === undefined || recent.deployments[0]?.release === failure.release) return undefined;
  const ending = { failed: "failed", interrupted: "was interrupted", succeeded: "" };
  const how = failure.outcome ? ending[failure.outcome] : "has not finished";
  return `is release ${failure.release}, whose deployment of ${formatTime(failure.time)} UTC ${how}`;
}
