import { openStore } from "../store/open.ts";
import { type AttemptEnding, endingOf, listDeployedWorkspaces } from "../store/records/deployments.ts";
import { builtAt, type Release } from "../store/records/releases.ts";
import type { Host } from "../system/progress.ts";
import { listsFunctions, withTheirLayers } from "../workspace/functions.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { releasesInService } from "./choose/in-service.ts";
import { type Sighting, sightingsOf } from "./log/sightings.ts";
import type { AttemptEvent } from "./log/timeline.ts";
import type { Evidence } from "./running/evidence.ts";
import type { LambdaAccess } from "./running/observe.ts";
import { learnWhatRuns, type Running } from "./running/running.ts";

export interface HistoryOptions extends LambdaAccess {
  limit: number;
}

/** Package names. */
export interface ReleaseChanges {
  created: string[];
  updated: string[];
  removed: string[];
}

/** `unfinished`: it is under way, or was killed. */
export type AttemptOutcome = AttemptEnding | "unfinished";

export interface HistoryEntry {
  id: string;
  /** The commit that it was built from. */
  commit: string | null;
  /** By the package's name. */
  packages: Record<string, { digest: string; hash?: string | null | undefined; image?: string | undefined }>;
  /** When it was built. */
  time: string;
  /** Null where that was not recorded. */
  dirty: boolean | null;
  /** Whether only `dev` has built it. Such a release is listed only while it runs. */
  dev: boolean;
  /** Null unless it was copied from another stack. */
  promoted: { from: string | null; time: string } | null;
  /** Whether it runs. Where that cannot be learned, whether it was the last to be deployed. */
  deployed: boolean;
  /** When it was deployed, newest first. */
  deployedAt: string[];
  /** Whether it was rolled back. */
  rolledBack: boolean;
  /** How its last attempt ended, unless it has been deployed since. */
  failure: "failed" | "interrupted" | "unfinished" | null;
  /** Against what ran before it; or, if it never ran, when it was built. */
  changes: ReleaseChanges;
}

export interface HistoryEvent {
  release: string;
  time: string;
  /** The CI service's user, or else the login name. */
  by: string | null;
  /** The address of the CI run. */
  run: string | null;
}

export interface WhatRuns {
  /** `release` if all the code is of one release, and `mixed` if of several. */
  status: "release" | "mixed" | "nothing" | "unknown";
  /** One, or the several that a mixed stack has code of. */
  releases: string[];
  /** The release's packages that no function was seen to use. */
  unused: string[];
  /** The functions whose code no release has. */
  foreign: string[];
  /** Why it is unknown. */
  reasons: string[];
}

/** Every list is newest first. */
export interface History {
  /** The Terraform workspace whose log this is. */
  terraformWorkspace: string;
  /** Those with a deployment, when this one has none. */
  otherWorkspaces: string[];
  /** What serves now. */
  running: WhatRuns;
  releases: HistoryEntry[];
  /** Each time that a release was found to be live. */
  deployments: HistoryEvent[];
  /** The runs of `up` and `rollback --apply`, and how each ended. */
  attempts: (HistoryEvent & { outcome: AttemptOutcome })[];
}

export async function history(workspace: Workspace, options: HistoryOptions, host: Host): Promise<History> {
  const store = await openStore(workspace.storeSettings(), host);
  const { evidence, running } = await learnWhatRuns(workspace, store, { ...options, mayInit: false }, host);
  const { destination, timeline } = evidence;
  const [last] = timeline.deployments;
  const whatRuns = summarizeRunning(running, evidence, workspace);
  const current = running.status === "release" ? running.release.id : whatRuns.status === "unknown" && last?.release;
  // `dev` makes a release of every save.
  const releases = [...evidence.releases.values()].filter(({ id, dev }) => !dev || whatRuns.releases.includes(id));
  const sightings = sightingsOf(evidence);
  const entries = releases.slice(0, options.limit).map((release, index) => {
    // With nothing on record, every build may have been applied.
    const before = sightings.length === 0 ? releases[index + 1] : ranBefore(release, running, sightings, evidence);
    return toEntry(release, before, release.id === current, evidence);
  });
  return {
    terraformWorkspace: destination.terraformWorkspace,
    otherWorkspaces: last ? [] : await listDeployedWorkspaces(store, destination.stack),
    running: whatRuns,
    releases: entries,
    deployments: timeline.deployments.slice(0, options.limit).map(toEvent),
    attempts: timeline.attempts.slice(0, options.limit).map((attempt) => ({
      ...toEvent(attempt),
      outcome: endingOf(attempt) ?? "unfinished",
    })),
  };
}

export function summarizeRunning(running: Running, evidence: Evidence, workspace: Workspace): WhatRuns {
  const summary = { status: running.status, releases: [], unused: [], foreign: [], reasons: [] };
  if (running.status === "unknown") return { ...summary, reasons: running.reasons.map(({ message }) => message) };
  const foreign = running.foreign.map(({ arn }) => arn);
  if (running.status !== "release")
    return { ...summary, foreign, releases: releasesInService(running.code, evidence).map(({ id }) => id) };
  const used = [...running.code.map(({ name }) => name), ...running.foreign.map((one) => one.package)];
  // A layer that another repository publishes is compared by `deploy` and `verify`, with the functions that have it.
  const accounted = [
    ...used,
    ...withTheirLayers(
      workspace,
      used.filter((name) => listsFunctions(workspace, name)),
    ),
  ];
  const unused = Object.keys(running.release.packages).filter((name) => !accounted.includes(name));
  return { ...summary, foreign, unused, releases: [running.release.id] };
}

function ranBefore(
  release: Release,
  running: Running,
  sightings: readonly Sighting[],
  { releases }: Evidence,
): Release | undefined {
  const first = sightings.findLastIndex(({ id }) => id === release.id);
  if (first !== -1) return releases.get(sightings[first + 1]?.id ?? "");
  const seen = sightings.find(({ event }) => event.time < release.time);
  // A plain apply may have deployed what runs now.
  const now = running.status === "release" ? running.release : undefined;
  const ranByThen = now && now.time < release.time && now.time > (seen?.event.time ?? "");
  return ranByThen && !sightings.some(({ id }) => id === now.id) ? now : releases.get(seen?.id ?? "");
}

function toEntry(
  release: Release,
  before: Release | undefined,
  deployed: boolean,
  { timeline }: Evidence,
): HistoryEntry {
  const { id, commit, dirty = null, dev = false, promoted, packages } = release;
  const failure = timeline.failureOf(id);
  return {
    id,
    time: builtAt(release),
    commit,
    dirty,
    dev,
    promoted: promoted ? { from: promoted.from, time: release.time } : null,
    packages,
    deployed,
    deployedAt: timeline.deployments.filter((deployment) => deployment.release === id).map(({ time }) => time),
    rolledBack: timeline.isRolledBack(id),
    failure: failure ? ((failure.outcome ?? "unfinished") as HistoryEntry["failure"]) : null,
    changes: compareReleases(before, release),
  };
}

function toEvent({ release, time, by, run }: Pick<AttemptEvent, keyof HistoryEvent>): HistoryEvent {
  return { release, time, by: by ?? null, run: run ?? null };
}

function compareReleases(before: Release | undefined, after: Release): ReleaseChanges {
  const old = new Map(Object.entries(before?.packages ?? {}));
  const current = new Map(Object.entries(after.packages));
  return {
    created: [...current.keys()].filter((name) => !old.has(name)),
    updated: [...current]
      .filter(([name, { digest }]) => old.has(name) && old.get(name)?.digest !== digest)
      .map(([name]) => name),
    removed: [...old.keys()].filter((name) => !current.has(name)),
  };
}
