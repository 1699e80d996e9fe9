import type { AnyNode, Program } from "acorn";
import { remember } from "../../../system/memo.ts";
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

/** The `length` of the function that is exported as `name`, if the file plainly shows it. */
export function parameterCountOf(program: Program, name: string): number | undefined {
  const values = new Map<string, AnyNode[]>();
  const bind = (key: string | undefined, value: AnyNode | null | undefined): void => {
    if (key !== undefined && value) remember(values, key, (): AnyNode[] => []).push(value);
  };
  const exportedAs = (node: AnyNode): string => `exports.${keyOf(node)}`;
  walk(program, (node, path) => {
    if (path.slice(0, -1).some(({ type }) => /Function|Class/.test(type))) return;
    if (node.type === "FunctionDeclaration") bind(node.id?.name, node);
    else if (node.type === "VariableDeclarator") bind(keyOf(node.id), node.init);
    else if (node.type === "ExportNamedDeclaration" && !node.source) {
      for (const { local, exported } of node.specifiers) bind(exportedAs(exported), local);
      for (const each of declaredBy(node.declaration))
        bind(`exports.${each}`, { type: "Identifier", name: each } as AnyNode);
    } else if (node.type === "AssignmentExpression") {
      bind(nameOf(node.left).replace(/^module\./, ""), node.right);
      const properties =
        EXPORTS.test(nameOf(node.left)) && node.right.type === "ObjectExpression" ? node.right.properties : [];
      for (const each of properties) if (each.type === "Property") bind(exportedAs(each.key), each.value);
    }
  });
  const only = (key: string): AnyNode | undefined => (values.get(key)?.length === 1 ? values.get(key)?.[0] : undefined);
  const exported = only(`exports.${name}`);
  const value = exported?.type === "Identifier" ? only(exported.name) : exported;
  if (value === undefined || !("params" in value)) return undefined;
  const optional = value.params.findIndex(({ type }) => type === "AssignmentPattern" || type === "RestElement");
  return optional === -1 ? value.params.length : optional;
}
