// The folder, variables and abort signal of the engine call that is running. Nearly every layer needs one of them, if
// only to name a path in a message, so they follow the call instead of being passed to each function.

import { AsyncLocalStorage } from "node:async_hooks";
import { tmpdir, userInfo } from "node:os";
import type { Witness } from "./files/witness.ts";
import type { Resources } from "./resources.ts";

export type Variables = Readonly<Record<string, string | undefined>>;

export interface CallContext {
  cwd: string;
  env: Variables;
  signal: AbortSignal;
  resources: Resources;
  startedMs: number;
  /** Present while a package's inputs are read. */
  witness?: Witness | undefined;
}

const ON_WINDOWS = process.platform === "win32";
const storage = new AsyncLocalStorage<CallContext>();

export function currentWitness(): Witness | undefined {
  return storage.getStore()?.witness;
}

export function withContext<T>(context: CallContext, work: () => T): T {
  return storage.run(context, work);
}

export function isInCall(): boolean {
  return storage.getStore() !== undefined;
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

/**
 * What `process.env` means to the packages in our bundle, which config/bundle.js rewrites to call this. The AWS SDK
 * reads its keys, profile, endpoints and proxy from there in dozens of places, and must get the engine's.
 */
export function envOfDependencies(): Variables {
  return isInCall() ? currentEnv() : processEnv();
}

/** The real ones, in a form that the bundler does not rewrite. */
export function processEnv(): Variables {
  return Reflect.get(process, "env");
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
