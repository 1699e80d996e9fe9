import { qualifierOf } from "../aws/lambda/arn.ts";
import type { Workspace } from "./workspace.ts";

const UNITS_MS = { s: 1_000, m: 60_000, h: 3_600_000 };
const DEFAULT_WAIT = "5m";

export interface Traffic {
  alias: string;
  /** Paths from the workspace. */
  smokeEvents: readonly string[];
  smokeCommand: string | undefined;
  steps: readonly number[];
  waitMs: number;
  alarms: readonly string[];
  minInvocations: number;
}

/** Undefined for a package whose aliases lambda-ship does not move. */
export function trafficOf({ config, stack }: Pick<Workspace, "config" | "stack">, name: string): Traffic | undefined {
  const own = config.packages[name]?.traffic;
  if (own === undefined) return undefined;
  const merged = { ...own, ...(stack === null ? {} : config.stacks?.[stack]?.traffic) };
  const { smoke = [], steps = [], wait = DEFAULT_WAIT, alarms = [], minInvocations = 0 } = merged;
  const isCommand = typeof smoke === "object" && "run" in smoke;
  return {
    ...{ alias: merged.alias ?? own.alias, steps, alarms, minInvocations },
    smokeEvents: isCommand ? [] : [smoke].flat(),
    smokeCommand: isCommand ? smoke.run : undefined,
    waitMs: wait === 0 ? 0 : Number.parseFloat(wait) * UNITS_MS[wait.slice(-1) as keyof typeof UNITS_MS],
  };
}

export function hasTraffic({ config, packages }: Workspace): boolean {
  return packages.some(({ name }) => config.packages[name]?.traffic);
}

/** Whether this is the alias that the package's `traffic` names. */
export function isShifted(workspace: Workspace, name: string, arn: string): boolean {
  return qualifierOf(arn) === trafficOf(workspace, name)?.alias;
}
