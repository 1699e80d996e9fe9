import { ShipError } from "../system/errors.ts";
import type { Host } from "../system/progress.ts";

/** Shows what is about to change, and resolves to whether it may. */
export type Approve = (account: string, question: string) => Promise<boolean>;

/** Fails at once if nobody could approve. */
export function createApprover(command: string, approvesAll: boolean, host: Host): Approve {
  const { ask } = host;
  if (!approvesAll && ask === undefined) {
    throw new ShipError({
      code: "approval-required",
      message: `${command} asks before it changes anything, and there is no terminal to ask at`,
      fix: "pass --yes to approve whatever it plans, or run it at a terminal",
    });
  }
  return async (account, question) => {
    host.notify({ type: "text", text: `\n${account}\n` });
    return approvesAll || (await ask?.(question, account)) === true;
  };
}

export function notApproved(stagesApplied: number): ShipError {
  return new ShipError({
    code: "not-approved",
    message: `the plan was not approved, so ${stagesApplied === 0 ? "nothing" : "only what came before it"} was applied`,
    fix: "run the command again, and answer y",
  });
}
