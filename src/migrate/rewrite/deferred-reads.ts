// Terraform puts off reading a data source that names a function until that function is updated. Whatever uses the
// data source then shows a change on every new version of the code. A local in between avoids that.

import { itemsOf, type Reference, referencesIn, targetOf } from "../../terraform/hcl/syntax/nodes.ts";
import { type Note, noteAt } from "../notes.ts";
import { freeName } from "../packages/naming.ts";
import type { Block, Module } from "../read/modules.ts";
import { contains, type Edits, type Place } from "./edits.ts";
import type { Locks } from "./locks.ts";

/** Data sources that only compute, and so need nothing to exist when they are read. */
const ONLY_COMPUTES = /^(aws_iam_policy_document|template_file|(template_)?cloudinit_config|aws_arn)$/;

/** Unknown until the function exists, so a data source that reads one still waits for its creation. */
const KNOWN_ONCE_CREATED = /^(arn|invoke_arn)$/;

/** `functions` are those that take their code from a package. */
export function avoidDeferredReads(
  functions: ReadonlySet<Block>,
  isGone: (place: Place) => boolean,
  locks: Locks,
  edits: Edits,
): Note[] {
  const notes: Note[] = [];
  for (const module of new Set([...functions].map((block) => block.module))) {
    const namesFunction = (reference: Reference): boolean => {
      const target = module.declared.get(targetOf(reference));
      return target?.kind === "aws_lambda_function" && functions.has(target);
    };
    const locals = new Map<string, string>();
    for (const block of module.blocks.filter((one) => !isGone(one) && !locks.of(one))) {
      if (block.type === "data" && !block.kind.startsWith("aws_lambda_")) {
        const references = referencesIn(block.node).filter(namesFunction);
        if (references.length > 0 && passThroughLocals(block, references, locals, edits)) {
          notes.push(
            noteAt(
              block,
              undefined,
              "it no longer names the function itself, so new code does not put off its reading",
            ),
          );
        }
      }
      const ordering = block.attributes.get("depends_on");
      const awaited =
        ordering && block.callee && readsData(block.callee) && referencesIn(ordering.value).find(namesFunction);
      if (awaited) {
        const reason = `its data sources wait for ${targetOf(awaited)}, so each new version of the code shows false changes`;
        notes.push(
          noteAt(
            block,
            "depends_on",
            reason,
            "remove that from depends_on: a module input with the function's ARN keeps the order",
          ),
        );
      }
    }
  }
  return notes;
}

/** `locals` has the name of the local for each expression that has one. False if the block stays as it is. */
function passThroughLocals(
  block: Block,
  references: readonly Reference[],
  locals: Map<string, string>,
  edits: Edits,
): boolean {
  const { file, module } = block;
  const ordering = block.attributes.get("depends_on");
  const isOrdering = ({ node }: Reference): boolean =>
    !!ordering && contains({ file, node: ordering.node }, { file, node });
  const isSafe = (reference: Reference): boolean =>
    !isOrdering(reference) && KNOWN_ONCE_CREATED.test(reference.names[2] ?? "");
  if (!ONLY_COMPUTES.test(block.kind) && !references.every(isSafe)) return false;

  const added: string[] = [];
  for (const { node, end } of references.filter((reference) => !isOrdering(reference))) {
    // An index such as `each.key` means nothing in a local, so the local holds what stands before it.
    const expression = /^(resource\.)?[\w-]+\.[\w-]+((\[\d+\])?\.[A-Za-z_][\w-]*)?/.exec(
      file.text.slice(node.startIndex, end),
    )?.[0];
    if (expression === undefined) continue;
    if (!locals.has(expression)) {
      const words =
        expression
          .replace(/^resource\./, "")
          .match(/[\w-]+/g)
          ?.slice(1) ?? [];
      const wanted = [...words, ...(words.length === 1 ? ["functions"] : [])].join("_");
      const name = freeName(wanted, (one) => module.locals.has(one) || [...locals.values()].includes(one));
      locals.set(expression, name);
      added.push(`  ${name} = ${expression}\n`);
    }
    edits.in(file).replace(node.startIndex, node.startIndex + expression.length, `local.${locals.get(expression)}`);
  }
  if (added.length > 0)
    edits
      .in(file)
      .addAfter(
        block.node,
        `# Through a local, so that new code does not put off the data source above.\nlocals {\n${added.join("")}}`,
      );

  const items = itemsOf(ordering?.value);
  const doomed = items.filter((item) => references.some(({ node }) => contains({ file, node: item }, { file, node })));
  if (ordering && doomed.length === items.length) edits.in(file).remove(ordering.node);
  else if (doomed.length > 0) edits.in(file).removeItems(items, doomed);
  return true;
}

function readsData({ blocks }: Module): boolean {
  return blocks.some(
    ({ type, kind, callee }) =>
      (type === "data" && kind !== "archive_file") || (callee !== undefined && readsData(callee)),
  );
}
