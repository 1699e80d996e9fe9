import { ShipError } from "../../system/errors.ts";
import type { Host } from "../../system/progress.ts";

/** Shows what is about to change, and resolves to whether it may. */
export type Approve = (account: string, question: string) => Promise<boolean>;

/** Fails at once if nobody could approve. */
export function createApprover(approvesAll: boolean, host: Host): Approve {
  const { ask } = host;
  if (!approvesAll && ask === undefined) {
    throw new ShipError({
      code: "approval-required",
      message: "up asks before it changes anything, and there is no terminal to ask at",
      fix: "pass --yes to approve whatever it plans, or run lambda-ship check to only look",
    });
  }
  return async (account, question) => {
    host.notify({ type: "text", text: `\n${account}\n` });
    return approvesAll || (await ask?.(question)) === true;
  };
}
