import { paint, printable } from "../terminal.ts";

/** A line for the heading, and one for each row. */
export function formatTable(heading: readonly string[], rows: readonly (readonly string[])[]): string[] {
  const table = [heading, ...rows].map((row) => row.map(printable));
  const widths = heading.map((_, column) => table.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0));
  return table
    .map((row) => `  ${row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join("   ")}`.trimEnd())
    .map((line, index) => (index === 0 ? paint.dim(line) : line));
}

export function formatCommit({ commit, dirty }: { commit: string | null; dirty?: boolean | null }): string {
  return `${commit?.slice(0, 7) ?? ""}${dirty ? " dirty" : ""}`;
}
