// The commands that take several stacks. Each stack is worked on in turn, and a failure does not stop the next.

import { type StackShare, withSharedBuilds } from "../build/stacks/share.ts";
import { chooseRelease } from "../releases/choose/current.ts";
import { throwIfAborted } from "../system/abort.ts";
import { ShipError } from "../system/errors.ts";
import type { Host, ProgressEvent } from "../system/progress.ts";
import { loadWorkspace, type WorkspaceChoice } from "../workspace/load.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { chooseStacks, requireSeparateTfvars } from "./choose-stacks.ts";
import { createHost } from "./host.ts";
import type { BuildOptions, PromoteOptions } from "./options.ts";
import { promoteWhole } from "./protected.ts";
import type { StacksResult } from "./results/stacks.ts";
import { chosenReleaseResult, type TfvarsResult } from "./results/tfvars.ts";
import { StacksError } from "./stacks-error.ts";

type Work<Result> = (workspace: Workspace, host: Host) => Promise<Result>;

/** One call on several stacks. */
export class StacksCall {
  readonly #top: Workspace;
  readonly #patterns: readonly string[];
  readonly #host: Host;
  readonly #strict: boolean | undefined;
  readonly #configWarnings: ProgressEvent[] = [];
  readonly #shownWarnings = new Set<string>();

  constructor(config: WorkspaceChoice["config"], patterns: readonly string[], host: Host, strict?: boolean) {
    this.#top = loadWorkspace({ config, stack: null }, { notify: (event) => this.#configWarnings.push(event) });
    this.#patterns = patterns;
    this.#host = host;
    this.#strict = strict;
  }

  each<Result>(work: Work<Result>): Promise<StacksResult<Result>> {
    return this.#inTurn(chooseStacks(this.#top, this.#patterns), work);
  }

  /** Like `each`, with every package built once. */
  building<Result>(
    options: Pick<BuildOptions, "only" | "shard"> & { writesTfvars: boolean },
    work: (workspace: Workspace, host: Host, share: StackShare) => Promise<Result>,
  ): Promise<StacksResult<Result>> {
    // The first stack builds, and what a dev stack built serves no other kind.
    const stacks = chooseStacks(this.#top, this.#patterns).sort((a, b) => Number(a.allowsDev) - Number(b.allowsDev));
    if (options.writesTfvars) requireSeparateTfvars(stacks);
    return withSharedBuilds(stacks, options, (shareOf) =>
      this.#inTurn(stacks, (workspace, host) => work(workspace, host, shareOf(workspace))),
    );
  }

  promote(options: Omit<PromoteOptions, "to">): Promise<StacksResult<TfvarsResult>> {
    const source = this.#top.withStack(options.from);
    const targets = chooseStacks(this.#top, this.#patterns, options.from);
    requireSeparateTfvars(targets);
    // All get one release, even if the source is deployed again meanwhile.
    let chosen: ReturnType<typeof chooseRelease> | undefined;
    const chooseOnce: typeof chooseRelease = (...query) => {
      chosen ??= chooseRelease(...query);
      return chosen;
    };
    return this.#inTurn(targets, async (target, host) =>
      chosenReleaseResult(
        await promoteWhole(source, target, { ...options, id: options.release }, host, chooseOnce),
        target,
      ),
    );
  }

  async #inTurn<Result>(workspaces: readonly Workspace[], work: Work<Result>): Promise<StacksResult<Result>> {
    const stacks: Record<string, Result | { error: ShipError }> = {};
    let first: [string, ShipError] | undefined;
    for (const workspace of workspaces) {
      const name = workspace.stack as string;
      // A host of its own, so that under --strict one stack's warning does not stop another.
      const host = createHost({ onEvent: (event) => this.#passOn(event), strict: this.#strict });
      for (const event of this.#configWarnings) host.notify(event);
      host.notify({ type: "text", text: `Stack ${name}` });
      try {
        stacks[name] = await work({ ...workspace, stopIfWarned: () => host.stopIfWarned?.() }, host);
      } catch (thrown) {
        throwIfAborted();
        const error = ShipError.from(thrown);
        stacks[name] = { error };
        first ??= [name, error];
      }
    }
    if (first) throw new StacksError(...first, stacks);
    return { stacks: stacks as Record<string, Result> };
  }

  #passOn(event: ProgressEvent): void {
    if (event.type === "warning") {
      if (this.#shownWarnings.has(event.message)) return;
      this.#shownWarnings.add(event.message);
    }
    this.#host.notify(event);
  }
}
