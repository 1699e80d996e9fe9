import type { Evidence } from "../running/evidence.ts";
import { packageCount, releasesWith } from "../running/match.ts";
import type { AttemptEvent, TimelineEvent } from "./timeline.ts";

/** A moment at which a release was seen running. */
export interface Sighting {
  id: string;
  event: TimelineEvent;
}

/** Newest first. A deployment sees its own release. An attempt sees what it replaces, which reveals plain applies. */
export function sightingsOf(evidence: Evidence): Sighting[] {
  return evidence.timeline.events.flatMap((event) => {
    if (event.kind === "rollback") return [];
    const id = event.kind === "deployment" ? event.release : releaseBefore(event, evidence);
    return id === undefined ? [] : { id, event };
  });
}

function releaseBefore({ before, after }: AttemptEvent, { releases, timeline }: Evidence): string | undefined {
  if (Object.keys(before).length === 0) return undefined;
  // The state says nothing of packages that no function uses, so several releases may fit.
  const matches = releasesWith(before, releases.values(), timeline).filter(({ dev }) => !dev);
  const last = timeline.deployments.find(({ number }) => number === after);
  const isUnchanged = last?.functions?.every((one) => Object.hasOwn(before, one.package)) ?? true;
  const [smallest] = matches.toSorted((a, b) => packageCount(a) - packageCount(b));
  return (matches.find(({ id }) => isUnchanged && id === last?.release) ?? smallest)?.id;
}
