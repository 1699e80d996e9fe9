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
  // Only columns start anew in each line, so the edited lines can be decoded and encoded without the others.
  const edited = [...byLine].filter(([line]) => lines[line]);
  const decoded = decode(edited.map(([line]) => lines[line]).join(";"));
  edited.forEach(([, shifts], index) => {
    for (const segment of decoded[index] ?? [])
      segment[0] += shifts.reduce((total, { column, growth }) => (column <= segment[0] ? total + growth : total), 0);
  });
  const encoded = encode(decoded).split(";");
  for (const [index, [line]] of edited.entries()) lines[line] = encoded[index] as string;
  return lines.join(";");
}

function inOrder(edits: readonly Edit[]): Edit[] {
  return [...edits].sort((a, b) => a.start - b.start);
}
