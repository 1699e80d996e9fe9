import { realign } from "./align.ts";
import { childOf } from "./nodes.ts";
import type { HclAttribute, HclBlock, HclFile, HclNode } from "./parse.ts";

interface Edit {
  start: number;
  end: number;
  text: string;
}

/** Stands where lines were removed, so that the blank lines around that place can be tidied afterwards. */
const GAP = "\0";

/** Collects edits to one file. What they do not touch stays as it is, line ends included. */
export class Editor {
  readonly #file: HclFile;
  readonly #edits: Edit[] = [];
  readonly #lineEnd: string;

  constructor(file: HclFile) {
    this.#file = file;
    this.#lineEnd = file.text.includes("\r\n") ? "\r\n" : "\n";
  }

  replace(start: number, end: number, text: string): void {
    this.#edits.push({ start, end, text: text.replace(/\r?\n/g, this.#lineEnd) });
  }

  /** Removes a block or an attribute, with its lines if it has them to itself. Comments above it stay. */
  remove(node: HclNode): void {
    const before = this.#textBefore(node.startIndex);
    const after = /^[ \t]*(?:(?:#|\/\/).*)?(?:\r?\n|$)/.exec(this.#file.text.slice(node.endIndex))?.[0];
    if (before.trim() !== "" || after === undefined) this.replace(node.startIndex, node.endIndex, "");
    else this.replace(node.startIndex - before.length, node.endIndex + after.length, GAP);
  }

  /** Removes the nearest line above `node` that holds `comment`. */
  removeComment(node: HclNode, comment: string): void {
    const { text } = this.#file;
    const start = text.lastIndexOf(comment, node.startIndex);
    this.replace(start - this.#textBefore(start).length, text.indexOf("\n", start) + 1, GAP);
  }

  /** Removes items from a list that keeps at least one. */
  removeItems(items: readonly HclNode[], doomed: readonly HclNode[]): void {
    const lastKept = items.findLast((item) => !doomed.includes(item)) as HclNode;
    for (const item of doomed) {
      const before = this.#textBefore(item.startIndex);
      const rest = this.#file.text.slice(item.endIndex);
      const restOfLine = /^[ \t]*,?[ \t]*(?:(?:#|\/\/).*)?\r?\n/.exec(rest)?.[0];
      if (before.trim() === "" && restOfLine) {
        this.replace(item.startIndex - before.length, item.endIndex + restOfLine.length, "");
      } else {
        const leading = item.startIndex > lastKept.startIndex ? (/,[ \t]*$/.exec(before)?.[0] ?? "") : "";
        const trailing = leading ? "" : (/^\s*,[ \t]*/.exec(rest)?.[0] ?? "");
        this.replace(item.startIndex - leading.length, item.endIndex + trailing.length, "");
      }
    }
  }

  /** Sets attributes where they stand. Those that the block lacks go on new lines below `anchor`. */
  set(block: HclBlock, values: ReadonlyMap<string, string>, anchor: HclAttribute): void {
    const before = this.#textBefore(anchor.node.startIndex);
    const isOneLine = block.node.startPosition.row === anchor.node.startPosition.row;
    const indent = isOneLine ? "  " : (/^\s*/.exec(before)?.[0] ?? "");
    const lacking = [...values.keys()].filter((name) => !block.attributes.has(name));
    const width = Math.max(anchor.node.text.indexOf("=") - 1, ...lacking.map(({ length }) => length));
    let added = "";
    for (const [name, text] of values) {
      const indented = text.replaceAll("\n", `\n${indent}`);
      const value = block.attributes.get(name)?.value;
      if (value) this.replace(value.startIndex, value.endIndex, indented);
      else added += `${indent}${text.includes("\n") ? name : name.padEnd(width)} = ${indented}\n`;
    }
    if (added === "") return;
    if (isOneLine) {
      this.replace((childOf(block.node, "block_start") as HclNode).endIndex, anchor.node.startIndex, `\n${indent}`);
      this.replace(anchor.node.endIndex, block.node.endIndex, `\n${added}}`);
    } else {
      // A /* comment */ after the anchor may span lines.
      const restOfLine =
        /^(?:[ \t]*\/\*[\s\S]*?\*\/)*[^\n]*\n/.exec(this.#file.text.slice(anchor.node.endIndex))?.[0] ?? "";
      const nextLine = anchor.node.endIndex + restOfLine.length;
      this.replace(nextLine, nextLine, added);
    }
  }

  /** Adds top-level blocks below `node`. */
  addAfter(node: HclNode, text: string): void {
    const lineEnd = node.endIndex + this.#file.text.slice(node.endIndex).search(/\r?\n|$/);
    this.replace(lineEnd, lineEnd, `\n\n${text}`);
  }

  /** Adds nested blocks at the end of a top-level one. Call it once for a block. */
  addBlock({ node }: HclBlock, text: string): void {
    const start = (childOf(node, "block_start") as HclNode).endIndex;
    const body = this.#file.text.slice(start, node.endIndex - 1).trimEnd();
    const isOneLine = node.startPosition.row === node.endPosition.row;
    const kept = body === "" ? "\n" : `${isOneLine ? `\n  ${body.trim()}` : body}\n\n`;
    this.replace(start, node.endIndex, `${kept}${text.replace(/^(?=.)/gm, "  ")}\n}`);
  }

  /** The new text. It has been parsed again, so it is valid HCL. */
  result(): Promise<string> {
    const { text } = this.#file;
    let edited = "";
    let at = 0;
    for (const edit of this.#edits.toSorted(inOrder)) {
      // An edit inside something that was removed has nothing left to change.
      if (edit.start < at) continue;
      edited += text.slice(at, edit.start) + edit.text;
      at = edit.end;
    }
    return realign(this.#file, closeGaps(edited + text.slice(at)));
  }

  #textBefore(index: number): string {
    const { text } = this.#file;
    return text.slice(text.lastIndexOf("\n", index - 1) + 1, index).replace(/^\uFEFF/, "");
  }
}

/** At one place, insertions come first, and then the widest edit. */
function inOrder(a: Edit, b: Edit): number {
  return a.start - b.start || Number(b.start === b.end) - Number(a.start === a.end) || b.end - a.end;
}

/** A removal leaves no doubled blank line, and none at either end of a block or of the file. */
function closeGaps(text: string): string {
  const gaps = new RegExp(`(?<=^\\uFEFF?|\\n)((?:[ \\t]*\\r?\\n)*)${GAP}((?:${GAP}|[ \\t]*\\r?\\n)*)`, "g");
  return text.replace(gaps, (whole: string, above: string, below: string, index: number) => {
    const isFirst = /(^\uFEFF?|\{[ \t]*\r?\n)$/.test(text.slice(Math.max(0, index - 80), index));
    const isLast = /^[ \t]*(\}|$)/.test(text.slice(index + whole.length));
    return isFirst || isLast ? "" : above || (below.split(GAP).find((blank) => blank !== "") ?? "");
  });
}
