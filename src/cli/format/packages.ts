import type { FileChanges, PackageDetails, PackageStatus, TfvarsResult } from "../../index.ts";
import { formatBytes, listSome } from "../../system/text.ts";
import { paint, printable } from "../terminal.ts";

export const SIGNS: Record<PackageStatus, string> = { created: "+", updated: "~", removed: "-", unchanged: " " };
const COLORS = { created: paint.green, updated: paint.yellow, removed: paint.red, unchanged: paint.dim };

/** "14.3 MB (+12 kB)" */
export function formatSize({ size, previousSize, image, pending }: PackageDetails): string {
  if (pending !== undefined) return pending;
  if (image !== undefined) return `image ${image.slice(0, 12)}`;
  if (size === undefined) return "";
  const delta = size - (previousSize ?? size);
  return delta === 0 ? formatBytes(size) : `${formatBytes(size)} (${delta > 0 ? "+" : ""}${formatBytes(delta)})`;
}

/** A line for each package that changed, and one for all that did not. `more` adds to a package's line, or below it. */
export function formatPackages<Report extends PackageDetails>(
  packages: readonly Report[],
  more: (report: Report) => string = ({ changes }) => (changes ? someChanges(changes) : ""),
): string {
  const changed = packages.filter(({ status }) => status !== "unchanged");
  const nameWidth = Math.max(0, ...changed.map(({ name }) => name.length));
  const sizeWidth = Math.max(0, ...changed.map((report) => formatSize(report).length));
  const lines = changed.map((report) => {
    const heading = COLORS[report.status](`${SIGNS[report.status]} ${printable(report.name).padEnd(nameWidth)}`);
    return `  ${heading}   ${formatSize(report).padEnd(sizeWidth)}   ${more(report)}`.trimEnd();
  });
  const unchanged = packages.length - changed.length;
  if (unchanged > 0) lines.push(paint.dim(`    ${unchanged} unchanged`));
  return lines.join("\n") || paint.dim("    no packages");
}

/** Why builders ran: a line for each reason, such as "api, worker: uv.lock changed". */
export function formatReasons(packages: readonly PackageDetails[]): string[] {
  const reasons = new Set(packages.flatMap(({ reason }) => reason ?? []));
  return [...reasons].map((reason) => {
    const names = packages.flatMap((report) => (report.reason === reason ? report.name : []));
    return paint.dim(printable(`Built ${listSome(names)}: ${reason}`));
  });
}

/** The packages, what became of tfvars, and what to do next. */
export function formatTfvarsResult({ tfvars, details: { packages, file, hasLocalStore, next } }: TfvarsResult): string {
  const took = `${process.uptime().toFixed(1)} s`;
  const summaries = {
    written: file ? `Wrote ${file} in ${took}. Next` : `Ready in ${took}. Next`,
    current: file ? `${file} is up to date. Next` : `Ready in ${took}. Next`,
    stale: file ? `${file} is stale. Next` : "This is not deployed. Next",
    untouched: `Stored this shard in ${took}. Next, when every shard is done`,
  };
  const isUsableHereOnly = hasLocalStore && (tfvars === "written" || tfvars === "current");
  return [
    formatPackages(packages),
    "",
    ...formatReasons(packages),
    ...(isUsableHereOnly ? [paint.dim("The store is local: plan and apply must run on this machine.")] : []),
    printable(`${summaries[tfvars]}: ${next}`),
  ].join("\n");
}

function someChanges({ added, modified, removed }: FileChanges): string {
  return paint.dim(printable(listSome([...modified, ...added, ...removed])));
}
