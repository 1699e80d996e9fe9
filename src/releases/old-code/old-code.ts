// Old code is code that is about to come back although it was replaced on purpose. This folder has a file for each cause.

import { allowanceLog } from "../../store/records/allowances.ts";
import type { Store } from "../../store/store.ts";
import { destinationOf } from "../../terraform/destination.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { readTimeline, type Timeline } from "../log/timeline.ts";
import type { Digests } from "../running/match.ts";

export interface OldCode {
  packages: string[];
  /** The addresses of other resources that it concerns. */
  addresses?: readonly string[];
  /** Completes "this build …" or "this plan …". */
  message: string;
  fix: string;
}

/** The code that is about to be deployed, and what is on record. */
export interface Proposal {
  workspace: Workspace;
  store: Store;
  digests: Digests;
  /** From `readRecentTimeline`. */
  recent: Timeline;
  /** If the code was chosen by this id, and not built. */
  release?: string | undefined;
}

/** The newest entries only, so that an unchanged build stays quick however long the logs are. */
export function readRecentTimeline(workspace: Workspace, store: Store): Promise<Timeline> {
  return readTimeline(store, destinationOf(workspace), { deployments: 1, attempts: 1, rollbacks: 10 });
}

/** Those of `names` whose code nobody has allowed to replace the release that is deployed. */
export async function withoutAllowed(names: readonly string[], proposal: Proposal): Promise<string[]> {
  if (names.length === 0) return [];
  const { workspace, store, digests, recent } = proposal;
  const inForce = (await allowanceLog(store, destinationOf(workspace)).latest()).filter(
    ({ deployed, afterRollback }) =>
      deployed === (recent.deployments[0]?.release ?? null) && afterRollback === (recent.rollbacks[0]?.number ?? 0),
  );
  return names.filter((name) => !inForce.some(({ packages }) => packages[name] === digests[name]));
}

export function allowCommand(names: readonly string[], { workspace, release }: Proposal): string {
  return commandLine(`allow ${names.toSorted().join(" ")}${release ? ` --release ${release}` : ""}`, workspace);
}
