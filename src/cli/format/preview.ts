import type { PreviewResult } from "../../index.ts";
import { formatBytes } from "../../system/text.ts";
import { paint, printable } from "../terminal.ts";
import { type ChangeLine, summariseChanges } from "./file-changes.ts";
import { formatPackages, formatSize, SIGNS } from "./packages.ts";

// GitHub refuses a comment over 65,536 characters.
const LONGEST_MARKDOWN = 60_000;
const LINE_END_HINT = "Line ends differ between checkouts unless .gitattributes fixes them: * text=auto eol=lf";

type PackagePreview = PreviewResult["details"]["packages"][number];

export function formatPreview(preview: PreviewResult): string {
  const details = (report: PackagePreview): string => {
    const files = fileLines(report).map(({ sign, text }) => `\n      ${sign} ${printable(text)}`);
    const room = headroom(report);
    return (room && paint.dim(`${room} below Lambda's limit`)) + files.join("");
  };
  const next = hasChanges(preview) ? ` Next: ${printable(preview.details.next)}` : "";
  const oldCode = preview.oldCode.map(
    ({ message, fix }) => `${paint.yellow("Rolled back:")} ${printable(`${message}; ${fix}`)}.`,
  );
  return [
    formatPackages(preview.details.packages, details),
    "",
    ...hints(preview),
    ...oldCode,
    summary(preview) + next,
  ].join("\n");
}

export function formatPreviewMarkdown(preview: PreviewResult): string {
  const { stack } = preview.details;
  const changed = preview.details.packages.filter(({ status }) => status !== "unchanged");
  const head = [
    `<!-- lambda-ship preview${stack === null ? "" : ` ${stack}`} -->`,
    `### Lambda code${stack === null ? "" : ` in \`${stack}\``}`,
    "",
    summary(preview),
    ...preview.oldCode.map(oldCodeLine),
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

export function hasChanges({ details: { packages } }: PreviewResult): boolean {
  return packages.some(({ status }) => status !== "unchanged");
}

/** The release's id and date come from the store, so nothing in the message may act as markup. */
function oldCodeLine({ message }: PreviewResult["oldCode"][number]): string {
  const text = printable(message).replace(/[\\`*_<>[\]&@#|~]/g, "\\$&");
  return `\n> **Rolled back:** ${text}. \`check\` and \`up\` will stop until that code is fixed, or they get \`--allow-old-code\`.`;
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

function headroom(report: PackagePreview): string {
  return report.headroom === undefined ? "" : formatBytes(report.headroom);
}

function hints({ details: { packages } }: PreviewResult): string[] {
  return packages.some(({ lineEndsOnly }) => lineEndsOnly.length > 0) ? [LINE_END_HINT] : [];
}

function summary({ baseline, details: { packages, baselineRelease } }: PreviewResult): string {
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
