import { decode, encode } from "@jridgewell/sourcemap-codec";
import { relativePath } from "../../../files/paths.ts";
import type { Lookups } from "./lookups.ts";
import { splitAtPackage } from "./package-map.ts";
import { CLIMB, type Pass } from "./pass.ts";

/** A line of a bundle that became longer or shorter. */
interface Change {
  /** Of its start, in the bundle as esbuild wrote it. */
  offset: number;
  growth: number;
}

const NEWLINE = 0x0a;
const INDENT = 2;
// A path in a comment, or as the name of a module's function: `"../a.js"(exports) {`.
const INPUT_PATH = new RegExp(String.raw`(["'\`]?)(${CLIMB.replaceAll(".", "\\.")}.*?)\1(?=(?:\(.*\) \{| \*/)?$)`);

/** How a bundle, its source map and messages name a file: the same on every machine, wherever a package was hoisted to. */
export function labelOf(location: string, lookups: Lookups): string {
  const { name, rest = "" } = (lookups.isDependency(location) && splitAtPackage(location)) || {};
  if (name !== undefined) return `node_modules/${name}${rest.replaceAll("\\", "/")}`;
  return relativePath(lookups.checkout.root, lookups.packages.placeOf(location));
}

/** esbuild writes each input's path into the bundle, from a scratch folder. This puts labels in their place. */
export class Labels {
  readonly #pass: Pass;
  readonly #lookups: Lookups;
  /** The entries of a pass have most of these lines in common. */
  readonly #lines = new Map<string, { bytes: Buffer; growth: number }>();

  constructor(pass: Pass, lookups: Lookups) {
    this.#pass = pass;
    this.#lookups = lookups;
  }

  of(path: string): string {
    return labelOf(this.#pass.locate(path), this.#lookups);
  }

  /** Decodes only the lines that hold a path, since a pass may give tens of megabytes. */
  inCode(contents: Uint8Array): { code: Buffer; changes: Change[] } {
    const code = Buffer.from(contents.buffer, contents.byteOffset, contents.length);
    const pieces: Buffer[] = [];
    const changes: Change[] = [];
    let done = 0;
    for (let at = code.indexOf(CLIMB); at !== -1; at = code.indexOf(CLIMB, done)) {
      const offset = code.lastIndexOf(NEWLINE, at) + 1;
      // esbuild ends every line, the last one too.
      const end = code.indexOf(NEWLINE, at);
      const { bytes, growth } = this.#inLine(code.toString("utf8", offset, end));
      pieces.push(code.subarray(done, offset), bytes);
      changes.push({ offset, growth });
      done = end;
    }
    return { code: Buffer.concat([...pieces, code.subarray(done)]), changes };
  }

  #inLine(line: string): { bytes: Buffer; growth: number } {
    const known = this.#lines.get(line);
    if (known) return known;
    const text = line.replace(INPUT_PATH, (match, quotes: string, written: string) => {
      const path = quotes ? unescaped(written) : written;
      if (!Object.hasOwn(this.#pass.metafile.inputs, path)) return match;
      const label = this.of(path).replace(/["\\\n\r\u2028\u2029]|\*\//g, "_");
      return quotes ? `"${label}"` : label;
    });
    const result = { bytes: Buffer.from(text), growth: text.length - line.length };
    this.#lines.set(line, result);
    return result;
  }
}

/** A source map's `mappings` after `changes` to `original`. A path is the first thing on its line. */
export function shiftColumns(mappings: string, original: Uint8Array, changes: readonly Change[]): string {
  const lines = mappings.split(";");
  let number = 0;
  let start = 0;
  for (const { offset, growth } of changes) {
    for (; start < offset; number++) start = original.indexOf(NEWLINE, start) + 1;
    if (!lines[number]) continue;
    const [segments = []] = decode(lines[number] as string);
    for (const segment of segments) if (segment[0] > INDENT) segment[0] += growth;
    lines[number] = encode([segments]);
  }
  return lines.join(";");
}

/** The text that the inside of a JavaScript string literal stands for. */
function unescaped(text: string): string {
  return text.replace(
    /\\(?:x(\w\w)|u\{(\w+)\}|u(\w{4})|(.))/g,
    (_all, byte?: string, long?: string, unit?: string, plain?: string) =>
      plain ?? String.fromCodePoint(Number.parseInt(byte ?? long ?? unit ?? "", 16)),
  );
}
