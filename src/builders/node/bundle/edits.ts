import { decode, encode } from "@jridgewell/sourcemap-codec";

/** Replaces part of one line. */
export interface Edit {
  start: number;
  end: number;
  text: string;
}

export function applyEdits(code: string, edits: readonly Edit[]): string {
  let result = "";
  let done = 0;
  for (const { start, end, text } of inOrder(edits)) {
    result += code.slice(done, start) + text;
    done = end;
  }
  return result + code.slice(done);
}

/** A source map's `mappings` after `edits` to `code`. */
export function shiftColumns(mappings: string, code: string, edits: readonly Edit[]): string {
  const lines = mappings.split(";");
  const byLine = new Map<number, { column: number; growth: number }[]>();
  let number = 0;
  let lineStart = 0;
  for (const { start, end, text } of inOrder(edits)) {
    for (let next = code.indexOf("\n", lineStart); next !== -1 && next < start; next = code.indexOf("\n", lineStart)) {
      lineStart = next + 1;
      number++;
    }
    byLine.set(number, [
      ...(byLine.get(number) ?? []),
      { column: end - lineStart, growth: text.length - (end - start) },
    ]);
  }
  for (const [line, shifts] of byLine) {
    if (!lines[line]) continue;
    const [segments = []] = decode(lines[line]);
    for (const segment of segments) {
      const before = shifts.filter(({ column }) => column <= segment[0]);
      segment[0] += before.reduce((total, { growth }) => total + growth, 0);
    }
    lines[line] = encode([segments]);
  }
  return lines.join(";");
}

function inOrder(edits: readonly Edit[]): Edit[] {
  return [...edits].sort((a, b) => a.start - b.start);
}
