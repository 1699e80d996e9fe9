import { openStore } from "../store/open.ts";
import { stackFolder } from "../store/records/record.ts";
import { readOpenShift } from "../store/records/shifts.ts";
import { throwIfAborted } from "../system/abort.ts";
import { mapConcurrently } from "../system/concurrency.ts";
import { ShipError } from "../system/errors.ts";
import { type Host, report, step, warn } from "../system/progress.ts";
import { sourceOf } from "../workspace/stack-source.ts";
import { hasTraffic } from "../workspace/traffic.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { packagesInService } from "./choose/in-service.ts";
import { summarizeRunning, type WhatRuns } from "./history.ts";
import type { DeploymentEvent, Timeline } from "./log/timeline.ts";
import { findHalfShifted, type HalfShifted } from "./running/half-shifted.ts";
import { connectToLambda, type LambdaAccess } from "./running/observe.ts";
import { learnWhatRuns } from "./running/running.ts";

export interface StackStatus {
  /** The release that serves. Null if none does, or parts of several. */
  release: string | null;
  /** The commit that the release was built from. */
  commit: string | null;
  /** Whether the release has changes that were not committed. */
  dirty: boolean | null;
  /** When it was deployed. Null if no deployment on record says so, as after a plain apply. */
  since: string | null;
  running: WhatRuns;
  /** The aliases that a shift has moved which is under way, or was killed. */
  halfShifted: HalfShifted[];
  /** The stack that it takes releases `from`, or else the nearest before it in which something runs. */
  comparedWith: string | null;
  /** The packages of both whose code differs. */
  differs: string[];
}

export type StackStatuses = Record<string, StackStatus | { error: ShipError }>;

interface Seen {
  workspace: Workspace;
  status: Omit<StackStatus, "comparedWith" | "differs">;
  packages: Record<string, { digest: string }>;
}

const STACKS_AT_ONCE = 4;

/** What serves in each stack. One that cannot be asked does not keep the others from being shown. */
export async function status(stacks: readonly Workspace[], access: LambdaAccess, host: Host): Promise<StackStatuses> {
  const names = stacks.map(({ stack }) => stackFolder(stack));
  const look = async (workspace: Workspace): Promise<Seen | ShipError> => {
    const name = stackFolder(workspace.stack);
    const quiet: Host = {
      notify: (event) => event.type === "warning" && warn(host, event.code, `${name}: ${event.message}`),
    };
    const seen = await lookAt(workspace, access, quiet).catch(ShipError.from);
    throwIfAborted();
    report(host, name, seen instanceof ShipError ? "failed" : "done", "");
    return seen;
  };
  const all = await step(host, "Find what runs", names, () => mapConcurrently(stacks, STACKS_AT_ONCE, look));

  const statuses: StackStatuses = {};
  let earlier: Seen | undefined;
  for (const [index, seen] of all.entries()) {
    const name = names[index] as string;
    if (seen instanceof ShipError) {
      statuses[name] = { error: seen };
      continue;
    }
    const runs = seen.status.running.status !== "nothing";
    const source = all.find((one): one is Seen => !(one instanceof ShipError) && takesFrom(seen, one));
    const other = runs ? (source ?? (earlier && !takesFrom(earlier, seen) ? earlier : undefined)) : undefined;
    const comparedWith = other ? stackFolder(other.workspace.stack) : null;
    statuses[name] = { ...seen.status, comparedWith, differs: other ? differences(other, seen) : [] };
    if (runs) earlier = seen;
  }
  return statuses;
}

async function lookAt(workspace: Workspace, access: LambdaAccess, host: Host): Promise<Seen> {
  const store = await openStore(workspace.storeSettings(), host);
  const { evidence, running } = await learnWhatRuns(workspace, store, { ...access, mayInit: false }, host);
  if (running.status === "unknown") {
    const [reason] = running.reasons;
    throw new ShipError({
      code: "running-unknown",
      message: `neither Lambda nor Terraform's state could tell what runs${reason ? `: ${reason.message}` : ""}`,
      fix: reason?.fix ?? "run verify where the stack's state is",
    });
  }
  const release = running.status === "release" ? running.release : undefined;
  const deployment = release && arrivalOf(release.id, evidence.timeline);
  const open = hasTraffic(workspace) ? await readOpenShift(store, evidence.destination) : undefined;
  const status = {
    release: release?.id ?? null,
    // A revert deploys an old release from a new commit.
    commit: deployment?.commit ?? release?.commit ?? null,
    dirty: release?.dirty ?? null,
    since: deployment?.time ?? null,
    running: summarizeRunning(running, evidence, workspace),
    halfShifted: await findHalfShifted(connectToLambda(workspace, access), open),
  };
  return { workspace, status, packages: packagesInService(running, evidence) };
}

/** The first of the newest deployments in a row that are of this release. */
function arrivalOf(id: string, { deployments }: Timeline): DeploymentEvent | undefined {
  const other = deployments.findIndex(({ release }) => release !== id);
  return deployments.slice(0, other === -1 ? undefined : other).at(-1);
}

function takesFrom({ workspace }: Seen, source: Seen): boolean {
  return source.status.running.status !== "nothing" && sourceOf(workspace)?.stack === source.workspace.stack;
}

function differences(a: Seen, b: Seen): string[] {
  return b.workspace.packages
    .map(({ name }) => name)
    .filter((name) => a.workspace.packages.some((pkg) => pkg.name === name))
    .filter((name) => a.packages[name]?.digest !== b.packages[name]?.digest);
}
