import type { AnyNode, Program } from "acorn";
import { calledName, literalOf, nameOf, walk } from "./syntax.ts";

export interface Exports {
  names: string[];
  /** False if it may have others, which only running it would show. */
  isComplete: boolean;
}

const EXPORTS = /^(module\.)?exports$/;

export function exportsOf(program: Program): Exports {
  const names: (string | undefined)[] = [];
  walk(program, (node, path) => {
    if (node.type === "ExportDefaultDeclaration") names.push("default");
    else if (node.type === "ExportAllDeclaration") names.push(node.exported ? keyOf(node.exported) : undefined);
    else if (node.type === "ExportNamedDeclaration") {
      names.push(...node.specifiers.map(({ exported }) => keyOf(exported)), ...declaredBy(node.declaration));
    } else if (node.type !== "SequenceExpression" && EXPORTS.test(nameOf(node))) {
      names.push(...addedBy(path.at(-2) as AnyNode, node));
    } else if (nameOf(node) === "module" && path.at(-2)?.type === "CallExpression") names.push(undefined);
    else if (node.type === "ThisExpression" && !path.some(({ type }) => /Function|Class/.test(type))) {
      names.push(...addedBy(path.at(-2) as AnyNode, node));
    }
  });
  const known = names.filter((name) => name !== undefined);
  return {
    names: [...new Set(known)].filter((name) => name !== "__esModule"),
    isComplete: known.length === names.length,
  };
}

/** What `parent` does with the object of exports. Undefined stands for names that cannot be told. */
function addedBy(parent: AnyNode, exports: AnyNode): (string | undefined)[] {
  if (parent.type === "MemberExpression")
    return [parent.computed ? literalOf(parent.property) : keyOf(parent.property)];
  if (parent.type === "CallExpression" && calledName(parent) === "defineProperty")
    return [literalOf(parent.arguments[1])];
  if (parent.type !== "AssignmentExpression" || parent.left !== exports || parent.right.type !== "ObjectExpression")
    return [undefined];
  return parent.right.properties.map((each) =>
    each.type === "Property" && !each.computed ? keyOf(each.key) : undefined,
  );
}

function declaredBy(declaration: AnyNode | null | undefined): (string | undefined)[] {
  if (declaration?.type === "VariableDeclaration") return declaration.declarations.flatMap(({ id }) => boundBy(id));
  return declaration && "id" in declaration && declaration.id ? boundBy(declaration.id) : [];
}

function boundBy(pattern: AnyNode): (string | undefined)[] {
  if (pattern.type !== "ObjectPattern") return [keyOf(pattern)];
  return pattern.properties.flatMap((each) => boundBy(each.type === "Property" ? each.value : each.argument));
}

function keyOf(node: AnyNode): string | undefined {
  return node.type === "Identifier" ? node.name : literalOf(node);
}
