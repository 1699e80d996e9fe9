import { decode, encode } from "@jridgewell/sourcemap-codec";

/** UTF-8 with one character for each byte. Decoding and encoding a bundle would take longer than all our edits. */
export type ByteText = string;

export function toByteText(text: string): ByteText {
  return Buffer.from(text).toString("latin1");
}

export function fromByteText(text: ByteText): string {
  return Buffer.from(text, "latin1").toString();
}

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
export function shiftColumns(mappings: string, code: ByteText, edits: readonly Edit[]): string {
  const widthOf = (text: ByteText): number => (/[\x80-\xff]/.test(text) ? fromByteText(text) : text).length;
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
      { column: widthOf(code.slice(lineStart, end)), growth: widthOf(text) - widthOf(code.slice(start, end)) },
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
