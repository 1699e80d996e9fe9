import type { PreviewResult, Problem } from "../../index.ts";
import { listSome, plural } from "../../system/text.ts";
import { printable } from "../terminal.ts";
import { formatSize, SIGNS } from "./packages.ts";
import { headroom, hints, summary } from "./preview.ts";
import { type ChangeGroup, groupChanges, type PackagePreview } from "./preview-groups.ts";

type PreviewOrError = PreviewResult | { error: Problem };
type Stacks = readonly (readonly [string, PreviewOrError])[];
/** The stacks of each changed package. */
type StacksOf = ReadonlyMap<PackagePreview, string>;

// GitHub refuses a comment over 65,536 characters. The rest is left for whoever posts it.
const MAX_BYTES = 60_000;
const MAX_OPEN_ROWS = 10;
const MAX_NAMES = 12;
const MAX_ERROR_LENGTH = 300;

/** A pull request comment for one stack. */
export function formatPreviewMarkdown(preview: PreviewResult): string {
  const { stack } = preview.details;
  const head = [
    `<!-- lambda-ship preview${stack === null ? "" : ` ${stack}`} -->`,
    `### Lambda code${stack === null ? "" : ` in \`${stack}\``}`,
    "",
    summary(preview),
    ...preview.oldCode.map(({ message }) => oldCodeLine(message)),
  ];
  return withinLimit([...head, ...body([["", preview]])]);
}

/** One comment for all the stacks. */
export function formatStacksMarkdown(stacks: Stacks): string {
  const lines = stacks.map(
    ([name, outcome]) => `- \`${name}\`: ${"error" in outcome ? failed(outcome) : summary(outcome)}`,
  );
  const oldCode = stacks.flatMap(([name, outcome]) =>
    "error" in outcome ? [] : outcome.oldCode.map(({ message }) => oldCodeLine(`in ${name}, ${message}`)),
  );
  return withinLimit(["<!-- lambda-ship preview -->", "### Lambda code", "", ...lines, ...oldCode, ...body(stacks)]);
}

function body(stacks: Stacks): string[] {
  const previews = stacks.flatMap(([name, outcome]) => ("error" in outcome ? [] : [[name, outcome] as const]));
  const stacksOf = mergeStacks(previews, stacks.length);
  const notes = new Set(previews.flatMap(([, preview]) => hints(preview)));
  return [
    ...[...notes].map((hint) => `\n${hint.replace(/: (.*)/, ": `$1`")}`),
    ...groupChanges([...stacksOf.keys()]).map((group) => groupBlock(group, stacksOf)),
    ...table(stacksOf),
  ];
}

/** A package that changes in the same way in several stacks is kept once. Its stacks are "" if they are all. */
function mergeStacks(previews: readonly (readonly [string, PreviewResult])[], stackCount: number): StacksOf {
  const merged = new Map<string, { report: PackagePreview; stacks: string[] }>();
  for (const [stack, { details }] of previews) {
    for (const report of details.packages.filter(({ status }) => status !== "unchanged")) {
      const key = JSON.stringify([report.name, report.status, formatSize(report), report.dependencies, report.changes]);
      merged.set(key, { report, stacks: [...(merged.get(key)?.stacks ?? []), stack] });
    }
  }
  return new Map(
    [...merged.values()].map(({ report, stacks }) => [report, stacks.length === stackCount ? "" : codeList(stacks)]),
  );
}

/** Names and versions go in a code block, one to a line and behind a sign, where nothing in them is markup. */
function groupBlock({ members, lines }: ChangeGroup, stacksOf: StacksOf): string {
  const namesByStacks = new Map<string, string[]>();
  for (const member of members) {
    const stacks = stacksOf.get(member) as string;
    namesByStacks.set(stacks, [...(namesByStacks.get(stacks) ?? []), member.name]);
  }
  const title = [...namesByStacks].map(([stacks, names]) => codeList(names) + (stacks && ` in ${stacks}`)).join("; ");
  const count = new Set(members.map(({ name }) => name)).size;
  return [
    "",
    count > 1 ? `**${plural(count, "package")}:** ${title}` : title,
    "",
    "```diff",
    ...lines.map(({ sign, text }) => `${sign === "~" ? "!" : sign} ${printable(text)}`),
    "```",
  ].join("\n");
}

function table(stacksOf: StacksOf): string[] {
  const rows = [...stacksOf].map(([report, stacks]) => {
    const name = `\`${report.name}\`${stacks && ` in ${stacks}`}`;
    return `| \`${SIGNS[report.status]}\` | ${name} | ${formatSize(report)} | ${headroom(report)} |`;
  });
  if (rows.length === 0) return [];
  const lines = ["", "| | package | zip | below Lambda's limit |", "| --- | --- | --- | --- |", ...rows];
  if (rows.length <= MAX_OPEN_ROWS) return [lines.join("\n")];
  return [["", "<details><summary>Each package's size</summary>", ...lines, "", "</details>"].join("\n")];
}

/** Keeps blocks whole, so that none is left open. */
function withinLimit(blocks: readonly string[]): string {
  let bytes = 0;
  const kept = blocks.filter((block) => {
    const size = Buffer.byteLength(block) + 1;
    if (bytes + size > MAX_BYTES) return false;
    bytes += size;
    return true;
  });
  if (kept.length < blocks.length) kept.push("\nCut short: run `lambda-ship preview` for the rest.");
  return kept.join("\n");
}

function codeList(names: readonly string[]): string {
  return listSome(
    names.map((name) => `\`${name}\``),
    MAX_NAMES,
  );
}

/** A message can name a user's file, so it goes in a code span that nothing in it can end. */
function failed({ error }: { error: Problem }): string {
  return `**Failed:** \` ${printable(error.message.slice(0, MAX_ERROR_LENGTH)).replaceAll("`", "'")} \``;
}

/** The release's id and date come from the store, so nothing in the message may act as markup. */
function oldCodeLine(message: string): string {
  const text = printable(message).replace(/[\\`*_<>[\]&@#|~]/g, "\\$&");
  return `\n> **Rolled back:** ${text}. \`check\` and \`up\` will stop until that code is fixed, or they get \`--allow-old-code\`.`;
}
