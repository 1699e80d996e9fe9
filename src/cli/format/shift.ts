import type { ShiftReport, ShiftResult, TrafficEvent } from "../../index.ts";
import { listSome } from "../../system/text.ts";
import { indent, paint, printable, printableLines } from "../terminal.ts";
import { aliasOf } from "./alias.ts";
import { formatVerification } from "./verification.ts";

type Report = Omit<ShiftReport, "status">;

const BAR_WIDTH = 10;

export function formatShift(result: ShiftResult): string {
  if (result.verification === null)
    return formatReverted(result, result.release, result.details.afterRevert).join("\n");
  const moved = result.aliases.length > 0 ? formatShifted(result) : ["No alias had to move."];
  return [...moved, formatVerification(result.verification)].join("\n");
}

export function formatShifted({ aliases, steps }: Report): string[] {
  const moves = aliases.map(({ arn, to }) => `${aliasOf(arn)} to version ${to}`);
  const quiet = steps.flatMap(({ percent, result }) => (result === "quiet" ? `${percent}%` : []));
  const caveat = quiet.length > 0 ? ` Some functions were too quiet to judge at ${quiet.join(", ")}.` : "";
  return [`Shifted ${printable(listSome(moves))}.${caveat}`];
}

export function formatReverted(
  { reason, log, withdrawn, left }: Report,
  release: string | null,
  { verify, allow, retry }: ShiftResult["details"]["afterRevert"],
): string[] {
  const next =
    left.length > 0
      ? `see what serves, with ${verify}`
      : withdrawn.length > 0
        ? `fix or revert ${printable(listSome(withdrawn, 10))}, whose code is now kept out; or, if it was not at fault, run ${allow}`
        : `run ${retry} to try again`;
  return [
    `${paint.red("reverted:")} ${printable(reason ?? "")}`,
    ...(log.length > 0 ? [paint.dim(indent(printableLines(log.join("\n")), 2))] : []),
    ...left.map((one) => `${paint.red("left:")} ${printable(`${aliasOf(one.arn)} did not go back: ${one.reason}`)}`),
    "",
    `Release ${release} is not live, and ${left.length > 0 ? "the other aliases are" : "every alias is"} on the old code. Next: ${printable(next)}`,
  ];
}

/** "█░░░░░░░░░ 10%  new 0/120 failed  old 9/1080  4:32 left" */
export function formatBar({ percent, new: fresh, old, leftMs }: TrafficEvent["traffic"]): string {
  const bar = "█".repeat(Math.ceil((percent * BAR_WIDTH) / 100)).padEnd(BAR_WIDTH, "░");
  const seconds = Math.max(0, Math.ceil(leftMs / 1000));
  const time = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
  return `${bar} ${percent}%  new ${fresh.errors}/${fresh.requests} failed  old ${old.errors}/${old.requests}  ${time} left`;
}
