// The folder, variables and abort signal of the engine call that is running. Nearly every layer needs one of them, if
// only to name a path in a message, so they follow the call instead of being passed to each function.

import { AsyncLocalStorage } from "node:async_hooks";
import { tmpdir, userInfo } from "node:os";
import type { Resources } from "./resources.ts";

export type Variables = Readonly<Record<string, string | undefined>>;

export interface CallContext {
  cwd: string;
  env: Variables;
  signal: AbortSignal;
  resources: Resources;
}

const ON_WINDOWS = process.platform === "win32";

const storage = new AsyncLocalStorage<CallContext>();

export function withContext<T>(context: CallContext, work: () => T): T {
  return storage.run(context, work);
}

export function currentContext(): CallContext {
  const context = storage.getStore();
  if (context === undefined) throw new Error("called outside an engine");
  return context;
}

/** Use this in place of `process.env`. */
export function currentEnv(): Variables {
  return currentContext().env;
}

/** Use this in place of `process.cwd()`. */
export function workingFolder(): string {
  return currentContext().cwd;
}

export function homeFolder(): string {
  return currentEnv()[ON_WINDOWS ? "USERPROFILE" : "HOME"] || userInfo().homedir;
}

export function temporaryFolder(): string {
  return currentEnv()[ON_WINDOWS ? "TEMP" : "TMPDIR"] || tmpdir();
}
