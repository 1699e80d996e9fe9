import type { Move } from "./moves.ts";

export interface Schedule {
  /** Ends with 100. */
  percents: number[];
  waitMs: number;
  /** Whether there is anything to ask CloudWatch. */
  hasGate: boolean;
}

/** All aliases take each step that any package asks for, and wait as long as the most careful one. */
export function scheduleOf(moves: readonly Move[], isAtOnce: boolean): Schedule {
  if (isAtOnce) return { percents: [100], waitMs: 0, hasGate: false };
  const splittable = moves.filter(({ unsplittable }) => unsplittable === undefined);
  // A killed shift repeats the step that its slowest alias had reached.
  const reached = Math.min(100, ...splittable.map(({ resumesAt = 0 }) => resumesAt));
  const steps = moves.flatMap(({ traffic }) => traffic.steps).filter((percent) => percent >= reached);
  const waitMs = Math.max(...moves.map(({ traffic }) => traffic.waitMs));
  return {
    percents: [...new Set([...steps, 100])].sort((a, b) => a - b),
    waitMs,
    hasGate: waitMs > 0 || moves.some(({ traffic }) => traffic.alarms.length > 0),
  };
}
