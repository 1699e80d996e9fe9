import type { HistoryEntry, HistoryResult } from "../../index.ts";
import { formatTime, listSome } from "../../system/text.ts";
import { paint, printable } from "../terminal.ts";
import { formatCommit, formatTable } from "./table.ts";

export function formatHistory(history: HistoryResult): string {
  const { releases, deployments, attempts } = history;
  if (releases.length === 0) return `No releases yet.${printable(nextStep(history))}`;
  const rows = releases.map((release) => {
    const event = (release.failure ? attempts : deployments).find((one) => one.release === release.id);
    return [
      release.id,
      formatTime(release.time),
      formatCommit(release),
      formatState(release, event?.time),
      formatChanges(release),
      [event?.by, event?.run].filter(Boolean).join(" "),
    ];
  });
  const lines = formatTable(["release", "built (UTC)", "commit", "deployed (UTC)", "changes", "by"], rows).map(
    (line, index) => (releases[index - 1]?.deployed ? paint.bold(line) : line),
  );
  return [...lines, "", ...describeRunning(history).map(printable)].join("\n");
}

function describeRunning(history: HistoryResult): string[] {
  const { running, deployments, terraformWorkspace, otherWorkspaces } = history;
  const where = terraformWorkspace === "default" ? "" : ` in the Terraform workspace ${terraformWorkspace}`;
  const [last] = deployments;
  const onRecord = last ? `The last deployment on record is ${last.release}.` : "No deployment is on record.";
  const summaries = {
    release: `Release ${running.releases[0]} ${running.foreign.length > 0 ? "was applied" : "runs"}${where}.`,
    mixed: `The functions${where} run parts of ${listSome(running.releases, 10)}. ${onRecord}`,
    nothing: `No function${where} was found to run a release. ${onRecord}`,
    unknown: `What runs${where} is unknown. ${onRecord}`,
  };
  const lines = [summaries[running.status], ...running.reasons.map((reason) => `  ${reason}`)];
  if (running.unused.length > 0) lines.push(`No function was seen to use ${listSome(running.unused, 10)}.`);
  if (running.foreign.length > 0)
    lines.push(`The code of ${listSome(running.foreign)} is of no release: something else has replaced it.`);
  if (otherWorkspaces.length > 0) {
    lines.push(`Other Terraform workspaces have deployments: ${listSome(otherWorkspaces, 10)}.${nextStep(history)}`);
  }
  return lines;
}

function nextStep({ details: { next } }: HistoryResult): string {
  return next === undefined ? "" : ` Next: ${next}`;
}

function formatState({ deployed, deployedAt, rolledBack, failure, dev }: HistoryEntry, time = deployedAt[0]): string {
  return [time && formatTime(time), failure, deployed && "current", dev && "by dev", rolledBack && "rolled back"]
    .filter(Boolean)
    .join(" ");
}

function formatChanges({ changes: { created, updated, removed } }: HistoryEntry): string {
  return listSome(
    [...created.map((name) => `+${name}`), ...updated.map((name) => `~${name}`), ...removed.map((name) => `-${name}`)],
    4,
  );
}
