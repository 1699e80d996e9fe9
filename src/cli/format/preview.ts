import type { PreviewResult } from "../../index.ts";
import { formatBytes, listSome } from "../../system/text.ts";
import { paint, printable } from "../terminal.ts";
import type { ChangeLine } from "./file-changes.ts";
import { formatPackages, formatReasons } from "./packages.ts";
import { groupChanges, type PackagePreview } from "./preview-groups.ts";

const LINE_END_HINT = "Line ends differ between checkouts unless .gitattributes fixes them: * text=auto eol=lf";

export function formatPreview(preview: PreviewResult): string {
  const groups = groupChanges(preview.details.packages);
  const listed = (lines: readonly ChangeLine[]): string =>
    lines.map(({ sign, text }) => `\n      ${sign} ${printable(text)}`).join("");
  const details = (report: PackagePreview): string => {
    const own = groups.find(({ members }) => members.length === 1 && members[0] === report);
    const room = headroom(report);
    return (room && paint.dim(`${room} below Lambda's limit`)) + listed(own?.lines ?? []);
  };
  const shared = groups.flatMap(({ members, lines }) => {
    const names = listSome(
      members.map(({ name }) => name),
      8,
    );
    return members.length > 1 ? `\n  In ${names}:${listed(lines)}` : [];
  });
  const next = hasChanges(preview) && preview.oldCode.length === 0 ? ` Next: ${printable(preview.details.next)}` : "";
  const oldCode = preview.oldCode.map(
    ({ message, fix }) => `${paint.yellow("Rolled back:")} ${printable(`${message}; ${fix}`)}.`,
  );
  return [
    formatPackages(preview.details.packages, details),
    ...shared,
    "",
    ...formatReasons(preview.details.packages),
    ...hints(preview),
    ...oldCode,
    summary(preview) + next,
  ].join("\n");
}

export function hasChanges({ details: { packages } }: PreviewResult): boolean {
  return packages.some(({ status }) => status !== "unchanged");
}

export function headroom(report: PackagePreview): string {
  return report.headroom === undefined ? "" : formatBytes(report.headroom);
}

export function hints({ details: { packages } }: PreviewResult): string[] {
  return packages.some(({ lineEndsOnly }) => lineEndsOnly.length > 0) ? [LINE_END_HINT] : [];
}

export function summary({ baseline, details: { packages, baselineRelease } }: PreviewResult): string {
  const verbs = { created: "to create", updated: "to update", removed: "to remove" };
  const counts = Object.entries(verbs).flatMap(([status, verb]) => {
    const count = packages.filter((report) => report.status === status).length;
    return count > 0 ? `${count} ${verb}` : [];
  });
  const sources = {
    tfvars: "the tfvars file",
    deployment: `the deployed release ${baselineRelease}`,
    release: `release ${baselineRelease}`,
  };
  return `${counts.join(", ") || "No changes"}${baseline ? `, against ${sources[baseline]}` : "; nothing has been built before"}.`;
}
