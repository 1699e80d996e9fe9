// Which release `rollback` goes back to when it is given no id.

import type { Release } from "../../store/records/releases.ts";
import type { Store } from "../../store/store.ts";
import { ShipError } from "../../system/errors.ts";
import { listSome, quote } from "../../system/text.ts";
import type { TimelineEvent } from "../log/timeline.ts";
import { type Evidence, listCandidates } from "../running/evidence.ts";
import { packageCount, releasesWith } from "../running/match.ts";
import type { Running, RunningCode } from "../running/running.ts";
import { releasesInService } from "./current.ts";
import { askForId, foreignCode, type Retry } from "./errors.ts";
import { releaseMissing } from "./find.ts";

type Known = Exclude<Running, { status: "unknown" }>;

/** A moment at which a release was seen running. */
interface Sighting {
  id: string;
  event: TimelineEvent;
}

export interface PreviousOptions {
  only: readonly string[] | undefined;
  retry: Retry;
}

/** The newest release that was seen running before what runs now, and that has neither failed nor been rolled back. */
export function previousRelease(store: Store, evidence: Evidence, running: Known, options: PreviousOptions): Release {
  const { releases, timeline } = evidence;
  const { only, retry } = options;
  const current = running.status === "release" ? running.release : undefined;
  const isWanted = (name: string): boolean => only?.includes(name) ?? true;
  const changesOf = ({ packages }: Release): RunningCode[] =>
    running.code.flatMap(({ name, digest }) => {
      const theirs = packages[name]?.digest;
      return isWanted(name) && theirs !== undefined && theirs !== digest ? { name, digest: theirs } : [];
    });
  const foreign = running.foreign.filter((one) => isWanted(one.package));
  const [last] = timeline.deployments;
  if (foreign.length > 0 && last && !releases.has(last.release)) throw releaseMissing(store, last.release);
  if (foreign.length > 0) throw foreignCode(foreign, evidence, retry);
  const failed = releases.get(timeline.openAttempt?.release ?? "");
  const incoming = current ?? releasesInService(running.code, evidence)[0];
  const sightings = sightingsOf(evidence);

  for (const sighting of failed ? sightings : notNewerThanLastRollback(sightings, current, evidence, only)) {
    const { id } = sighting;
    if (timeline.isRolledBack(id) || (timeline.failureOf(id) && !timeline.wasDeployed(id))) continue;
    const release = releases.get(id);
    if (release === undefined) throw releaseMissing(store, id);
    const changes = changesOf(release);
    const isElsewhere = only ? changes.length > 0 : id !== current?.id;
    // A failed deployment may not have changed any function. Then the release to go back to is the one that still runs.
    const undoesFailure = failed !== undefined && (only === undefined || differIn(failed, release, isWanted));
    if ((!isElsewhere && !undoesFailure) || changes.some((code) => isWithdrawn(code, evidence))) continue;

    const unseen = id === current?.id ? [] : unseenSince(sighting, sightings, incoming, evidence);
    const rivals = unseen.filter((other) => changesOf(other).length > 0 && differIn(other, release, isWanted));
    if (rivals.length === 0) return release;
    throw new ShipError({
      code: "rollback-ambiguous",
      message: `releases were built after ${id} that nobody saw running, so it may not be the one that ran last`,
      detail: listCandidates([...rivals, release], timeline),
      fix: askForId(retry),
    });
  }
  throw new ShipError({
    code: "no-earlier-deployment",
    message: `no good release was seen running before ${current ? `release ${current.id}` : "what runs now"}${only ? ` with other code of ${listSome(only.map(quote))}` : ""}`,
    detail: listCandidates(
      [...releases.values()].filter((release) => release !== current),
      timeline,
    ),
    fix: askForId(retry),
  });
}

/** Newest first. An attempt records what ran before it, which reveals applies that nobody verified. */
function sightingsOf({ releases, timeline }: Evidence): Sighting[] {
  return timeline.events.flatMap((event) => {
    if (event.kind === "deployment") return { id: event.release, event };
    if (event.kind === "rollback" || Object.keys(event.before).length === 0) return [];
    // The state says nothing of packages that no function uses, so several releases may fit.
    const matches = releasesWith(event.before, releases.values(), timeline).filter(({ dev }) => !dev);
    const last = timeline.deployments.find(({ number }) => number === event.after);
    const isUnchanged = last?.functions?.every((one) => Object.hasOwn(event.before, one.package)) ?? true;
    const [smallest] = matches.toSorted((a, b) => packageCount(a) - packageCount(b));
    const release = matches.find(({ id }) => isUnchanged && id === last?.release) ?? smallest;
    return release ? { id: release.id, event } : [];
  });
}

/** A second rollback in a row goes further back. It skips the releases that the first one skipped. */
function notNewerThanLastRollback(
  sightings: readonly Sighting[],
  current: Release | undefined,
  { timeline }: Evidence,
  only: readonly string[] | undefined,
): readonly Sighting[] {
  const [rollback] = timeline.rollbacks;
  if (only || rollback === undefined || rollback.to !== current?.id) return sightings;
  if (timeline.restoredSince(rollback).some((id) => id !== current.id)) return sightings;
  const target = rollback.target ?? rollback.to;
  const later = timeline.since(rollback);
  const index = sightings.findIndex(({ id, event }) => id === target && !later.includes(event));
  return sightings.slice(index + 1).filter(({ id }) => id !== target);
}

function isWithdrawn({ name, digest }: RunningCode, { releases, timeline }: Evidence): boolean {
  return timeline.rollbacks.some(
    (rollback) =>
      rollback.withdrawn[name] === digest &&
      !timeline.restoredSince(rollback).some((id) => releases.get(id)?.packages[name]?.digest === digest),
  );
}

/** The releases that a plain apply may have deployed, unnoticed, between this sighting and what runs now. */
function unseenSince(
  { id, event }: Sighting,
  sightings: readonly Sighting[],
  current: Release | undefined,
  { releases, timeline }: Evidence,
): Release[] {
  // The attempt that deployed the current release found this one running, so nothing ran in between.
  if (event.kind === "attempt" && event.release === current?.id) return [];

  const later = timeline.since(event);
  const firstSeen = sightings.findLast((one) => one.id === current?.id && later.includes(one.event))?.event.time;
  const until = firstSeen ?? (current && current.time > event.time ? current.time : undefined);
  const goneBackTo = later.flatMap((one) => (one.kind === "rollback" ? one.to : []));
  return [...releases.values()].filter(
    (other) =>
      other.id !== id &&
      other !== current &&
      !other.dev &&
      (goneBackTo.includes(other.id) || (other.time > event.time && (until === undefined || other.time < until))) &&
      !sightings.some((one) => one.id === other.id) &&
      !timeline.isRolledBack(other.id) &&
      !timeline.failureOf(other.id),
  );
}

function differIn(a: Release, b: Release, isWanted: (name: string) => boolean): boolean {
  return Object.entries(a.packages).some(([name, { digest }]) => isWanted(name) && b.packages[name]?.digest !== digest);
}
