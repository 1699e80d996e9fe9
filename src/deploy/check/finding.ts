import type { RuleId } from "../../system/codes.ts";

export interface Finding {
  /** Only a flag leaves `old-code` out, and nothing leaves out the last three, which are those of `deploy`. */
  rule: RuleId | "old-code" | "function-missing" | "signed-code" | "layer-changed";
  /** An error stops a deployment. With `--strict`, so does a warning. */
  level: "error" | "warning";
  /** In Terraform, or as the package's `functions` names it. */
  address: string;
  /** What is wrong. */
  message: string;
  /** What to do about it. */
  fix: string;
}

export function isBlocking({ level }: Finding, { strict }: { strict?: boolean | undefined }): boolean {
  return level === "error" || strict === true;
}
