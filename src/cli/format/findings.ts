import type { CheckResult, Finding } from "../../index.ts";
import { plural } from "../../system/text.ts";
import { paint, printable } from "../terminal.ts";

/** Findings that differ only in their address, as the instances of a module do, share one paragraph. */
export function formatFindings(findings: readonly Finding[]): string[] {
  const groups = new Map<string, Finding[]>();
  for (const finding of findings) {
    const key = JSON.stringify([finding.rule, finding.message, finding.fix]);
    groups.set(key, [...(groups.get(key) ?? []), finding]);
  }
  return [...groups.values()].map((group) => {
    const { message, fix } = group[0] as Finding;
    const headings = group.map(({ level, address, rule }) => {
      const color = level === "error" ? paint.red : paint.yellow;
      return `${color(`${level}:`)} ${printable(address)}  ${paint.dim(`[${rule}]`)}`;
    });
    return [...headings, `  ${printable(message)}`, `  fix: ${printable(fix)}`, ""].join("\n");
  });
}

const SAVED = {
  plan: "Saved the plan.",
  stage: "Saved only the first stage. Apply it, and run this command again for the rest.",
};

export function formatCheck({ findings, ignored, saved }: CheckResult): string {
  const counts = (["error", "warning"] as const).flatMap((level) => {
    const count = findings.filter((finding) => finding.level === level).length;
    return count === 0 ? [] : plural(count, level);
  });
  const summary = `${counts.join(", ") || "No findings"}${ignored > 0 ? ` (${ignored} ignored)` : ""}.`;
  return [...formatFindings(findings), summary, ...(saved ? [SAVED[saved]] : [])].join("\n");
}
