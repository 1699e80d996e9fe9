import { setMaxListeners } from "node:events";
import { abortError, isAborted, throwIfAborted } from "../system/abort.ts";
import { type Variables, withContext } from "../system/context.ts";
import { codeOf, ShipError } from "../system/errors.ts";
import type { Host } from "../system/progress.ts";
import { Resources } from "../system/resources.ts";
import { loadWorkspace, type WorkspaceChoice } from "../workspace/load.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { createHost, type HostOptions } from "./host.ts";
import type { CallOptions } from "./options.ts";

export interface EngineSettings extends WorkspaceChoice, Omit<HostOptions, "strict"> {
  cwd: string;
  env: Variables;
  signal?: AbortSignal | undefined;
}

type RunOptions = CallOptions & Pick<HostOptions, "ask" | "strict">;

/** Runs an engine's calls, and keeps what they share until it is closed. */
export class Lifetime {
  readonly #settings: EngineSettings;
  readonly #resources = new Resources();
  readonly #running = new Map<Promise<unknown>, AbortController>();
  #isClosed = false;

  constructor(settings: EngineSettings) {
    this.#settings = settings;
  }

  /** Loads the config for each call, so that an edit to it is seen. */
  inWorkspace<T>(options: RunOptions, work: (workspace: Workspace, host: Host) => Promise<T>): Promise<T> {
    return this.run(options, (choice, host) => work(loadWorkspace(choice, host), host));
  }

  /** Rejects only with a ShipError. */
  async run<T>(options: RunOptions, work: (choice: WorkspaceChoice, host: Host) => Promise<T>): Promise<T> {
    if (this.#isClosed) throw new ShipError({ code: "usage", message: "the engine is closed", fix: "open a new one" });
    const { cwd, env, config, stack, onEvent, ask, signal } = this.#settings;
    const host = createHost({ onEvent, ask: options.ask ?? ask, strict: options.strict });
    const controller = new AbortController();
    const stopFollowing = follow([signal, options.signal], controller);
    const context = { cwd, env, signal: controller.signal, resources: this.#resources, startedMs: Date.now() };
    const call = withContext(context, () => explained(() => work({ config, stack: options.stack ?? stack }, host)));
    this.#running.set(call, controller);
    try {
      return await call;
    } finally {
      stopFollowing();
      this.#running.delete(call);
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    for (const controller of this.#running.values()) controller.abort();
    await Promise.allSettled(this.#running.keys());
    await this.#resources.close();
  }
}

async function explained<T>(work: () => Promise<T>): Promise<T> {
  try {
    throwIfAborted();
    return await work();
  } catch (error) {
    // After an abort most failures are its side effects. An interrupted Terraform has its own advice.
    throw isAborted() && codeOf(error) !== "interrupted" ? abortError() : ShipError.from(error);
  }
}

/** Aborts `controller` with any of `signals`, until the returned function is called. */
function follow(signals: readonly (AbortSignal | undefined)[], controller: AbortController): () => void {
  // Every request and subprocess of a call listens.
  setMaxListeners(0, controller.signal);
  const abort = (): void => {
    const aborted = signals.find((signal) => signal?.aborted);
    if (aborted) controller.abort(aborted.reason);
  };
  abort();
  for (const signal of signals) signal?.addEventListener("abort", abort);
  return () => {
    for (const signal of signals) signal?.removeEventListener("abort", abort);
  };
}
