import type { InitNote, InitResult } from "../../index.ts";
import { listSome, plural } from "../../system/text.ts";
import { paint, printable, printableLines } from "../terminal.ts";

const ACTIONS = ["created", "updated", "removed"] as const;
const STATUSES = ["migrated", "external", "remaining"] as const;

/** The diff comes first, so that what needs reading is still on the screen at the end. */
export function formatInit(result: InitResult): string {
  const { files, notes, remaining } = result.details;
  const width = Math.max(0, ...Object.keys(result.packages).map((name) => name.length));
  const sections = [
    ...files.filter(({ written }) => !written).map(({ diff }) => colorDiff(diff)),
    Object.entries(result.packages)
      .map(([name, { status, from }]) => {
        const heading = status === "created" ? paint.green(`+ ${name.padEnd(width)}`) : `  ${name.padEnd(width)}`;
        return `  ${heading}   ${paint.dim(printable(listSome(from, 2)))}`;
      })
      .join("\n"),
    formatNotes("Notes:", notes),
    formatNotes(paint.yellow("Not migrated:"), remaining),
    [...countFunctions(result), ...summaryOf(result), `Next: ${nextStep(result)}`].map(printable).join("\n"),
  ];
  return sections.filter(Boolean).join("\n\n");
}

function formatNotes(title: string, notes: readonly InitNote[]): string {
  const lines = notes.flatMap(({ file, line, address, reason, fix }) => [
    `  ${printable(`${file}:${line}: ${address}: ${reason}`)}`,
    ...(fix ? [paint.dim(`    fix: ${printable(fix)}`)] : []),
  ]);
  return lines.length > 0 ? [title, ...lines].join("\n") : "";
}

function countFunctions({ functions }: InitResult): string[] {
  const counts = STATUSES.map(
    (wanted) => [functions.filter(({ status }) => status === wanted).length, wanted] as const,
  );
  const parts = counts.filter(([count]) => count > 0).map(([count, status]) => `${count} ${status}`);
  return parts.length > 0 ? [`Functions and layers: ${parts.join(", ")}.`] : [];
}

function summaryOf({ bucket, details: { files } }: InitResult): string[] {
  const lines = ACTIONS.flatMap((action) => {
    const paths = files.filter(({ written, status }) => written && status === action).map(({ file }) => file);
    return paths.length > 0 ? `${action.charAt(0).toUpperCase()}${action.slice(1)} ${listSome(paths, 6)}.` : [];
  });
  if (bucket?.created) lines.push(`Created the bucket ${bucket.name} in ${bucket.region}.`);
  else if (bucket) lines.push(`The bucket ${bucket.name} exists and is versioned; it was left as it is.`);
  return lines.length + files.length > 0 ? lines : ["Nothing to change."];
}

function nextStep({ details: { config, files, functions, remaining, commands, first } }: InitResult): string {
  const after = (...steps: (string | undefined)[]): string => `${steps.filter(Boolean).join(", ")}, then `;
  const proposed = files.filter(({ written }) => !written);
  if (proposed.length > 0)
    return `${after(`review ${config}`, first.write)}${commands.init} --write to change ${plural(proposed.length, "file")}`;
  if (remaining.length > 0) return `commit, follow the fixes above, then ${commands.init} --write`;
  if (commands.plan) return (first.plan ? after(first.plan) : "") + commands.plan;
  return `add a package to ${config}, then ${functions.length > 0 ? `${commands.init} --write` : commands.build}`;
}

function colorDiff(diff: string): string {
  const colors: Record<string, (line: string) => string> = { "+": paint.green, "-": paint.red, "@": paint.dim };
  return printableLines(diff.trimEnd())
    .split("\n")
    .map((line, index) => (index < 2 ? paint.bold(line) : (colors[line.charAt(0)]?.(line) ?? line)))
    .join("\n");
}
