import { blocksOf, itemsOf } from "../../terraform/hcl/syntax/nodes.ts";
import type { HclNode } from "../../terraform/hcl/syntax/parse.ts";
import { type Note, noteAt } from "../notes.ts";
import type { Block } from "../read/modules.ts";
import { ARTIFACT_FIELDS } from "./wired.ts";

/** The entries of a block's `ignore_changes`, which older code puts in quotes. */
export function ignoredChanges(block: Block): { name: string; node: HclNode }[] {
  const list = blocksOf(block, "lifecycle")[0]?.attributes.get("ignore_changes")?.value;
  const nodes = list?.text === "all" ? [list] : itemsOf(list);
  return nodes.map((node) => ({ name: node.text.replaceAll('"', ""), node }));
}

/** Such a function usually has a placeholder here, and gets its real code from a pipeline. */
export function ignoredCode(block: Block): Note | undefined {
  // With a hash that is not ignored, Terraform does deploy the code: only the zip's path is kept out of the plan.
  const harmless = block.attributes.has("source_code_hash") ? "filename" : undefined;
  const deciding = ["all", "*", "image_uri", ...ARTIFACT_FIELDS].filter((name) => name !== harmless);
  const ignored = ignoredChanges(block).find(({ name }) => deciding.includes(name));
  if (ignored === undefined) return undefined;
  const reason = `ignore_changes names ${ignored.name}, so something else may deploy its code, and migrating would overwrite that`;
  return noteAt(
    block,
    ignored.node,
    reason,
    "if Terraform should deploy the code, remove that entry and run init again",
  );
}
