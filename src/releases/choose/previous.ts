// Which release `rollback` goes back to when it is given no id. docs/reference/releases.md states the policy.

import type { Release } from "../../store/records/releases.ts";
import type { Store } from "../../store/store.ts";
import { listSome, quote } from "../../system/text.ts";
import { type Sighting, sightingsOf } from "../log/sightings.ts";
import type { Evidence } from "../running/evidence.ts";
import type { Running, RunningCode } from "../running/running.ts";
import { foreignCode, needsChoice, type Retry } from "./errors.ts";
import { releaseMissing } from "./find.ts";
import { abandonedCode, isWithdrawn, releaseOf, releasesInService } from "./in-service.ts";

export interface PreviousOptions {
  only: readonly string[] | undefined;
  retry: Retry;
}

/** The newest good release that was seen running before what runs now, unless another may have run in between. */
export function previousRelease(
  store: Store,
  evidence: Evidence,
  running: Exclude<Running, { status: "unknown" }>,
  { only, retry }: PreviousOptions,
): Release {
  const { releases, timeline } = evidence;
  const isWanted = (name: string): boolean => only?.includes(name) ?? true;
  const recordOf = (id: string): Release => {
    const release = releases.get(id);
    if (release === undefined) throw releaseMissing(store, id);
    return release;
  };
  const foreign = running.foreign.filter((one) => isWanted(one.package));
  if (foreign.length > 0) {
    // Code looks foreign too when the record of its release is gone.
    if (timeline.deployments[0]) recordOf(timeline.deployments[0].release);
    throw foreignCode(foreign, evidence, retry);
  }

  // A rollback that left something undone is tried again, and not taken a step further.
  const [lastRollback] = timeline.rollbacks;
  const isSameScope = only?.every((name) => Object.hasOwn(lastRollback?.withdrawn ?? {}, name)) ?? true;
  if (lastRollback && isSameScope && timeline.isIncomplete(lastRollback))
    return recordOf(lastRollback.target ?? lastRollback.to);

  const current = running.status === "release" ? running.release : undefined;
  // Code that the aliases were moved away from, or never to, is like that of a deployment that failed.
  const bypassed = abandonedCode(running, evidence).filter(({ name }) => isWanted(name));
  const failed = releases.get(timeline.openAttempt?.release ?? "") ?? releaseOf(bypassed, evidence);
  const isBad = (code: RunningCode): boolean =>
    isWithdrawn(code, evidence) || bypassed.some(({ name, digest }) => name === code.name && digest === code.digest);
  const runningCode = running.code.filter(({ name }) => isWanted(name));
  const differ = (a: Release, b: Release): boolean =>
    Object.entries(a.packages).some(([name, { digest }]) => isWanted(name) && b.packages[name]?.digest !== digest);
  const isWayBack = ({ id }: Sighting): boolean => {
    if (timeline.isRolledBack(id) || (timeline.failureOf(id) && !timeline.wasDeployed(id))) return false;
    const changes = changesTo(recordOf(id), runningCode);
    if (changes.some(isBad)) return false;
    // A failed deployment may not have changed any function. Then the way back is the release that still runs.
    if (only === undefined) return id !== current?.id || failed !== undefined;
    return changes.length > 0 || (failed !== undefined && differ(failed, recordOf(id)));
  };
  const sightings = sightingsOf(evidence);
  const sighting = (failed || only ? sightings : beforeLastRollback(sightings, current, evidence)).find(isWayBack);
  if (sighting === undefined) {
    const message = `no good release was seen running before ${current ? `release ${current.id}` : "what runs now"}${only ? ` with other code of ${listSome(only.map(quote))}` : ""}`;
    const others = [...releases.values()].filter((release) => release !== current);
    throw needsChoice({ code: "no-earlier-deployment", message }, others, evidence, retry);
  }

  const release = recordOf(sighting.id);
  if (release === current) return release;
  const incoming = current ?? releasesInService(running.code, evidence)[0];
  const rivals = unseenSince(sighting, sightings, incoming, evidence).filter(
    (other) => changesTo(other, runningCode).length > 0 && differ(other, release),
  );
  if (rivals.length === 0) return release;
  const message = `releases were built after ${release.id} that nobody saw running, so it may not be the one that ran last`;
  throw needsChoice({ code: "rollback-ambiguous", message }, [...rivals, release], evidence, retry);
}

/** The code that the release would put in place of what runs. */
function changesTo({ packages }: Release, running: readonly RunningCode[]): RunningCode[] {
  return running.flatMap(({ name, digest }) => {
    const theirs = packages[name]?.digest ?? digest;
    return theirs === digest ? [] : { name, digest: theirs };
  });
}

/** A second rollback in a row goes further back. It skips the releases that the first one skipped. */
function beforeLastRollback(
  sightings: readonly Sighting[],
  current: Release | undefined,
  { timeline }: Evidence,
): readonly Sighting[] {
  const [rollback] = timeline.rollbacks;
  if (rollback === undefined || rollback.to !== current?.id) return sightings;
  if (timeline.restoredSince(rollback).some((id) => id !== current.id)) return sightings;
  const target = rollback.target ?? rollback.to;
  const later = timeline.since(rollback);
  const index = sightings.findIndex(({ id, event }) => id === target && !later.includes(event));
  return sightings.slice(index + 1).filter(({ id }) => id !== target);
}

/** The releases that a plain apply may have deployed, unnoticed, between this sighting and what runs now. */
function unseenSince(
  { event }: Sighting,
  sightings: readonly Sighting[],
  current: Release | undefined,
  { releases, timeline }: Evidence,
): Release[] {
  // The attempt that deployed the current release found this one running, so nothing ran in between.
  if (event.kind === "attempt" && event.release === current?.id) return [];

  const later = timeline.since(event);
  const firstSeen = sightings.findLast((one) => one.id === current?.id && later.includes(one.event))?.event.time;
  const until = firstSeen ?? (current && current.time > event.time ? current.time : undefined);
  const cameBetween = ({ id, time }: Release): boolean =>
    (time > event.time && (until === undefined || time < until)) ||
    later.some((one) => one.kind === "rollback" && one.to === id);
  const isAccountedFor = ({ id, dev }: Release): boolean =>
    Boolean(dev || sightings.some((one) => one.id === id) || timeline.isRolledBack(id) || timeline.failureOf(id));
  return [...releases.values()].filter((other) => other !== current && cameBetween(other) && !isAccountedFor(other));
}
