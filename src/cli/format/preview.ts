import { UNZIPPED_LIMIT } from "../../lambda/limits.ts";
import type { PackagePreview, Preview } from "../../build/preview.ts";
import { formatBytes } from "../../system/text.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { paint, printable } from "../terminal.ts";
import { type ChangeLine, summariseChanges } from "./file-changes.ts";
import { formatPackages, formatSize, packageJson, SIGNS } from "./packages.ts";

// GitHub refuses a comment over 65,536 characters.
const LONGEST_MARKDOWN = 60_000;
const LINE_END_HINT = "Line ends differ between checkouts unless .gitattributes fixes them: * text=auto eol=lf";

export function previewJson({ baseline, release, packages }: Preview, workspace: Workspace): object {
  const entry = (report: PackagePreview): object => ({
    ...packageJson(report, workspace),
    changes: report.changes ?? null,
    lineEndsOnly: report.lineEndsOnly ?? [],
    size: report.size ?? null,
    previousSize: report.previousSize ?? null,
    unzippedSize: report.unzippedSize ?? null,
  });
  return {
    baseline: baseline?.source ?? null,
    release: release ?? null,
    packages: Object.fromEntries(packages.map((report) => [report.name, entry(report)])),
  };
}

export function formatPreview(preview: Preview): string {
  const details = (report: PackagePreview): string => {
    const files = fileLines(report).map(({ sign, text }) => `\n      ${sign} ${printable(text)}`);
    const room = headroom(report);
    return (room && paint.dim(`${room} below Lambda's limit`)) + files.join("");
  };
  const next = hasChanges(preview) ? " Next: lambda-ship build" : "";
  return [formatPackages(preview.packages, details), "", ...hints(preview), summary(preview) + next].join("\n");
}

export function formatPreviewMarkdown(preview: Preview, { stack }: Workspace): string {
  const changed = preview.packages.filter(({ status }) => status !== "unchanged");
  const head = [
    `<!-- lambda-ship preview${stack === null ? "" : ` ${stack}`} -->`,
    `### Lambda code${stack === null ? "" : ` in \`${stack}\``}`,
    "",
    summary(preview),
  ];
  const table = changed.map(
    (report) => `| \`${SIGNS[report.status]}\` | \`${report.name}\` | ${formatSize(report)} | ${headroom(report)} |`,
  );
  const blocks = [
    ...(table.length > 0
      ? ["", "| | package | zip | below Lambda's limit |", "| --- | --- | --- | --- |", ...table]
      : []),
    ...hints(preview).map((hint) => `\n${hint.replace(/: (.*)/, ": `$1`")}`),
    ...changed.flatMap(filesBlock),
  ];
  let markdown = head.join("\n");
  for (const block of blocks) {
    if (markdown.length + block.length > LONGEST_MARKDOWN)
      return `${markdown}\n\nCut short: run \`lambda-ship preview\` for the rest.`;
    markdown += `\n${block}`;
  }
  return markdown;
}

export function hasChanges({ packages }: Preview): boolean {
  return packages.some(({ status }) => status !== "unchanged");
}

/** Paths go in a code block, one to a line and behind a sign, where nothing in them is markup. */
function filesBlock(report: PackagePreview): string[] {
  const lines = fileLines(report).map(({ sign, text }) => `${sign === "~" ? "!" : sign} ${printable(text)}`);
  if (lines.length === 0) return [];
  return [
    [
      "",
      `<details><summary>Files of <code>${report.name}</code></summary>`,
      "",
      "```diff",
      ...lines,
      "```",
      "",
      "</details>",
    ].join("\n"),
  ];
}

function fileLines({ status, changes, lineEndsOnly }: PackagePreview): ChangeLine[] {
  return changes && status !== "removed" ? summariseChanges(changes, lineEndsOnly) : [];
}

function headroom({ unzippedSize }: PackagePreview): string {
  return unzippedSize === undefined ? "" : formatBytes(UNZIPPED_LIMIT - unzippedSize);
}

function hints({ packages }: Preview): string[] {
  return packages.some(({ lineEndsOnly }) => lineEndsOnly?.length) ? [LINE_END_HINT] : [];
}

function summary({ baseline, packages }: Preview): string {
  const verbs = { created: "to create", updated: "to update", removed: "to remove" };
  const counts = Object.entries(verbs).flatMap(([status, verb]) => {
    const count = packages.filter((report) => report.status === status).length;
    return count > 0 ? `${count} ${verb}` : [];
  });
  const sources = {
    tfvars: "the tfvars file",
    deployment: `the deployed release ${baseline?.release}`,
    release: `release ${baseline?.release}`,
  };
  return `${counts.join(", ") || "No changes"}${baseline ? `, against ${sources[baseline.source]}` : "; nothing has been built before"}.`;
}
