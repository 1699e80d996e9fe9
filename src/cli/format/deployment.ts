import type { UpResult } from "../../index.ts";
import { listSome, plural } from "../../system/text.ts";
import { printable } from "../terminal.ts";
import { formatFindings } from "./findings.ts";
import { formatPackages } from "./packages.ts";
import { formatVerification } from "./verification.ts";

export function formatDeployment(result: UpResult & { left?: object }): string {
  const { stages, repaired, verification, left = {} } = result;
  const { packages, blocking } = result.details;
  const changes = new Set(stages.flatMap((stage) => Object.keys(stage.changes))).size;
  const applied = `${plural(changes, "change")}${stages.length > 1 ? ` in ${stages.length} stages` : ""}`;
  if (verification === null) {
    const when = stages.length === 0 ? "before any change" : `after applying ${applied}`;
    const flag = blocking.every(({ rule }) => rule === "old-code") ? "--allow-old-code" : "--ignore rule:address";
    return [...formatFindings(blocking), `Stopped ${when}. Next: apply the fix, or pass ${flag}`].join("\n");
  }
  const unapplied = Object.keys(left);
  return [
    formatPackages(packages),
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
