// From the code that runs, to the releases that it is of.

import type { Release } from "../../store/records/releases.ts";
import type { Evidence } from "../running/evidence.ts";
import type { Running, RunningCode } from "../running/running.ts";

export type Packages = Release["packages"];

/** For each piece of code, the newest release that has it. */
export function releasesInService(code: readonly RunningCode[], { releases }: Evidence): Release[] {
  const all = [...releases.values()];
  const found = code.map(({ name, digest }) => all.find(({ packages }) => packages[name]?.digest === digest));
  return all.filter((release) => found.includes(release));
}

/** What runs, or where that is not known, what was last deployed. */
export function packagesInService(running: Running, evidence: Evidence): Packages {
  if (running.status === "release") return running.release.packages;
  const lastDeployed = evidence.releases.get(evidence.timeline.deployments[0]?.release ?? "")?.packages ?? {};
  if (running.status !== "mixed") return lastDeployed;
  const pieces = running.code.map((code) => pick(releasesInService([code], evidence)[0]?.packages ?? {}, [code.name]));
  return Object.assign({}, lastDeployed, ...pieces);
}

export function pick(packages: Packages, names: readonly string[]): Packages {
  return Object.fromEntries(Object.entries(packages).filter(([name]) => names.includes(name)));
}
