import type { HclNode } from "./parse.ts";
import { childOf, childrenOf } from "./syntax.ts";

const ESCAPES: Readonly<Record<string, string>> = { n: "\n", r: "\r", t: "\t" };

/** The text between the quotes of an HCL string, decoded. */
export function unescapeText(text: string): string {
  const escapes = /\\(u[\da-fA-F]{4}|U00(?:0[\da-fA-F]|10)[\da-fA-F]{4}|.)|([$%])\2\{/g;
  return text.replace(escapes, (_, code?: string, sign?: string) => {
    if (code === undefined) return `${sign}{`;
    return code.length > 1 ? String.fromCodePoint(Number.parseInt(code.slice(1), 16)) : (ESCAPES[code] ?? code);
  });
}

/**
 * The literal texts of a string or heredoc, and the expressions between them. The texts are cut from the source,
 * because the grammar's own nodes leave out white space. Undefined if it has `%{ if }`, `%{ for }` or `~`.
 */
export function templateParts(node: HclNode): (string | HclNode)[] | undefined {
  const interpolations = childrenOf(node, "template_interpolation");
  const strips = interpolations.some((part) => childOf(part, "strip_marker"));
  if (strips || childOf(node, "template_directive")) return undefined;
  const { text, startIndex } = node;
  const isHeredoc = node.type === "heredoc_template";
  const [start, end] = isHeredoc ? [text.indexOf("\n"), text.lastIndexOf("\n") + 1] : [text.indexOf('"'), -1];
  const starts = [start + 1, ...interpolations.map((part) => part.endIndex - startIndex)];
  const ends = [...interpolations.map((part) => text.indexOf("${", part.startIndex - startIndex)), end];
  const literals = starts.map((from, index) => text.slice(from, ends[index]));
  const decode = isHeredoc ? (literal: string): string => literal.replace(/([$%])\1\{/g, "$1{") : unescapeText;
  return (text.trimStart().startsWith("<<-") ? dedent(literals) : literals)
    .flatMap((literal, index) => [decode(literal), childOf(interpolations[index], "expression") ?? ""])
    .filter((part) => part !== "");
}

/** Lines that are all white space neither count nor change. */
function dedent(literals: readonly string[]): string[] {
  const text = literals.join("\0");
  const indent = Math.min(...(text.match(/^[ \t]*(?=\S)/gm) ?? [""]).map(({ length }) => length));
  return text.replace(new RegExp(`^[ \\t]{${indent}}(?=.*\\S)`, "gm"), "").split("\0");
}
