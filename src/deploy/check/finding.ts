import type { RuleId } from "../../system/codes.ts";

export interface Finding {
  /** `old-code` is about the store's records rather than the plan alone, and only a flag leaves it out. */
  rule: RuleId | "old-code";
  /** An error stops a deployment. With `--strict`, so does a warning. */
  level: "error" | "warning";
  /** The Terraform address. */
  address: string;
  /** What is wrong. */
  message: string;
  /** What to do about it. */
  fix: string;
}

export function isBlocking({ level }: Finding, { strict }: { strict?: boolean | undefined }): boolean {
  return level === "error" || strict === true;
}
