import type { GcOutcome } from "../../releases/gc/gc.ts";
import { stacksElsewhere } from "../../releases/gc/references.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { withDetails } from "./details.ts";

export interface GcResult extends GcOutcome {
  readonly details: {
    /** The command that carries on, without the limits of this call. */
    next: string;
    /** The stacks with another store, which need a run of their own. */
    elsewhere: string[];
  };
}

export function gcResult(outcome: GcOutcome, workspace: Workspace): GcResult {
  return withDetails(outcome, { next: commandLine("gc --yes", workspace), elsewhere: stacksElsewhere(workspace) });
}
