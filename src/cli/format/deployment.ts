import type { RollbackApplyResult, UpResult } from "../../index.ts";
import { RULE_IDS } from "../../index.ts";
import { listSome, plural } from "../../system/text.ts";
import { paint, printable, printableLines } from "../terminal.ts";
import { aliasOf } from "./alias.ts";
import { formatFindings } from "./findings.ts";
import { formatPackages } from "./packages.ts";
import { formatReverted, formatShifted } from "./shift.ts";
import { formatVerification } from "./verification.ts";

type Result = UpResult & Partial<RollbackApplyResult>;

const OVERRIDES: Readonly<Record<string, string>> = { "old-code": "--allow-old-code", "load-failed": "--no-test" };

export function formatDeployment(result: Result): string {
  const { status, stages, repaired, verification, left = {} } = result;
  const { packages, blocking, command, usesTerraform } = result.details;
  const changes = new Set(stages.flatMap((stage) => Object.keys(stage.changes))).size;
  const applied = `${plural(changes, "change")}${stages.length > 1 ? ` in ${stages.length} stages` : ""}`;
  if (status === "stopped") {
    const when = stages.length === 0 ? "before any change" : `after applying ${applied}`;
    const [rule = "", other] = new Set(blocking.map((finding) => finding.rule));
    const flag = (other === undefined && OVERRIDES[rule]) || "--ignore rule:address";
    const mayPass = blocking.every(
      (finding) => finding.rule === "old-code" || RULE_IDS.some((id) => id === finding.rule),
    );
    return [
      ...formatFindings(blocking),
      `Stopped ${when}. Next: apply the fix${mayPass ? `, or pass ${flag}` : ""}`,
    ].join("\n");
  }
  const unapplied = Object.keys(left);
  const aliases = result.details.aliases.map(({ arn, version }) => `${aliasOf(arn)} to version ${version}`);
  const names = printable(listSome(repaired));
  return [
    formatPackages(packages),
    "",
    ...(aliases.length > 0 ? [`Moved ${printable(listSome(aliases))}.`] : []),
    ...(repaired.length > 0 ? [command === "deploy" ? `Updated ${names}.` : `Put the code of ${names} back.`] : []),
    ...(stages.length > 0 ? [`Applied ${applied}.`] : []),
    ...(unapplied.length > 0
      ? [`Left ${plural(unapplied.length, "change")} unapplied: ${printable(listSome(unapplied))}.`]
      : []),
    ...(usesTerraform && verification && stages.length + unapplied.length === 0
      ? ["Terraform had nothing to change."]
      : []),
    ...(result.shift?.status === "live" ? formatShifted(result.shift) : []),
    ...formatEnding(result),
  ].join("\n");
}

function formatEnding({ status, release, shift, verification, remaining = [], details }: Result): string[] {
  if (shift?.status === "reverted") return ["", ...formatReverted(shift, release, details.afterRevert)];
  if (status === "superseded") return ["Another deployment has overtaken this one. Next: see what runs, with history"];
  if (status === "applied") {
    const waiting = verification?.functions.filter((one) => one.status !== "live") ?? [];
    const names = printable(listSome(waiting.map(({ arn }) => aliasOf(arn))));
    return [
      `Release ${release} is applied, and waits for something else to move ${names}. Next: after that, run verify`,
    ];
  }
  const rest = remaining.map(
    ({ message, fix }) =>
      `${paint.red("left:")} ${printableLines(message).replaceAll("\n", "\n  ")}\n  fix: ${printable(fix)}\n`,
  );
  if (status !== "incomplete") return [...rest, ...(verification ? [formatVerification(verification)] : [])];
  return [
    "",
    ...formatFindings(details.blocking),
    ...rest,
    ...(verification?.release === null ? [formatVerification(verification)] : []),
    `The rollback to ${release} is not complete. Next: apply the fix above`,
  ];
}
