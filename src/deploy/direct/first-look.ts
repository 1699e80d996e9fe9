// The functions are read while the packages build. What was read is used for as long as it is fresh.

import { type ConfiguredFunction, findConfigured } from "../../releases/running/configured.ts";
import { connectToLambda, type LambdaAccess } from "../../releases/running/observe.ts";
import { ServingReader } from "../../releases/running/serving.ts";
import type { Host } from "../../system/progress.ts";
import type { Workspace } from "../../workspace/workspace.ts";

const FRESH_MS = 3_000;

export class FirstLook {
  readonly reader: ServingReader;
  readonly functions: Promise<ConfiguredFunction[]>;
  #endedMs: number | undefined;

  constructor(workspace: Workspace, names: readonly string[], access: LambdaAccess, host: Host) {
    this.reader = new ServingReader(connectToLambda(workspace, access), host);
    this.functions = findConfigured(names, { workspace, reader: this.reader, host });
    // A failure is reported where the result is used, and not at all if the build fails first.
    this.functions.then(
      () => this.#end(),
      () => {},
    );
  }

  /** False after a long build, or a wait for an answer. */
  get isFresh(): boolean {
    return this.#endedMs === undefined || performance.now() - this.#endedMs < FRESH_MS;
  }

  #end(): void {
    this.#endedMs = performance.now();
  }
}
