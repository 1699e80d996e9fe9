import type { History, HistoryEntry } from "../../operations/history.ts";
import { listSome } from "../../system/text.ts";
import { paint, printable } from "../terminal.ts";

export function formatHistory({ releases, deployments, terraformWorkspace }: History): string {
  if (releases.length === 0) return "No releases yet. Next: lambda-ship build";
  const rows = releases.map((release) => [
    release.id,
    formatTime(release.time),
    release.commit?.slice(0, 7) ?? "",
    formatState(release),
    formatChanges(release),
  ]);
  const table = [["release", "built (UTC)", "commit", "deployed (UTC)", "changes"], ...rows].map((row) =>
    row.map(printable),
  );
  const widthOf = (column: number): number => Math.max(...table.map((row) => row[column]?.length ?? 0));
  const lines = table.map((row, index) => {
    const line = `  ${row.map((cell, column) => cell.padEnd(widthOf(column))).join("   ")}`.trimEnd();
    return index === 0 ? paint.dim(line) : releases[index - 1]?.deployed ? paint.bold(line) : line;
  });
  const where = terraformWorkspace === "default" ? "" : ` in the Terraform workspace ${printable(terraformWorkspace)}`;
  const [last] = deployments;
  return [
    ...lines,
    "",
    last
      ? `Release ${last.release} is deployed${where}.`
      : `No deployment is on record${where}; up and verify record one.`,
  ].join("\n");
}

function formatTime(iso: string): string {
  return iso.slice(0, 16).replace("T", " ");
}

function formatState({ deployed, deployedAt, rolledBack }: HistoryEntry): string {
  return [deployedAt[0] && formatTime(deployedAt[0]), deployed && "current", rolledBack && "rolled back"]
    .filter(Boolean)
    .join(" ");
}

function formatChanges({ changes: { created, updated, removed } }: HistoryEntry): string {
  return listSome(
    [...created.map((name) => `+${name}`), ...updated.map((name) => `~${name}`), ...removed.map((name) => `-${name}`)],
    4,
  );
}
