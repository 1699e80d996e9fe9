import type { DeployedFunction, Destination } from "../../store/records/deployments.ts";
import { builtAt, listReleases, type Release } from "../../store/records/releases.ts";
import type { Store } from "../../store/store.ts";
import { oncePer } from "../../system/memo.ts";
import { formatTime } from "../../system/text.ts";
import { destinationOf } from "../../terraform/destination.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { type AttemptEvent, type DeploymentEvent, readTimeline, type Timeline } from "../log/timeline.ts";
import { liveHashOf } from "./match.ts";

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

/** A function or layer as a record has it, with the digest that it had then. */
export type RecordedFunction = DeployedFunction & { digest: string | undefined; event: DeploymentEvent | AttemptEvent };

/** Newest first. An attempt has the functions as it found them, which reveals applies that nobody verified. */
export const recordedFunctions = oncePer(({ releases, timeline }: Evidence): RecordedFunction[] =>
  timeline.events.flatMap((event) => {
    if (event.kind !== "deployment" && event.kind !== "attempt") return [];
    const digestOf = (name: string): string | undefined =>
      event.kind === "attempt" ? event.before[name] : releases.get(event.release)?.packages[name]?.digest;
    return (event.functions ?? []).map((one) => ({ ...one, digest: digestOf(one.package), event }));
  }),
);

/** The functions and layers of the newest record that has any, each with the routes of its last deployment. */
export function lastKnownFunctions(evidence: Evidence): DeployedFunction[] {
  const all = recordedFunctions(evidence);
  return all
    .filter(({ event }) => event === all[0]?.event)
    .map((one) => {
      const { aliases, references } = all.find((other) => other.arn === one.arn && other.aliases) ?? one;
      return { ...one, aliases, references };
    });
}

/** Terraform deletes a layer's version when it publishes the next, but the functions' versions keep its files. */
export function digestOfLayer(arn: string, evidence: Evidence): string | undefined {
  return recordedFunctions(evidence).find((one) => one.arn === arn && one.digest !== undefined)?.digest;
}

/** The release in which the package has this code in Lambda: the last that was deployed, or else the newest. */
export function releaseWithHash(name: string, hash: string | undefined, evidence: Evidence): Release | undefined {
  const signed = recordedFunctions(evidence).find(({ signedHash }) => hash !== undefined && signedHash === hash);
  const matches = [...evidence.releases.values()].filter(
    ({ packages: { [name]: one } }) => one && (liveHashOf(one) === hash || one.digest === signed?.digest),
  );
  const deployed = evidence.timeline.deployments.find(({ release }) => matches.some(({ id }) => id === release));
  return matches.find(({ id }) => id === deployed?.release) ?? matches[0];
}
