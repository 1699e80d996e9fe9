import { compareText } from "../../system/text.ts";
import { type HclNode, lineOf } from "../hcl/parse.ts";
import type { Block } from "./modules.ts";

/** Something that the user must know about one place in the Terraform files. */
export interface Finding {
  path: string;
  line: number;
  address: string;
  reason: string;
  fix?: string | undefined;
}

/** `at` is an argument's name, or a node; without it, the finding points at the block. */
export function findingAt(block: Block, at: string | HclNode | undefined, reason: string, fix?: string): Finding {
  const node = (typeof at === "string" ? block.attributes.get(at)?.node : at) ?? block.node;
  return { path: block.file.path, line: lineOf(node), address: block.address, reason, fix };
}

/** In file order. Instances of one block often have the same thing to say. */
export function distinctFindings(findings: readonly Finding[]): Finding[] {
  return [...new Map(findings.map((finding) => [JSON.stringify(finding), finding])).values()].sort(
    (a, b) => compareText(a.path, b.path) || a.line - b.line,
  );
}
