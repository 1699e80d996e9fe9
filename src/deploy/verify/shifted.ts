// What is asked of an alias that lambda-ship shifts, beyond having the right code.

import { LATEST } from "../../aws/lambda/arn.ts";
import { differingSettings } from "../../aws/lambda/settings.ts";
import { isConfigured } from "../../releases/running/configured.ts";
import type { LiveRoute } from "../../releases/running/serving.ts";
import { listSome } from "../../system/text.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import type { PackageUse } from "../../terraform/package-use.ts";
import { textOf } from "../../terraform/resource.ts";
import type { Inspection } from "./inspection.ts";
import type { Subject } from "./subjects.ts";
import type { Fault } from "./verdict.ts";

export async function judgeShifted(
  { arn, use }: Subject,
  route: LiveRoute,
  inspection: Inspection,
): Promise<Fault | undefined> {
  const { workspace, goal, release, reader } = inspection;
  const [main, other] = route.shares;
  const open = await inspection.openShift();
  const isUnwatched =
    open?.release === release && open.aliases.some((one) => one.arn === route.arn && one.to === main?.version);
  if (other || isUnwatched) {
    const state = other
      ? `version ${other.version} gets ${Number((other.share * 100).toFixed(2))}% of its requests, and version ${main?.version} the rest`
      : `version ${main?.version} gets all its requests, but the shift has not ended`;
    const back = open ? `, or go back with ${commandLine("shift --abort", workspace)}` : "";
    const fix = `unless a shift is running, go on with ${commandLine("shift", workspace)}${back}`;
    return { status: "not-serving", message: `it is half-shifted: ${state}`, fix };
  }

  // A rollback leaves an alias on earlier settings on purpose.
  if (goal.pinned.includes(use.name) || main?.version === textOf(use.resource, "version")) return undefined;
  const latest = await reader.version(arn, LATEST);
  const differences = latest && main?.code?.hash === latest.hash ? differingSettings(main.code, latest) : [];
  if (differences.length === 0) return undefined;
  const message = `it serves version ${main?.version}, which differs in ${listSome(differences, 10)}`;
  return { status: "not-serving", message, fix: await adviseShift(use, inspection) };
}

export async function adviseShift(use: PackageUse, { workspace, release, evidence, up }: Inspection): Promise<string> {
  if (!(await evidence()).timeline.isRolledBack(release))
    return `run ${isConfigured(use) ? up : commandLine("shift", workspace)}`;
  return `this release was taken back: fix or revert its code, and run ${up}; or finish going back with ${commandLine("rollback --apply", workspace)}`;
}
