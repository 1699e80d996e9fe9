import { childOf, childrenOf, hclKey, hclLiteral } from "../../terraform/hcl/syntax/nodes.ts";
import { type Note, noteAt } from "../notes.ts";
import type { TableRow } from "../packages/new-keys.ts";
import type { Edits } from "./edits.ts";
import type { Locks } from "./locks.ts";

/** Adds each row to its `locals` table. Returns those that the user must add. */
export function addTableRows(rows: readonly TableRow[], locks: Locks, edits: Edits): Note[] {
  const remaining: Note[] = [];
  for (const local of new Set(rows.map(({ keyed, table }) => keyed.block.module.locals.get(table)))) {
    if (local === undefined) continue;
    const { attribute, block } = local;
    const own = rows.filter(({ keyed, table }) => keyed.block.module.locals.get(table) === local);
    const lines = [...new Set(own.map(({ keyed, name }) => `${hclKey(`${keyed.key}`)} = ${hclLiteral(name)}`))];
    const object = childOf(childOf(attribute.value, "collection_value"), "object");
    const last = childrenOf(object, "object_elem").at(-1);
    const closing = object?.lastChild;
    if (!last || !closing || closing.startPosition.row === last.endPosition.row || locks.of(block)) {
      remaining.push(noteAt(block, attribute.node, `local.${attribute.name} lacks a key`, `add ${lines.join(", ")}`));
      continue;
    }
    const at = closing.startIndex - closing.startPosition.column;
    edits
      .in(block.file)
      .replace(at, at, lines.map((line) => `${" ".repeat(last.startPosition.column)}${line}\n`).join(""));
  }
  return remaining;
}
