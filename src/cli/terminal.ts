import { createColors } from "picocolors";

function wantsColor(stream: NodeJS.WriteStream): boolean {
  const { NO_COLOR, FORCE_COLOR, TERM } = process.env;
  if (NO_COLOR) return false;
  return FORCE_COLOR ? FORCE_COLOR !== "0" : stream.isTTY === true && TERM !== "dumb";
}

/** Colours for stdout and for stderr. Pass users' text through `printable` first. */
export const paint = createColors(wantsColor(process.stdout));
export const paintError = createColors(wantsColor(process.stderr));

// Control characters, and the marks that reorder text.
const UNPRINTABLE = /[\p{Cc}\u202a-\u202e\u2066-\u2069\u2028\u2029]/gu;

/** Makes users' text safe for one line of a terminal: it cannot move the cursor, or start a line of its own. */
export function printable(text: string): string {
  return (
    text
      .replace(UNPRINTABLE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`)
      // CI services read `::error::` at the start of a line, and `##[error]` or `##vso[…]` anywhere, as commands.
      .replace(/^(\s*):(?=:)/, "$1: ")
      .replace(/##(?=(vso)?\[)/g, "## ")
  );
}

/** Like `printable`, for text that has lines and tabs of its own. */
export function printableLines(text: string): string {
  return text
    .split(/\r?\n/)
    .map((line) => printable(line.replaceAll("\t", "  ")))
    .join("\n");
}

export function indent(text: string, spaces = 2): string {
  return text.replace(/^(?=.)/gm, " ".repeat(spaces));
}

export function printProgress(text: string): void {
  process.stderr.write(`${text}\n`);
}

export function formatWarning(code: string, message: string): string {
  return `${paintError.yellow("warning:")} ${printableLines(message)}  ${paintError.dim(`[${code}]`)}`;
}
