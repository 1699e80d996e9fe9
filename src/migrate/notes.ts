import { compareText } from "../system/text.ts";
import { type HclNode, lineOf } from "../terraform/hcl/syntax/parse.ts";
import type { Instance } from "./read/instance.ts";
import type { Block } from "./read/modules.ts";

export const BY_HAND =
  "add a package, take the code from var.lambda_artifacts as docs/guides/migrate.md shows, and run init again";

/** Something that the user must know about one place in the Terraform files. */
export interface Note {
  path: string;
  line: number;
  address: string;
  reason: string;
  fix?: string | undefined;
  /** Whether `build` fails until the fix is followed. */
  stopsBuild?: boolean;
}

/** Why a function or layer is not migrated. */
export interface Verdict {
  consumer: Instance;
  status: "external" | "remaining";
  note: Note;
}

/** `at` is an argument's name, or a node; without it, the note points at the block. */
export function noteAt(block: Block, at: string | HclNode | undefined, reason: string, fix?: string): Note {
  const node = (typeof at === "string" ? block.attributes.get(at)?.node : at) ?? block.node;
  return { path: block.file.path, line: lineOf(node), address: block.address, reason, fix };
}

/** In file order. Instances of one block often have the same thing to say. */
export function distinctNotes(notes: readonly Note[]): Note[] {
  return [...new Map(notes.map((note) => [JSON.stringify(note), note])).values()].sort(
    (a, b) => compareText(a.path, b.path) || a.line - b.line,
  );
}
