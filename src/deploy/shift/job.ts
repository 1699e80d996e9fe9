import type { LoggedFlags } from "../../releases/log/signature.ts";
import type { Store } from "../../store/store.ts";
import type { Host } from "../../system/progress.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { Approve } from "../approval.ts";
import type { Verification } from "../verify/verify.ts";

export interface ShiftJob {
  workspace: Workspace;
  store: Store;
  /** In it, only aliases may be waiting. */
  verification: Verification;
  options: LoggedFlags;
  /** Undefined if nobody needs to be asked. */
  approve: Approve | undefined;
  /** Puts the attempt on record. */
  begin(): Promise<void>;
  /** Whether an attempt at another release has begun since. */
  isOvertaken(): Promise<boolean>;
  host: Host;
}
