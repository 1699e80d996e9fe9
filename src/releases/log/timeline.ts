import {
  type Attempt,
  attemptLog,
  type Deployment,
  type Destination,
  deploymentLog,
  type Rollback,
  rollbackLog,
} from "../../store/records/deployments.ts";
import type { Store } from "../../store/store.ts";
import { compareText } from "../../system/text.ts";

export type DeploymentEvent = Deployment & { kind: "deployment"; number: number };
export type AttemptEvent = Attempt & { kind: "attempt"; number: number };
export type RollbackEvent = Rollback & { kind: "rollback"; number: number };
export type TimelineEvent = DeploymentEvent | AttemptEvent | RollbackEvent;

/** How many of each log's newest entries to read. */
export type Depth = Partial<Record<"deployments" | "attempts" | "rollbacks", number>>;

export async function readTimeline(store: Store, destination: Destination, depth: Depth = {}): Promise<Timeline> {
  const [deployments, attempts, rollbacks] = await Promise.all([
    deploymentLog(store, destination).latest(depth.deployments),
    attemptLog(store, destination).latest(depth.attempts),
    rollbackLog(store, destination).latest(depth.rollbacks),
  ]);
  return new Timeline([
    ...deployments.map((entry) => ({ ...entry, kind: "deployment" as const })),
    ...attempts.map((entry) => ({ ...entry, kind: "attempt" as const })),
    ...rollbacks.map((entry) => ({ ...entry, kind: "rollback" as const })),
  ]);
}

/** The three logs of a stack's Terraform workspace, in one order. Every list is newest first. */
export class Timeline {
  readonly events: readonly TimelineEvent[];
  readonly deployments: readonly DeploymentEvent[];
  readonly attempts: readonly AttemptEvent[];
  readonly rollbacks: readonly RollbackEvent[];

  constructor(events: readonly TimelineEvent[]) {
    this.deployments = events.filter((event) => event.kind === "deployment").sort((a, b) => b.number - a.number);
    this.events = events.toSorted((a, b) => this.placeOf(b) - this.placeOf(a) || compareText(b.time, a.time));
    this.attempts = this.events.filter((event) => event.kind === "attempt");
    this.rollbacks = this.events.filter((event) => event.kind === "rollback");
  }

  /** Clocks differ between machines, so events are ordered by deployment number, and by time only between two. */
  placeOf(event: TimelineEvent): number {
    if (event.kind === "deployment") return event.number;
    return (event.after ?? this.deployments.find(({ time }) => time <= event.time)?.number ?? 0) + 0.5;
  }

  /** What happened after `event`; without one, everything. */
  since(event: TimelineEvent | undefined): TimelineEvent[] {
    return this.events.slice(0, event && this.events.indexOf(event));
  }

  /** The newest attempt, if no deployment has followed it and no rollback has dealt with the code that it left. */
  get openAttempt(): AttemptEvent | undefined {
    const newest = this.events.find((event) => event.kind !== "rollback" || !event.neverRan);
    return newest?.kind === "attempt" && newest.outcome !== "succeeded" ? newest : undefined;
  }

  /** The newest attempt at this release, if it did not succeed and the release has not been deployed since. */
  failureOf(id: string): AttemptEvent | undefined {
    const newest = this.events.find((event) => event.kind !== "rollback" && event.release === id);
    return newest?.kind === "attempt" && newest.outcome !== "succeeded" ? newest : undefined;
  }

  /** Whether the last thing that happened is that `rollback --apply` could not finish this rollback. */
  isIncomplete({ to }: RollbackEvent): boolean {
    const newest = this.events.find(({ kind }) => kind !== "rollback");
    return newest?.kind === "attempt" && newest.release === to && newest.shortfall === "incomplete";
  }

  wasDeployed(id: string): boolean {
    return this.deployments.some(({ release }) => release === id);
  }

  /** The releases that were put back into service after `rollback`: deployed, or gone back to. */
  restoredSince(rollback: RollbackEvent): string[] {
    return this.since(rollback).flatMap((event) =>
      event.kind === "attempt" ? [] : event.kind === "deployment" ? event.release : event.to,
    );
  }

  isRolledBack(id: string): boolean {
    return this.rollbacks.some((rollback) => withdraws(rollback, id) && !this.restoredSince(rollback).includes(id));
  }
}

/** A rollback that only goes forward again withdraws nothing. */
export function withdraws(event: TimelineEvent, id: string): boolean {
  return event.kind === "rollback" && event.from === id && Object.keys(event.withdrawn).length > 0;
}
