import type { AuditLog, LogEntry } from "../../index.ts";
import { listSome } from "../../system/text.ts";
import { formatCommit, formatTable } from "./table.ts";

export function formatAuditLog({ log }: AuditLog): string {
  if (log.length === 0) return "Nothing is on record.";
  const rows = log.map((entry) => [
    entry.time.slice(0, 19).replace("T", " "),
    entry.kind,
    entry.release ?? "",
    formatCommit(entry),
    [describe(entry), ...entry.overrides].filter(Boolean).join(" "),
    [entry.by, entry.identity, entry.run].filter(Boolean).join(" "),
  ]);
  return formatTable(["time (UTC)", "event", "release", "commit", "details", "by"], rows).join("\n");
}

function describe({ outcome, from, packages }: LogEntry): string {
  const names = listSome(Object.keys(packages), 6);
  return from === null ? (outcome ?? names) : `from ${from}${names && `, withdrew ${names}`}`;
}
