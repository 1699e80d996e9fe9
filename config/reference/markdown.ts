/** A generated page: its title, where to change it, and its blocks. */
export function page(title: string, source: string, blocks: readonly string[]): string {
  const note = `<!-- Generated from ${source} by npm run reference. -->`;
  return `${[`# ${title}`, note, ...blocks.filter(Boolean)].join("\n\n")}\n`;
}

/** Empty if there are no rows. A column in which every cell is empty is left out. */
export function table(head: readonly string[], rows: readonly (readonly string[])[]): string {
  if (rows.length === 0) return "";
  const line = (cells: readonly string[]): string => {
    const shown = cells.filter((_, column) => rows.some((row) => row[column]));
    return `| ${shown.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  };
  return [head, head.map(() => "---"), ...rows].map(line).join("\n");
}

export function code(text: string): string {
  return `\`${text}\``;
}

export function link(text: string, heading: string): string {
  const anchor = heading
    .toLowerCase()
    .replace(/[^\w -]/g, "")
    .replaceAll(" ", "-");
  return `[${text}](#${anchor})`;
}

/** Text that was written for a terminal or an editor, on one line, with markup only in its code spans. */
export function prose(text: string): string {
  const parts = text
    .replace(/\s+/g, " ")
    .trim()
    .split(/(`[^`]*`)/);
  return parts.map((part, index) => (index % 2 ? part : part.replace(/[*<[]|\b_/g, "\\$&"))).join("");
}

/** "a, b or c" */
export function oneOf(choices: readonly string[]): string {
  const distinct = [...new Set(choices)];
  return [distinct.slice(0, -1).join(", "), distinct.at(-1)].filter(Boolean).join(" or ");
}
