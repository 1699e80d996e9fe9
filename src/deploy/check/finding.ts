import type { RuleId } from "../../system/codes.ts";

export interface Finding {
  /** `old-code` is about the store's records rather than the plan alone, and only a flag leaves it out. */
  rule: RuleId | "old-code";
  level: "error" | "warning";
  address: string;
  message: string;
  fix: string;
}

export function isBlocking({ level }: Finding, { strict }: { strict?: boolean | undefined }): boolean {
  return level === "error" || strict === true;
}
