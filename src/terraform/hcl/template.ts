import type { HclNode } from "./parse.ts";
import { expressionsOf } from "./syntax.ts";
import { NotKnown } from "./values.ts";

const ESCAPES: Readonly<Record<string, string>> = { n: "\n", r: "\r", t: "\t" };

/**
 * The literal texts of a string or heredoc, and the expressions between them. The texts are cut from the source,
 * because the grammar's own nodes leave out white space.
 */
export function templateParts(node: HclNode): (string | HclNode)[] {
  if (node.descendantsOfType(["template_directive", "strip_marker"]).length > 0) {
    throw new NotKnown("init does not evaluate template directives");
  }
  const { text, startIndex } = node;
  const isHeredoc = node.type === "heredoc_template";
  const end = isHeredoc ? text.lastIndexOf("\n") + 1 : text.lastIndexOf('"');
  let at = text.indexOf(isHeredoc ? "\n" : '"') + 1;
  const literals: string[] = [];
  const expressions: HclNode[] = [];
  for (const child of node.namedChildren) {
    const [expression] = child.type === "template_interpolation" ? expressionsOf(child) : [];
    if (expression === undefined) continue;
    literals.push(text.slice(at, text.indexOf("${", child.startIndex - startIndex)));
    expressions.push(expression);
    at = child.endIndex - startIndex;
  }
  literals.push(text.slice(at, end));

  const decoded = isHeredoc ? (text.trimStart().startsWith("<<-") ? dedent(literals) : literals) : literals.map(decode);
  return decoded
    .flatMap((literal, index) => [literal.replace(/([$%])\1\{/g, "$1{"), expressions[index] ?? ""])
    .filter((part) => part !== "");
}

function decode(literal: string): string {
  return literal.replace(/\\(u\w{4}|U\w{8}|.)/g, (_, code: string) =>
    code.length > 1 ? String.fromCodePoint(Number.parseInt(code.slice(1), 16) || 0xfffd) : (ESCAPES[code] ?? code),
  );
}

/** Lines that are all white space neither count nor change. */
function dedent(literals: readonly string[]): string[] {
  const text = literals.join("\0");
  const indent = Math.min(...(text.match(/^[ \t]*(?=\S)/gm) ?? [""]).map(({ length }) => length));
  return text.replace(new RegExp(`^[ \\t]{${indent}}(?=.*\\S)`, "gm"), "").split("\0");
}
