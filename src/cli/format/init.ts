import { dirname } from "node:path";
import { structuredPatch } from "diff";
import type { FileChange } from "../../migrate/write/file-changes.ts";
import type { InitResult } from "../../migrate/init.ts";
import { commandLine } from "../../terraform/next-steps.ts";
import { displayPath, relativePath } from "../../files/paths.ts";
import { listSome, plural } from "../../system/text.ts";
import type { Remark } from "../../migrate/notes.ts";
import { paint, printable, printableLines } from "../terminal.ts";

const ACTIONS = ["created", "updated", "removed"] as const;

function actionOf({ before, after }: FileChange): (typeof ACTIONS)[number] {
  return before === undefined ? "created" : after === undefined ? "removed" : "updated";
}

/** Paths are relative to the workspace. */
export function initJson({ configFile, packages, written, proposed, remaining, notes, bucket }: InitResult): object {
  const pathOf = (path: string): string => relativePath(dirname(configFile), path);
  const remarkJson = ({ path, line, address, reason, fix }: Remark): object => ({
    file: pathOf(path),
    line,
    address,
    reason,
    fix: fix ?? null,
  });
  return {
    config: pathOf(configFile),
    packages: Object.fromEntries(
      packages.map(({ name, isNew, from }) => [name, { status: isNew ? "created" : "unchanged", from }]),
    ),
    files: [...written, ...proposed].map((change) => ({
      file: pathOf(change.path),
      status: actionOf(change),
      written: written.includes(change),
      diff: unifiedDiff(change, pathOf(change.path)),
    })),
    remaining: remaining.map(remarkJson),
    notes: notes.map(remarkJson),
    bucket: bucket ? { name: bucket.bucket, region: bucket.region, created: bucket.isNew } : null,
  };
}

/** The diff comes first, so that what needs reading is still on the screen at the end. */
export function formatInit(result: InitResult): string {
  const width = Math.max(0, ...result.packages.map(({ name }) => name.length));
  const sections = [
    ...result.proposed.map((change) => colorDiff(unifiedDiff(change, displayPath(change.path)))),
    result.packages
      .map(({ name, isNew, from }) => {
        const heading = isNew ? paint.green(`+ ${name.padEnd(width)}`) : `  ${name.padEnd(width)}`;
        return `  ${heading}   ${paint.dim(printable(listSome(from, 2)))}`;
      })
      .join("\n"),
    formatRemarks("Notes:", result.notes),
    formatRemarks(paint.yellow("Not migrated:"), result.remaining),
    [...summaryOf(result), `Next: ${nextStep(result)}`].map(printable).join("\n"),
  ];
  return sections.filter(Boolean).join("\n\n");
}

function formatRemarks(title: string, remarks: readonly Remark[]): string {
  const lines = remarks.flatMap(({ path, line, address, reason, fix }) => [
    `  ${printable(`${displayPath(path)}:${line}: ${address}: ${reason}`)}`,
    ...(fix ? [paint.dim(`    fix: ${printable(fix)}`)] : []),
  ]);
  return lines.length > 0 ? [title, ...lines].join("\n") : "";
}

function summaryOf({ written, proposed, bucket }: InitResult): string[] {
  const lines = ACTIONS.flatMap((action) => {
    const paths = written.filter((change) => actionOf(change) === action).map(({ path }) => displayPath(path));
    return paths.length > 0 ? `${action.charAt(0).toUpperCase()}${action.slice(1)} ${listSome(paths, 6)}.` : [];
  });
  if (bucket?.isNew) lines.push(`Created the bucket ${bucket.bucket} in ${bucket.region}.`);
  else if (bucket) lines.push(`The bucket ${bucket.bucket} exists and is versioned; it was left as it is.`);
  return lines.length + proposed.length > 0 ? lines : ["Nothing to change."];
}

function nextStep({ proposed, hasPackages, remaining, configFile, stack }: InitResult): string {
  const config = displayPath(configFile);
  if (proposed.length > 0)
    return `review ${config}, then lambda-ship init --write to change ${plural(proposed.length, "file")}`;
  if (!hasPackages) return `add a package to ${config}, then lambda-ship ${remaining.length > 0 ? "init" : "build"}`;
  return `${commandLine("build", { stack })}, then terraform plan`;
}

function unifiedDiff({ before, after }: FileChange, name: string): string {
  const { hunks } = structuredPatch(name, name, before ?? "", after ?? "", "", "", { context: 3 });
  const range = (start: number, count: number): string => `${count === 0 ? start - 1 : start},${count}`;
  return [
    `--- ${before === undefined ? "/dev/null" : `a/${name}`}`,
    `+++ ${after === undefined ? "/dev/null" : `b/${name}`}`,
    ...hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
      `@@ -${range(oldStart, oldLines)} +${range(newStart, newLines)} @@`,
      ...lines,
    ]),
    "",
  ].join("\n");
}

function colorDiff(diff: string): string {
  const colors: Record<string, (line: string) => string> = { "+": paint.green, "-": paint.red, "@": paint.dim };
  return printableLines(diff.trimEnd())
    .split("\n")
    .map((line, index) => (index < 2 ? paint.bold(line) : (colors[line.charAt(0)]?.(line) ?? line)))
    .join("\n");
}
