// From the code that runs, to the releases that it is of.

import type { Release } from "../../store/records/releases.ts";
import type { Evidence } from "../running/evidence.ts";
import { digestsOf, releasesWith } from "../running/match.ts";
import type { Running, RunningCode } from "../running/running.ts";

export type Packages = Release["packages"];

/** For each piece of code, the newest release that has it. */
export function releasesInService(code: readonly RunningCode[], { releases }: Evidence): Release[] {
  const all = [...releases.values()];
  const found = code.map(({ name, digest }) => all.find(({ packages }) => packages[name]?.digest === digest));
  return all.filter((release) => found.includes(release));
}

/** The likeliest release with all this code: one that the log names comes before a later build that shares it. */
export function releaseOf(code: readonly RunningCode[], { releases, timeline }: Evidence): Release | undefined {
  const digests = code.length > 0 ? digestsOf(code) : undefined;
  return digests && releasesWith(digests, releases.values(), timeline)[0];
}

/** What runs, or where that is not known, what was last deployed. */
export function packagesInService(running: Running, evidence: Evidence): Packages {
  if (running.status === "release") return running.release.packages;
  const lastDeployed = evidence.releases.get(evidence.timeline.deployments[0]?.release ?? "")?.packages ?? {};
  if (running.status !== "mixed") return lastDeployed;
  const pieces = running.code.map((code) => pick(releasesInService([code], evidence)[0]?.packages ?? {}, [code.name]));
  return Object.assign({}, lastDeployed, ...pieces);
}

/** Whether a rollback took this code out of service, and it has not come back since. */
export function isWithdrawn({ name, digest }: RunningCode, { releases, timeline }: Evidence): boolean {
  return timeline.rollbacks.some(
    (rollback) =>
      rollback.withdrawn[name] === digest &&
      !timeline.restoredSince(rollback).some((id) => releases.get(id)?.packages[name]?.digest === digest),
  );
}

/** The code of `$LATEST` that no request reaches, although no rollback on record has withdrawn it. */
export function abandonedCode(running: Running, evidence: Evidence): RunningCode[] {
  return running.status === "unknown" ? [] : running.bypassed.filter((code) => !isWithdrawn(code, evidence));
}

export function pick(packages: Packages, names: readonly string[]): Packages {
  return Object.fromEntries(Object.entries(packages).filter(([name]) => names.includes(name)));
}
