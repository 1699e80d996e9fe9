import type { History } from "../../releases/history.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { withDetails } from "./details.ts";

export interface HistoryResult extends History {
  readonly details: {
    /** The command to run next: a first build, or the history of the Terraform workspace that has deployments. */
    next: string | undefined;
  };
}

export function historyResult(history: History, workspace: Workspace): HistoryResult {
  if (history.releases.length === 0) return withDetails(history, { next: commandLine("build", workspace) });
  const [other] = history.otherWorkspaces;
  const canChoose = other !== undefined && !workspace.terraform.workspace();
  return withDetails(history, { next: canChoose ? commandLine("history", workspace, other) : undefined });
}
