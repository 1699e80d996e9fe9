import { type AnyNode, type Program, parse } from "acorn";
import { fullAncestor } from "acorn-walk";

/** Reads CommonJS and ES modules alike. Undefined for what is not JavaScript. */
export function parseCode(text: string): Program | undefined {
  try {
    return parse(text, {
      ecmaVersion: "latest",
      allowImportExportEverywhere: true,
      allowAwaitOutsideFunction: true,
      allowReturnOutsideFunction: true,
    });
  } catch {
    return undefined;
  }
}

/** Visits children first. `path` leads from the program to the node, and holds it. */
export function walk(program: Program, visit: (node: AnyNode, path: readonly AnyNode[]) => void): void {
  fullAncestor(program, (node, _state, path) => visit(node as AnyNode, path as AnyNode[]));
}

/** As in "import.meta.url". A part that has no name is left empty. */
export function nameOf(node: AnyNode): string {
  switch (node.type) {
    case "Identifier":
      return node.name;
    case "MetaProperty":
      return `${node.meta.name}.${node.property.name}`;
    case "MemberExpression":
      return `${nameOf(node.object)}.${node.computed ? (literalOf(node.property) ?? "") : nameOf(node.property)}`;
    // Compilers write a call of an import as `(0, path.join)(…)`.
    case "SequenceExpression":
      return nameOf(node.expressions.at(-1) as AnyNode);
    default:
      return "";
  }
}

/** "join" of `path.join(…)`. Empty for anything but a call. */
export function calledName(node: AnyNode | undefined): string {
  const isCall = node?.type === "CallExpression" || node?.type === "NewExpression";
  return isCall ? nameOf(node.callee).replace(/.*\./, "") : "";
}

export function literalOf(node: AnyNode | null | undefined): string | undefined {
  if (node?.type === "Literal") return typeof node.value === "string" ? node.value : undefined;
  const isPlain = node?.type === "TemplateLiteral" && node.expressions.length === 0;
  return isPlain ? (node.quasis[0]?.value.cooked ?? undefined) : undefined;
}
