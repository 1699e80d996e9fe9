// One shift at a time. Its entry in the log is the lock.

import { deploymentLog } from "../../store/records/deployments.ts";
import { type Shift, shiftLog } from "../../store/records/shifts.ts";
import type { Store } from "../../store/store.ts";
import { ShipError } from "../../system/errors.ts";
import type { Host } from "../../system/progress.ts";
import { destinationOf } from "../../terraform/destination.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { isHeld, Lease, thisProcess } from "../change/lease.ts";

/** Released without an outcome, the shift stays open for a later run. */
export type ShiftLock = Lease<Shift>;

/** With `seizes`, a shift that is running loses the lock, and goes back when it notices. */
export async function takeShiftLock(
  { workspace, store, host }: { workspace: Workspace; store: Store; host: Host },
  shift: Omit<Shift, "time" | "after" | "holder">,
  { seizes = false } = {},
): Promise<ShiftLock> {
  const destination = destinationOf(workspace);
  const log = shiftLog(store, destination);
  const after = await deploymentLog(store, destination).lastNumber();
  const entry = { ...shift, time: new Date().toISOString(), after, holder: thisProcess() };
  const number = await log.append(entry, (newest) => {
    if (!seizes) requireNotRunning(newest, workspace);
    return false;
  });
  return new Lease(log, number, host);
}

export function requireNotRunning(shift: Shift | undefined, workspace: Workspace): void {
  if (!shift || !isHeld(shift.holder)) return;
  throw new ShipError({
    code: "shift-running",
    message: `release ${shift.release} is being shifted by ${shift.run ?? shift.by ?? "another run"}`,
    fix: `wait for it, or take it back with ${commandLine("shift --abort", workspace)}; if it was killed, its lock lapses within a minute`,
  });
}
