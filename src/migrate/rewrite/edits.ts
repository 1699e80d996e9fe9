import { Editor } from "../../terraform/hcl/syntax/editor.ts";
import type { HclFile, HclNode } from "../../terraform/hcl/syntax/parse.ts";

/** A node, and the file that it is in. */
export interface Place {
  file: HclFile;
  node: HclNode;
}

export function contains(outer: Place, inner: Place): boolean {
  return (
    outer.file === inner.file &&
    outer.node.startIndex <= inner.node.startIndex &&
    inner.node.endIndex <= outer.node.endIndex
  );
}

/** The edits of one migration, across its files. */
export class Edits {
  readonly #editors = new Map<HclFile, Editor>();

  in(file: HclFile): Editor {
    const editor = this.#editors.get(file) ?? new Editor(file);
    this.#editors.set(file, editor);
    return editor;
  }

  /** The new text of each file that changes. */
  async results(): Promise<Map<HclFile, string>> {
    const texts = new Map<HclFile, string>();
    for (const [file, editor] of this.#editors) texts.set(file, await editor.result());
    return new Map([...texts].filter(([file, text]) => text !== file.text));
  }
}
