import type { GcResult } from "../../index.ts";
import { formatBytes, plural } from "../../system/text.ts";
import { printable } from "../terminal.ts";

const MAX_LISTED = 20;

const LABELS = {
  delete: { planned: "to delete", done: "deleted" },
  mark: { planned: "to mark", done: "marked" },
  wait: { planned: "marked, within the grace period", done: "marked, within the grace period" },
  keep: { planned: "adopted meanwhile", done: "adopted meanwhile" },
} as const;

/** `next` is the command that carries on, with the same limits. */
export function formatGc({ applied, kept, unreferenced, cache }: GcResult, next: string): string {
  const lines: string[] = [];
  for (const [action, label] of Object.entries(LABELS)) {
    const zips = unreferenced.filter((zip) => zip.action === action);
    if (zips.length === 0) continue;
    const total = formatBytes(zips.reduce((sum, { size }) => sum + size, 0));
    lines.push(`  ${plural(zips.length, "artifact")} ${applied ? label.done : label.planned}, ${total}`);
    for (const { name, digest, size } of zips.slice(0, MAX_LISTED))
      lines.push(`    ${name}/${digest.slice(0, 12)}   ${formatBytes(size)}`);
    if (zips.length > MAX_LISTED) lines.push(`    and ${zips.length - MAX_LISTED} more`);
  }
  lines.push(`  ${plural(kept, "artifact")} kept`);
  lines.push(
    `  local cache: ${formatBytes(cache.kept)} kept, ${formatBytes(cache.dropped)} ${applied ? "dropped" : "to drop"}`,
    "",
  );

  const hasWork = cache.dropped > 0 || unreferenced.some(({ action }) => action === "mark" || action === "delete");
  if (!applied && hasWork) lines.push(`Nothing was changed. Next: ${printable(next)}`);
  else if (unreferenced.some(({ action }) => action === "mark" || action === "wait"))
    lines.push(`Next, after the grace period: ${printable(next)}`);
  else lines.push("Nothing is left to collect.");
  return lines.join("\n");
}
