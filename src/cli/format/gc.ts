import type { GcResult } from "../../index.ts";
import { formatBytes, listSome, plural } from "../../system/text.ts";
import { printable } from "../terminal.ts";

const MAX_LISTED = 20;

const LABELS = {
  delete: { planned: "to delete", done: "deleted" },
  mark: { planned: "to mark", done: "marked" },
  wait: { planned: "marked, within the grace period", done: "marked, within the grace period" },
  keep: { planned: "adopted meanwhile", done: "adopted meanwhile" },
} as const;

/** `next` is the command that carries on, with the same limits. */
export function formatGc(
  { applied, kept, unreferenced: zips, images, versions, cache, details }: GcResult,
  next: string,
): string {
  const groups = {
    artifact: zips.map((zip) => ({ ...zip, text: `${zip.name}/${zip.digest.slice(0, 12)}` })),
    image: images.map((image) => ({ ...image, text: image.uri.slice(image.uri.indexOf("/") + 1, -52) })),
    version: versions.map((version) => ({ ...version, text: version.arn.split(":").slice(6).join(":") })),
  };
  const unreferenced = Object.values(groups).flat();
  const lines: string[] = [];
  for (const [noun, group] of Object.entries(groups)) {
    for (const [action, label] of Object.entries(LABELS)) {
      const items = group.filter((one) => one.action === action);
      if (items.length === 0) continue;
      const total = formatBytes(items.reduce((sum, { size }) => sum + size, 0));
      lines.push(`  ${plural(items.length, noun)} ${applied ? label.done : label.planned}, ${total}`);
      for (const { text, size } of items.slice(0, MAX_LISTED))
        lines.push(`    ${printable(text)}   ${formatBytes(size)}`);
      if (items.length > MAX_LISTED) lines.push(`    and ${items.length - MAX_LISTED} more`);
    }
  }
  lines.push(`  ${plural(kept, "artifact")} kept`);
  lines.push(
    `  local cache: ${formatBytes(cache.kept)} kept, ${formatBytes(cache.dropped)} ${applied ? "dropped" : "to drop"}`,
    "",
  );

  if (details.elsewhere.length > 0)
    lines.push(`Other stores were not looked at. Run gc with --stack for ${listSome(details.elsewhere, 20)}.`);
  const hasWork = cache.dropped > 0 || unreferenced.some(({ action }) => action === "mark" || action === "delete");
  if (!applied && hasWork) lines.push(`Nothing was changed. Next: ${printable(next)}`);
  else if (unreferenced.some(({ action }) => action === "mark" || action === "wait"))
    lines.push(`Next, after the grace period: ${printable(next)}`);
  else lines.push("Nothing is left to collect.");
  return lines.join("\n");
}
