import type { Destination } from "../../store/records/deployments.ts";
import { builtAt, listReleases, type Release } from "../../store/records/releases.ts";
import type { Store } from "../../store/store.ts";
import { formatTime } from "../../system/text.ts";
import { destinationOf } from "../../terraform/destination.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { readTimeline, type Timeline } from "../log/timeline.ts";

/** All that the store has on record about a stack's Terraform workspace. None of it proves what runs now. */
export interface Evidence {
  destination: Destination;
  /** By id, newest first. */
  releases: ReadonlyMap<string, Release>;
  timeline: Timeline;
}

const CANDIDATES_LISTED = 10;

export async function readEvidence(workspace: Workspace, store: Store): Promise<Evidence> {
  const destination = destinationOf(workspace);
  const [releases, timeline] = await Promise.all([
    listReleases(store, workspace.stack),
    readTimeline(store, destination),
  ]);
  return { destination, releases: new Map(releases.map((release) => [release.id, release])), timeline };
}

/** "4af831b4dbb8 (commit 9c1e2f0, built 2026-03-01 14:02 UTC)" */
export function describeRelease(release: Release): string {
  const { id, commit, dirty } = release;
  const source =
    commit === null ? "no commit" : `commit ${commit.slice(0, 7)}${dirty ? " with uncommitted changes" : ""}`;
  return `${id} (${source}, built ${formatTime(builtAt(release))} UTC)`;
}

/** A line for each release that a person could choose, with what is known of it. */
export function listCandidates(candidates: Iterable<Release>, timeline: Timeline): string {
  const lines = [...new Set(candidates)]
    .filter(({ dev }) => !dev)
    .map((release) => `${describeRelease(release)}: ${pastOf(release, timeline)}`);
  const more = lines.length - CANDIDATES_LISTED;
  return [...lines.slice(0, CANDIDATES_LISTED), ...(more > 0 ? [`and ${more} more`] : [])].join("\n");
}

function pastOf({ id }: Release, timeline: Timeline): string {
  if (timeline.isRolledBack(id)) return "rolled back";
  const deployment = timeline.deployments.find(({ release }) => release === id);
  if (deployment) return `deployed ${formatTime(deployment.time)} UTC`;
  const failure = timeline.failureOf(id);
  return failure ? (failure.outcome ?? "unfinished") : "never verified";
}
