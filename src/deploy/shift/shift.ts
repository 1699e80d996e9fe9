// Smoke, then each step under the gate, and back on any failure. docs/guides/release.md is the contract.

import { shortNameOf } from "../../aws/lambda/arn.ts";
import { signEntry } from "../../releases/log/signature.ts";
import { connectToLambda, lambdaAccessesOf } from "../../releases/running/observe.ts";
import { ServingReader } from "../../releases/running/serving.ts";
import { releaseIdOf } from "../../store/records/releases.ts";
import { readOpenShift, type Shift } from "../../store/records/shifts.ts";
import type { Store } from "../../store/store.ts";
import { ShipError } from "../../system/errors.ts";
import { step } from "../../system/progress.ts";
import { destinationOf } from "../../terraform/destination.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { Gate } from "./gate.ts";
import type { ShiftJob } from "./job.ts";
import { requireNotWithdrawn } from "./kept-out.ts";
import { requireNotRunning, takeShiftLock } from "./lock.ts";
import { findMoves, type Move } from "./moves.ts";
import type { ShiftReport } from "./report.ts";
import { ShiftRun } from "./run.ts";
import { type Schedule, scheduleOf } from "./schedule.ts";
import { readSmokeEvents } from "./smoke.ts";

/** What can be found wrong before Terraform changes anything. Resolves to the shift that was cut short, if any. */
export async function requireShiftable(workspace: Workspace, store: Store): Promise<Shift | undefined> {
  for (const { name } of workspace.packages) readSmokeEvents(workspace, name);
  const open = await readOpenShift(store, destinationOf(workspace));
  requireNotRunning(open, workspace);
  return open;
}

/** Undefined if every alias is on its version already. Throws only while no alias has moved, and on an abort. */
export async function shiftTraffic(job: ShiftJob): Promise<ShiftReport | undefined> {
  const { workspace, store, verification, options, host } = job;
  const open = await requireShiftable(workspace, store);
  const reader = new ServingReader(connectToLambda(workspace, options), host);
  const moves = await step(host, "Find new versions", [], () =>
    findMoves(verification.inspected, { workspace, reader, open, host }),
  );
  if (moves.length === 0) return undefined;
  await requireNotWithdrawn(job, reader, moves);

  const resumed = moves.every(({ resumesAt }) => resumesAt !== undefined) ? open : undefined;
  const began = resumed?.began ?? new Date().toISOString();
  const schedule = scheduleOf(moves, options.now === true || workspace.allowsDev);
  let gate: Gate | undefined;
  if (schedule.hasGate) {
    const timing = { waitMs: schedule.waitMs, beganMs: Date.parse(began) };
    gate = new (await import("./gate.ts")).Gate(lambdaAccessesOf(workspace, options), moves, timing, host);
    await gate.open(resumed?.firing);
  }
  if (job.approve && !(await job.approve(describeShift(moves, schedule), "Shift?")))
    throw new ShipError({
      code: "not-approved",
      message: "the shift was not approved, so no alias was moved",
      fix: "run the command again, and answer y",
    });

  const passedSmoke = resumed?.passedSmoke ?? false;
  const lock = await takeShiftLock(job, {
    release: releaseIdOf(verification.goal.artifacts),
    aliases: moves.map(({ arn, from, to }) => ({ arn, from, to })),
    ...{ began, passedSmoke, firing: [...(gate?.excused ?? [])] },
    ...(await signEntry(workspace, options)),
  });
  return new ShiftRun({ ...job, reader, moves, schedule, gate, lock, passedSmoke }).run();
}

function describeShift(moves: readonly Move[], { percents }: Schedule): string {
  const lines = moves.map(({ arn, from, to }) => `  ~ ${shortNameOf(arn)}: version ${from} to ${to}`);
  return [`These aliases will go to ${percents.map((percent) => `${percent}%`).join(", then ")}:`, ...lines].join("\n");
}
