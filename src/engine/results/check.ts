import { type Finding, isBlocking } from "../../deploy/check/finding.ts";
import type { Review } from "../../deploy/check/review.ts";
import { withDetails } from "./details.ts";

export type { Finding };

export interface CheckResult {
  /** What is wrong with the plan. */
  findings: Finding[];
  /** How many more there are, which an option or the config leaves out. */
  ignored: number;
  /** Only with `out`: what the file holds. After a `stage` is applied, plan again. Null if a finding stopped it. */
  saved?: "plan" | "stage" | null;
  readonly details: {
    /** The findings that should stop a deployment. */
    blocking: Finding[];
  };
}

export function checkResult({ findings, ignored }: Review, rules: { strict?: boolean | undefined }): CheckResult {
  const listed = listFindings(findings);
  return withDetails({ findings: listed, ignored }, { blocking: listed.filter((one) => isBlocking(one, rules)) });
}

/** With their keys in the documented order. */
export function listFindings(findings: readonly Finding[]): Finding[] {
  return findings.map(({ rule, level, address, message, fix }) => ({ rule, level, address, message, fix }));
}
