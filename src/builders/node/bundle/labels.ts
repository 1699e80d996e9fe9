import { relativePath } from "../../../system/files/paths.ts";
import { type ByteText, type Edit, fromByteText, toByteText } from "./edits.ts";
import type { Lookups } from "./lookups.ts";
import { splitAtPackage } from "./package-map.ts";
import { CLIMB, type Pass } from "./pass.ts";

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
  readonly #lines = new Map<string, Edit | null>();
  readonly #labels = new Map<string, string>();

  constructor(pass: Pass, lookups: Lookups) {
    this.#pass = pass;
    this.#lookups = lookups;
  }

  of(path: string): string {
    const label = this.#labels.get(path) ?? labelOf(this.#pass.locate(path), this.#lookups);
    this.#labels.set(path, label);
    return label;
  }

  editsIn(code: ByteText): Edit[] {
    const edits: Edit[] = [];
    // esbuild ends every line, the last one too.
    for (let at = code.indexOf(CLIMB); at !== -1; at = code.indexOf(CLIMB, code.indexOf("\n", at))) {
      const offset = code.lastIndexOf("\n", at) + 1;
      const line = code.slice(offset, code.indexOf("\n", at));
      if (!this.#lines.has(line)) this.#lines.set(line, this.#inLine(line));
      const edit = this.#lines.get(line);
      if (edit) edits.push({ start: offset + edit.start, end: offset + edit.end, text: edit.text });
    }
    return edits;
  }

  #inLine(line: ByteText): Edit | null {
    const match = INPUT_PATH.exec(line);
    const [whole = "", quotes = "", written = ""] = match ?? [];
    const path = quotes ? unescaped(fromByteText(written)) : fromByteText(written);
    if (match === null || !Object.hasOwn(this.#pass.metafile.inputs, path)) return null;
    const label = toByteText(this.of(path).replace(/["\\\n\r\u2028\u2029]|\*\//g, "_"));
    return { start: match.index, end: match.index + whole.length, text: quotes ? `"${label}"` : label };
  }
}

/** The text that the inside of a JavaScript string literal stands for. */
function unescaped(text: string): string {
  return text.replace(
    /\\(?:x(\w\w)|u\{(\w+)\}|u(\w{4})|(.))/g,
    (_all, byte?: string, long?: string, unit?: string, plain?: string) =>
      plain ?? String.fromCodePoint(Number.parseInt(byte ?? long ?? unit ?? "", 16)),
  );
}
