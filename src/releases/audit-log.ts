import { openStore } from "../store/open.ts";
import { allowanceLog } from "../store/records/allowances.ts";
import { endingOf } from "../store/records/deployments.ts";
import type { Actor } from "../store/records/origin.ts";
import { shiftLog } from "../store/records/shifts.ts";
import type { Host } from "../system/progress.ts";
import { compareText } from "../system/text.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { AttemptOutcome } from "./history.ts";
import type { TimelineEvent } from "./log/timeline.ts";
import { type Evidence, readEvidence } from "./running/evidence.ts";

export interface LogEntry {
  kind: "deployment" | "attempt" | "shift" | "rollback" | "allow";
  time: string;
  /** The release that was deployed, attempted or gone back to. */
  release: string | null;
  commit: string | null;
  /** Of an attempt, or of a shift. */
  outcome: AttemptOutcome | "live" | "reverted" | null;
  /** The release that a rollback left. */
  from: string | null;
  /** The digests that a rollback withdrew, or that `allow` cleared. */
  packages: Record<string, string>;
  /** The CI service's user, or else the login name. */
  by: string | null;
  /** The address of the CI run. */
  run: string | null;
  /** The ARN of the AWS credentials. */
  identity: string | null;
  /** The flags that switched a check off. */
  overrides: string[];
}

export interface AuditLog {
  /** The Terraform workspace whose log this is. */
  terraformWorkspace: string;
  /** Newest first. */
  log: LogEntry[];
}

const EMPTY = { release: null, commit: null, outcome: null, from: null, packages: {} };

/** All that was done to the stack's Terraform workspace. Reads only the store. */
export async function readAuditLog(workspace: Workspace, limit: number, host: Host): Promise<AuditLog> {
  const store = await openStore(workspace.storeSettings(), host);
  const evidence = await readEvidence(workspace, store);
  const { destination, timeline } = evidence;
  const allowances = await allowanceLog(store, destination).latest();
  const shifts = await shiftLog(store, destination).latest();
  const placed = [
    ...timeline.events.map((event) => ({ place: timeline.placeOf(event), entry: toEntry(event, evidence) })),
    ...shifts.map(({ after, time, release, outcome = "unfinished" as const, ...actor }) => ({
      place: after + 0.5,
      entry: { kind: "shift" as const, time, ...EMPTY, release, outcome, ...actorOf(actor) },
    })),
    ...allowances.map(({ after, time, packages, ...actor }) => ({
      place: after + 0.5,
      entry: { kind: "allow" as const, time, ...EMPTY, packages, ...actorOf(actor) },
    })),
  ];
  placed.sort((a, b) => b.place - a.place || compareText(b.entry.time, a.entry.time));
  return { terraformWorkspace: destination.terraformWorkspace, log: placed.slice(0, limit).map(({ entry }) => entry) };
}

function toEntry(event: TimelineEvent, { releases, timeline }: Evidence): LogEntry {
  const release = event.kind === "rollback" ? event.to : event.release;
  const commit = releases.get(release)?.commit ?? null;
  const entry = { kind: event.kind, time: event.time, ...EMPTY, release, commit, ...actorOf(event) };
  if (event.kind === "deployment") return { ...entry, commit: event.commit ?? commit };
  if (event.kind === "attempt") return { ...entry, outcome: endingOf(event) ?? "unfinished" };
  // The record of going forward again names the release that is cleared, and not the one that ran.
  const ran = timeline.events.slice(timeline.events.indexOf(event) + 1).find(({ kind }) => kind !== "attempt");
  const from =
    event.from !== event.to || ran === undefined ? event.from : ran.kind === "rollback" ? ran.to : ran.release;
  return { ...entry, from, packages: event.withdrawn };
}

function actorOf({ by = null, run = null, identity = null, overrides = [] }: Actor): Pick<LogEntry, keyof Actor> {
  return { by, run, identity, overrides };
}
