import { setMaxListeners } from "node:events";
import { abortError, isAborted, throwIfAborted } from "../system/abort.ts";
import { type Variables, withContext } from "../system/context.ts";
import { codeOf, ShipError } from "../system/errors.ts";
import type { Host } from "../system/progress.ts";
import { Resources } from "../system/resources.ts";
import { loadWorkspace, type WorkspaceChoice } from "../workspace/load.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { createHost, type HostOptions } from "./host.ts";
import type { CallOptions, ForStacks, StackChoice } from "./options.ts";
import type { StacksCall } from "./stacks.ts";
import { requireDeployable } from "./top-level.ts";

export interface EngineSettings extends Pick<WorkspaceChoice, "config">, Omit<HostOptions, "strict"> {
  cwd: string;
  env: Variables;
  stack: StackChoice | undefined;
  signal?: AbortSignal | undefined;
}

type RunOptions = ForStacks<CallOptions, StackChoice | undefined> & Pick<HostOptions, "ask" | "strict">;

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

  /** For a command about what is built or deployed, which a top level that only holds shared settings has not. */
  inDeployable<T>(options: RunOptions, work: (workspace: Workspace, host: Host) => Promise<T>): Promise<T> {
    return this.inWorkspace(options, async (workspace, host) => {
      await requireDeployable(workspace, host);
      return work(workspace, host);
    });
  }

  /** For a command that chooses its stacks itself. */
  inTopLevel<T>(options: RunOptions, work: (top: Workspace, host: Host) => Promise<T>): Promise<T> {
    return this.#call(options, (host) =>
      work(loadWorkspace({ config: this.#settings.config, stack: null }, host), host),
    );
  }

  /** Runs `one` for one stack, and `several` for a list or a wildcard. */
  inStacks<One, Several>(
    options: RunOptions,
    one: (workspace: Workspace, host: Host) => Promise<One>,
    several: (call: StacksCall) => Promise<Several>,
  ): Promise<One | Several> {
    const { config, stack: preset } = this.#settings;
    const stack = options.stack ?? preset;
    if (isOneStack(stack)) return this.inWorkspace(options, one);
    return this.#call({ ...options, strict: false }, async (host) => {
      const { StacksCall } = await import("./stacks.ts");
      return several(new StacksCall(config, [stack ?? []].flat(), host, options.strict));
    });
  }

  run<T>(options: RunOptions, work: (choice: WorkspaceChoice, host: Host) => Promise<T>): Promise<T> {
    const { config, stack: preset } = this.#settings;
    const stack = options.stack ?? preset;
    return this.#call(options, (host) => {
      if (isOneStack(stack)) return work({ config, stack }, host);
      throw new ShipError({ code: "usage", message: "this command takes one stack", fix: "run it once for each" });
    });
  }

  /** Rejects only with a ShipError. */
  async #call<T>(options: RunOptions, work: (host: Host) => Promise<T>): Promise<T> {
    if (this.#isClosed) throw new ShipError({ code: "usage", message: "the engine is closed", fix: "open a new one" });
    const { cwd, env, onEvent, ask, signal } = this.#settings;
    const host = createHost({ onEvent, ask: options.ask ?? ask, strict: options.strict });
    const controller = new AbortController();
    const stopFollowing = follow([signal, options.signal], controller);
    const context = { cwd, env, signal: controller.signal, resources: this.#resources, startedMs: Date.now() };
    const call = withContext(context, () => explained(() => work(host)));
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

function isOneStack(stack: StackChoice | undefined): stack is string | undefined {
  return typeof stack === "string" ? !stack.includes("*") : !Array.isArray(stack);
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
