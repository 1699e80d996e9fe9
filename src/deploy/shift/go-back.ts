import { type Host, step } from "../../system/progress.ts";
import type { ShiftLock } from "./lock.ts";
import type { ShiftReport } from "./report.ts";
import type { Router } from "./router.ts";

/** Takes the aliases back, and lets go of the lock. If one could not be moved, the shift stays open for `--abort`. */
export async function goBack(router: Router, lock: ShiftLock, host: Host): Promise<ShiftReport["left"]> {
  const left = router.hasMoved ? await step(host, "Go back", [], () => router.goBack()) : [];
  await lock.release(left.some(({ isOurs }) => isOurs) ? {} : { outcome: "reverted" });
  return left.map(({ arn, reason }) => ({ arn, reason }));
}
