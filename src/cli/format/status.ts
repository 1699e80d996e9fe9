import type { StackStatus } from "../../index.ts";
import { formatTime, listSome } from "../../system/text.ts";
import type { StackOutcomes } from "../stacks.ts";
import { printable } from "../terminal.ts";
import { aliasOf } from "./alias.ts";
import { formatCommit, formatTable } from "./table.ts";

export function formatStatus(outcomes: StackOutcomes<StackStatus>): string {
  const rows = outcomes.map(([name, one]) => {
    if ("error" in one) return [name, "unknown"];
    const since = one.since ? formatTime(one.since) : one.release ? "not on record" : "";
    return [name, one.release ?? one.running.status, formatCommit(one), since, formatDifferences(one)];
  });
  const notes = outcomes.flatMap(([name, one]) => ("error" in one ? [] : notesOn(name, one)));
  const table = formatTable(["stack", "release", "commit", "since (UTC)", "differs"], rows);
  return [...table, ...(notes.length > 0 ? ["", ...notes.map(printable)] : [])].join("\n");
}

function formatDifferences({ comparedWith, differs }: StackStatus): string {
  if (comparedWith === null) return "";
  return differs.length > 0 ? `from ${comparedWith}: ${listSome(differs, 6)}` : `same as ${comparedWith}`;
}

function notesOn(name: string, { running: { status, releases, foreign }, halfShifted }: StackStatus): string[] {
  const shifting = listSome(
    halfShifted.map(({ arn, percent }) => `${aliasOf(arn)} at ${percent}%`),
    10,
  );
  return [
    ...(shifting
      ? [`${name} is half-shifted: ${shifting}. Unless a shift is running, run shift, or shift --abort.`]
      : []),
    ...(status === "mixed" ? [`${name} runs parts of ${listSome(releases, 10)}.`] : []),
    ...(foreign.length > 0
      ? [`In ${name}, the code of ${listSome(foreign)} is of no release: something else has replaced it.`]
      : []),
  ];
}
