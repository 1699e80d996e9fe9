import type { UpResult } from "../../deploy/up.ts";
import { listSome, plural } from "../../system/text.ts";
import type { Finding } from "../../check/rules/rule.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { printable } from "../terminal.ts";
import { findingsJson, formatFindings } from "./findings.ts";
import { formatPackages, outcomeJson } from "./packages.ts";
import { formatVerification, verificationJson } from "./verification.ts";

export function statusOf({ verification }: UpResult): "live" | "stopped" | "drifted" {
  if (verification === undefined) return "stopped";
  return verification.release === undefined ? "drifted" : "live";
}

export function deploymentJson(result: UpResult, workspace: Workspace): object {
  const { built, findings, stages, repaired, verification } = result;
  return {
    status: statusOf(result),
    ...outcomeJson(built, workspace),
    findings: findingsJson(findings),
    stages: stages.map((changes) => ({ changes })),
    repaired,
    verification: verification ? verificationJson(verification) : null,
  };
}

/** `blocking` are the findings that stopped it; the others were shown as warnings on the way. */
export function formatDeployment(
  { built, stages, repaired, verification, left = {} }: UpResult & { left?: object },
  blocking: readonly Finding[],
): string {
  const changes = new Set(stages.flatMap((stage) => Object.keys(stage))).size;
  const applied = `${plural(changes, "change")}${stages.length > 1 ? ` in ${stages.length} stages` : ""}`;
  if (verification === undefined) {
    const when = stages.length === 0 ? "before any change" : `after applying ${applied}`;
    const flag = blocking.every(({ rule }) => rule === "old-code") ? "--allow-old-code" : "--ignore rule:address";
    return [...formatFindings(blocking), `Stopped ${when}. Next: apply the fix, or pass ${flag}`].join("\n");
  }
  const unapplied = Object.keys(left);
  return [
    formatPackages(built.packages),
    "",
    ...(stages.length > 0 ? [`Applied ${applied}.`] : []),
    ...(unapplied.length > 0
      ? [`Left ${plural(unapplied.length, "change")} unapplied: ${printable(listSome(unapplied))}.`]
      : []),
    ...(stages.length + unapplied.length === 0 ? ["Terraform had nothing to change."] : []),
    ...(repaired.length > 0 ? [`Put the code of ${printable(listSome(repaired))} back.`] : []),
    formatVerification(verification),
  ].join("\n");
}
