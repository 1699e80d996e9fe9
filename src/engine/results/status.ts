import { type StackStatus, status } from "../../releases/status.ts";
import type { Host } from "../../system/progress.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { chooseStacks } from "../choose-stacks.ts";
import type { StatusOptions } from "../options.ts";
import { StacksError } from "../stacks-error.ts";
import { hasReleases } from "../top-level.ts";
import type { StacksResult } from "./stacks.ts";

export type StatusResult = StacksResult<StackStatus>;

export async function statusResult(top: Workspace, options: StatusOptions, host: Host): Promise<StatusResult> {
  const chosen = options.stack === undefined ? await allStacks(top, host) : chooseStacks(top, [options.stack].flat());
  const stacks = await status(chosen, options, host);
  for (const [name, one] of Object.entries(stacks)) if ("error" in one) throw new StacksError(name, one.error, stacks);
  return { stacks } as StatusResult;
}

async function allStacks(top: Workspace, host: Host): Promise<Workspace[]> {
  const named = top.stackNames.map((name) => top.withStack(name));
  // No stack need use the top level's store, so it is no failure if that cannot be reached.
  return named.length === 0 || (await hasReleases(top, host).catch(() => false)) ? [top, ...named] : named;
}
